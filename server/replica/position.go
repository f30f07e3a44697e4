package replica

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
)

// position is a place in a source's command stream: all that the store holds
// comes before it, and nothing after it has been applied.
type position struct {
	id     string // the source's replication id, or "" if the store is no copy of anything
	offset int64
	db     int // the database that the stream has selected
}

const positionLayout = "%s %d %d"

func (p position) encode() []byte { return fmt.Appendf(nil, positionLayout, p.id, p.offset, p.db) }

func decodePosition(row []byte) (p position, err error) {
	_, err = fmt.Sscanf(string(row), positionLayout, &p.id, &p.offset, &p.db)
	return p, err
}

const replicationIDBytes = 20

func newReplicationID() string {
	id := make([]byte, replicationIDBytes)
	_, _ = rand.Read(id) // it never fails
	return hex.EncodeToString(id)
}

func isReplicationID(text string) bool {
	_, err := hex.DecodeString(text)
	return err == nil && len(text) == 2*replicationIDBytes
}
