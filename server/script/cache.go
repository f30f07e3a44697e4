package script

import (
	"sync"
	"sync/atomic"

	"cairn/server/script/vm"
)

// maxPassing is how many scripts are kept for EVAL alone, as in Redis.
const maxPassing = 500

// A script is compiled once and shared by every interpreter.
type script struct {
	header
	digest      digest
	program     *vm.Program
	sourceBytes int
	lastUse     atomic.Uint64
}

// cost estimates the bytes that a compiled script occupies.
func (s *script) cost() int { return 4<<10 + 8*s.sourceBytes }

// A cache holds scripts by digest. Those that only EVAL brought are passing, and
// the least recently used makes way for a new one. Those of SCRIPT LOAD go only
// if the cache is over its size without them, and clients then see NOSCRIPT,
// which they must expect after a restart anyway.
type cache struct {
	mu      sync.RWMutex
	scripts map[digest]*script
	passing map[*script]struct{}
	bytes   int
	// clock moves only when a script is added, so that uses write nothing.
	clock   uint64
	evicted atomic.Int64
}

func (c *cache) get(sum digest) *script {
	c.mu.RLock()
	defer c.mu.RUnlock()
	found := c.scripts[sum]
	if found != nil && found.lastUse.Load() <= c.clock {
		found.lastUse.Store(c.clock + 1)
	}
	return found
}

func (c *cache) add(added *script, pin bool, maxBytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.scripts == nil {
		c.scripts, c.passing = map[digest]*script{}, map[*script]struct{}{}
	}
	if present := c.scripts[added.digest]; present != nil {
		if pin {
			delete(c.passing, present)
		}
		return
	}
	for len(c.scripts) > 0 && (c.bytes+added.cost() > maxBytes || !pin && len(c.passing) >= maxPassing) {
		c.evict()
	}
	c.clock += 2
	added.lastUse.Store(c.clock)
	c.scripts[added.digest] = added
	c.bytes += added.cost()
	if !pin {
		c.passing[added] = struct{}{}
	}
}

func (c *cache) evict() {
	var victim *script
	for candidate := range c.passing {
		if victim == nil || candidate.lastUse.Load() < victim.lastUse.Load() {
			victim = candidate
		}
	}
	if victim == nil {
		for _, victim = range c.scripts {
			break
		}
	}
	delete(c.scripts, victim.digest)
	delete(c.passing, victim)
	c.bytes -= victim.cost()
	c.evicted.Add(1)
}

func (c *cache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.scripts, c.passing, c.bytes = nil, nil, 0
}

func (c *cache) stats() Stats {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return Stats{Cached: len(c.scripts), CachedBytes: c.bytes, Evicted: int(c.evicted.Load())}
}
