package admin

import (
	"errors"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"time"

	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/dispatch"
)

// CommandStats is what is known of one command's calls.
type CommandStats struct {
	Spec                    *command.Spec
	Calls, Rejected, Failed int64
	Elapsed                 time.Duration
	latencies               histogram
}

// commandStats counts calls and errors. It is sharded by client, so that busy
// connections on different cores do not share a lock.
type commandStats struct {
	shards [8]struct {
		mu       sync.Mutex
		commands []*CommandStats // by Spec.Index
		errors   map[string]int64
		calls    int64
		_        [64]byte
	}
}

// Scripts invent error codes, so only so many, and so long, are told apart.
const (
	maxErrorCodes     = 128
	maxErrorCodeBytes = 32
)

func (s *commandStats) tally(c *client.Client, samples []dispatch.Sample) {
	shard := &s.shards[c.ID%int64(len(s.shards))]
	shard.mu.Lock()
	defer shard.mu.Unlock()
	for i := range samples {
		sample := &samples[i]
		if sample.Err != nil && !errors.Is(sample.Err, dispatch.ErrCounted) {
			if shard.errors == nil {
				shard.errors = map[string]int64{}
			}
			code := errorCode(sample.Err)
			if shard.errors[code] == 0 && len(shard.errors) >= maxErrorCodes {
				code = "ERR"
			}
			shard.errors[code]++
		}
		if sample.Spec == nil {
			continue
		}
		if grow := sample.Spec.Index + 1 - len(shard.commands); grow > 0 {
			shard.commands = append(shard.commands, make([]*CommandStats, grow)...)
		}
		if shard.commands[sample.Spec.Index] == nil {
			shard.commands[sample.Spec.Index] = &CommandStats{Spec: sample.Spec}
		}
		shard.calls += shard.commands[sample.Spec.Index].add(sample)
	}
}

func (s *CommandStats) add(sample *dispatch.Sample) (calls int64) {
	if sample.Rejected {
		s.Rejected++
		return 0
	}
	if sample.Err != nil {
		s.Failed++
	}
	s.Calls++
	s.Elapsed += sample.Elapsed
	s.latencies[bucketOf(sample.Elapsed)]++
	return 1
}

// errorCode returns the first word of an error reply, if it is fit for a field name.
func errorCode(err error) string {
	code, _, spaced := strings.Cut(command.ErrorText(err), " ")
	unfit := func(r rune) bool { return r < '!' || r > '~' || strings.ContainsRune("#:,=", r) }
	if !spaced || code == "" || len(code) > maxErrorCodeBytes || strings.ContainsFunc(code, unfit) {
		return "ERR"
	}
	return strings.Clone(code)
}

// CommandStats returns the totals of each command that has been called, by name.
func (a *Admin) CommandStats() []*CommandStats {
	totals := map[*command.Spec]*CommandStats{}
	for i := range a.stats.shards {
		shard := &a.stats.shards[i]
		shard.mu.Lock()
		for _, part := range shard.commands {
			if part == nil {
				continue
			}
			if totals[part.Spec] == nil {
				totals[part.Spec] = &CommandStats{Spec: part.Spec}
			}
			totals[part.Spec].merge(part)
		}
		shard.mu.Unlock()
	}
	return slices.SortedFunc(maps.Values(totals), func(a, b *CommandStats) int { return strings.Compare(a.Spec.Name, b.Spec.Name) })
}

func (s *CommandStats) merge(part *CommandStats) {
	s.Calls += part.Calls
	s.Rejected += part.Rejected
	s.Failed += part.Failed
	s.Elapsed += part.Elapsed
	for bucket, n := range part.latencies {
		s.latencies[bucket] += n
	}
}

// ErrorStats returns the number of error replies with each code.
func (a *Admin) ErrorStats() map[string]int64 {
	totals := map[string]int64{}
	for i := range a.stats.shards {
		shard := &a.stats.shards[i]
		shard.mu.Lock()
		for code, n := range shard.errors {
			totals[code] += n
		}
		shard.mu.Unlock()
	}
	return totals
}

func (s *commandStats) calls() (total int64) {
	for i := range s.shards {
		s.shards[i].mu.Lock()
		total += s.shards[i].calls
		s.shards[i].mu.Unlock()
	}
	return total
}

func (s *commandStats) reset() {
	for i := range s.shards {
		shard := &s.shards[i]
		shard.mu.Lock()
		shard.commands, shard.errors, shard.calls = nil, nil, 0
		shard.mu.Unlock()
	}
}

// histogram counts durations in buckets an eighth of a power of two wide, from
// 8 ns to about 18 minutes.
type histogram [(maxDurationBits - 3) * 8]int64

const maxDurationBits = 40

func bucketOf(d time.Duration) int {
	n := uint64(min(max(d, 8), 1<<maxDurationBits-1))
	shift := bits.Len64(n) - 4
	return shift*8 + int(n>>shift&7)
}

func bucketEnd(bucket int) time.Duration { return time.Duration(9+bucket%8) << (bucket / 8) }

// Percentile returns a duration that the given percentage of calls stayed within.
func (s *CommandStats) Percentile(percent float64) time.Duration {
	var seen int64
	for bucket, n := range s.latencies {
		if seen += n; n > 0 && float64(seen) >= float64(s.Calls)*percent/100 {
			return bucketEnd(bucket)
		}
	}
	return 0
}

// CallsWithin returns how many calls took no longer than limit, to within a bucket.
func (s *CommandStats) CallsWithin(limit time.Duration) (calls int64) {
	for bucket, n := range s.latencies {
		if bucketEnd(bucket) <= limit {
			calls += n
		}
	}
	return calls
}
