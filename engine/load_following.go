package engine

import "cairn/encoding"

// SourceMeta names the fact that exists while the store follows another server.
// Such a store opens as following, so that it never expires a key on its own.
const SourceMeta = "source"

func (s *Store) loadFollowing() error {
	source, err := get(s.db, encoding.PrefixMeta.Named(SourceMeta))
	s.SetFollowing(source != nil)
	return err
}
