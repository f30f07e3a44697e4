package engine

import "context"

// minVacuumBytes is the least dead data that is worth a compaction.
const minVacuumBytes = 4 << 20

// vacuum brings back the space of deleted data when no writes follow to make
// Pebble compact it. Keys are spread by hash, so a little expiry touches every
// table; the vacuum waits until enough has died to pay for rewriting the rest.
type vacuum struct {
	store     *Store
	lastBytes int64 // dead at the previous run
}

func (v *vacuum) run(ctx context.Context) error {
	s := v.store
	dead := s.deadBytes.Load()
	stillDying := dead-v.lastBytes > dead/100
	v.lastBytes = dead
	if dead < minVacuumBytes || stillDying {
		return nil
	}
	metrics := s.db.Metrics()
	live := int64(metrics.Table.Local.LiveSize + metrics.BlobFiles.LiveSize)
	if worthwhile := dead >= live/2 || dead >= live/16 && s.CheckSpace() != nil; !worthwhile {
		return nil
	}
	v.lastBytes = 0
	return s.Compact(ctx)
}

// Compact rewrites the store without its dead data, while it goes on serving.
func (s *Store) Compact(ctx context.Context) error {
	dead := s.deadBytes.Load()
	if err := s.db.Compact(ctx, []byte{0}, []byte{0xff}, true); err != nil {
		return err
	}
	s.deadBytes.Add(-dead)
	return nil
}
