package wire

import (
	"encoding/binary"
	"math/rand/v2"
)

// Noise returns a value that does not compress, always the same for one seed.
func Noise(seed, size int) string {
	var state [32]byte
	binary.BigEndian.PutUint64(state[:], uint64(seed))
	value := make([]byte, size)
	_, _ = rand.NewChaCha8(state).Read(value) // it never fails
	return string(value)
}
