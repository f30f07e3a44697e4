package engine

import (
	"encoding/binary"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"cairn/encoding"
)

// idSource hands out IDs from blocks whose upper bound is already in the log.
// The log is replayed in order, so a row that survives a crash has an ID below
// the bound that survives.
type idSource struct {
	mu          sync.Mutex
	db          *pebble.DB
	next, bound encoding.ID
}

const idBlock = 1 << 16

var idBoundKey = encoding.PrefixStore.Named("id")

func (s *idSource) load(db *pebble.DB) error {
	s.db, s.next, s.bound = db, encoding.FirstID, encoding.FirstID
	stored, err := get(db, idBoundKey)
	if stored == nil || err != nil {
		return err
	}
	bound, err := parseUint64(stored)
	s.next, s.bound = encoding.ID(bound), encoding.ID(bound)
	return err
}

func (s *idSource) take() (encoding.ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == s.bound {
		bound := binary.BigEndian.AppendUint64(nil, uint64(s.bound+idBlock))
		if err := s.db.Set(idBoundKey, bound, pebble.NoSync); err != nil {
			return 0, err
		}
		s.bound += idBlock
	}
	s.next++
	return s.next - 1, nil
}
