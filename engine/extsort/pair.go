package extsort

import "encoding/binary"

// In memory and in a run, a pair is
//
//	key length (uvarint) | value length (uvarint) | key | value

const maxLengthsBytes = 2 * binary.MaxVarintLen32

func appendPair(dst, key, value []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(key))), uint64(len(value)))
	return append(append(dst, key...), value...)
}

// parsePair returns the pair that p begins with, and its encoded size.
func parsePair(p []byte) (key, value []byte, size int) {
	keySize, n := binary.Uvarint(p)
	valueSize, m := binary.Uvarint(p[n:])
	p = p[n+m:]
	return p[:keySize], p[keySize:][:valueSize], n + m + int(keySize+valueSize)
}

// inBlocks gathers whole pairs into blocks of at most size bytes, or of one
// larger pair. It hands each to emit, which returns the memory for the next.
func inBlocks(pairs source, size int, emit func(block []byte) (spare []byte, err error)) error {
	var block []byte
	err := pairs(func(pair []byte) (err error) {
		if len(block) > 0 && len(block)+len(pair) > size {
			block, err = emit(block)
			block = block[:0]
		}
		block = append(block, pair...)
		return err
	})
	if err == nil && len(block) > 0 {
		_, err = emit(block)
	}
	return err
}
