package engine

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"cairn/encoding"
	"cairn/engine/cache"
)

// presence knows of most records and member rows that do not exist, so that a
// new key or member costs no search of Pebble's levels.
//
// Its filter is not stored, and cannot forget a deleted row. It is built from
// the store, in the background, whenever fruitless searches have cost several
// times what that will. A row is added after its commit and before its lock is
// released, so a build either finds it or does not clear it.
type presence struct {
	filter *cache.Filter
	// version is odd while the filter covers every row, and rises with each change.
	version   atomic.Uint64
	fruitless atomic.Int64 // searches that found nothing, since the last build
}

const (
	// scannedPerSearch is how many bytes of tables are read in a fifth of the
	// time of one fruitless search.
	scannedPerSearch = 128
	// buildRows is how many rows a build reads with one iterator, which pins files.
	buildRows = 1 << 16
)

func filtered(key []byte) bool {
	return encoding.Prefix(key[0]) == encoding.PrefixKey || encoding.Prefix(key[0]) == encoding.PrefixMember
}

func (p *presence) add(r *row) {
	if r.exists && filtered(r.key) {
		p.filter.Add(r.key)
	}
}

// lacks reports whether a row is certain not to exist.
func (p *presence) lacks(key []byte) bool {
	version := p.version.Load()
	return version%2 == 1 && filtered(key) && !p.filter.MayHold(key) && p.version.Load() == version
}

// invalidate says that rows exist which were not added. It returns the new version.
func (p *presence) invalidate() uint64 {
	for {
		old := p.version.Load()
		if next := old&^1 + 2; p.version.CompareAndSwap(old, next) {
			return next
		}
	}
}

// refreshPresence builds the filter if that pays.
func (s *Store) refreshPresence(ctx context.Context) error {
	p := &s.presence
	cost := s.pressure.tableBytes.Load() + s.budget.MemtableBytes/16
	if p.fruitless.Load()*scannedPerSearch < cost {
		return nil
	}
	return s.buildPresence(ctx)
}

func (s *Store) buildPresence(ctx context.Context) error {
	p := &s.presence
	defer p.fruitless.Store(0)
	room := p.filter.Capacity()
	version := p.invalidate()
	if s.TotalKeys() > int64(room) {
		return nil
	}
	p.filter.Clear()
	lower, _ := encoding.PrefixKey.Span()
	_, upper := encoding.PrefixMember.Span()
	for lower != nil {
		from := lower
		lower = nil
		err := each(s.db, from, upper, func(row *pebble.Iterator) error {
			p.filter.Add(row.Key())
			if room--; room%buildRows != 0 {
				return nil
			}
			lower = append(bytes.Clone(row.Key()), 0)
			return errStop
		})
		if err := errors.Join(err, ctx.Err()); err != nil || room == 0 {
			return err
		}
	}
	p.version.CompareAndSwap(version, version+1)
	return nil
}
