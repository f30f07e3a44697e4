package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"cairn/tests/internal/servers"
)

// turn is how long one server runs before the next. A machine's speed drifts from second to
// second, so only servers that take turns meet the same machine.
const turn = 500 * time.Millisecond

// result is a measurement with the server's footprint at its end.
type result struct {
	workload string
	measurement
	cpu              time.Duration // the server's
	writtenBytes     float64       // to files
	storedBytes      float64       // or 0 if the workload does not say
	diskMB, memoryMB float64
	restingDiskMB    float64 // or 0 if it was not measured
}

// writtenPerByte is the bytes written to files for each byte stored, or 0 if the workload does not say.
func (r *result) writtenPerByte() float64 {
	if r.storedBytes == 0 {
		return 0
	}
	return r.writtenBytes / r.storedBytes
}

func (b *bench) selects(w workload) bool { return w.name != "" && b.workloads.MatchString(w.name) }

// play runs a scenario's selected workloads on new servers, and returns the results of each server.
func (b *bench) play(c conditions, s scenario, names ...string) ([][]result, error) {
	all, workloads := make([][]result, len(names)), slices.Concat(s.fills, s.workloads)
	if !slices.ContainsFunc(workloads, b.selects) {
		return all, nil
	}
	return all, b.withServers(names, c, nil, func(rivals []*servers.Server) error {
		for at, w := range workloads {
			isFill := at < len(s.fills)
			if !isFill && !b.selects(w) {
				continue
			}
			results, err := b.measure(w, rivals...)
			if err != nil {
				return fmt.Errorf("%s: %w", w.commands[0], err)
			}
			for i, r := range results {
				server := rivals[i]
				if isFill {
					giveTurn(server, rivals)
					written := writtenBytes(server.Pid())
					settle(server)
					r.writtenBytes += writtenBytes(server.Pid()) - written
				}
				if b.selects(w) {
					fmt.Fprintf(os.Stderr, "%-8s %-40s %s/s\n", names[i], w.name, rate(r.perSecond()))
					r.diskMB, r.memoryMB = diskMB(server.Dir), peakMemoryMB(server.Pid())
					all[i] = append(all[i], r)
				}
			}
		}
		if c.rests {
			rest(rivals)
			for i, results := range all {
				results[len(results)-1].restingDiskMB = diskMB(rivals[i].Dir)
			}
		}
		return nil
	})
}

// withServers starts the named servers, beside those that have started, for the length of f.
func (b *bench) withServers(names []string, c conditions, started []*servers.Server, f func([]*servers.Server) error) error {
	if len(names) == 0 {
		return f(started)
	}
	return b.withServer(names[0], c, func(server *servers.Server) error {
		return b.withServers(names[1:], c, append(started, server), f)
	})
}

// giveTurn freezes every server but one, so that each compacts in its own time.
func giveTurn(to *servers.Server, rivals []*servers.Server) {
	for _, server := range rivals {
		server.SetPaused(server != to)
	}
}

// measure runs a workload on each of the servers, in turns.
func (b *bench) measure(w workload, rivals ...*servers.Server) ([]result, error) {
	loads, results := make([]*load, len(rivals)), make([]result, len(rivals))
	for i, server := range rivals {
		giveTurn(server, rivals)
		l, err := newLoad(server.Addr, w)
		if err != nil {
			return nil, err
		}
		defer l.close()
		if loads[i], results[i].workload = l, w.name; w.rounds == 0 {
			if _, err := l.run(b.duration / 2); err != nil { // warms the caches
				return nil, err
			}
		}
	}
	for busy := true; busy; {
		busy = false
		for i, server := range rivals {
			r := &results[i]
			if loads[i].filled() || w.rounds == 0 && r.elapsed >= b.duration {
				continue
			}
			busy = true
			giveTurn(server, rivals)
			cpu, written := cpuTime(server.Pid()), writtenBytes(server.Pid())
			m, err := loads[i].run(min(turn, b.duration))
			if err != nil {
				return nil, err
			}
			r.add(&m)
			r.storedBytes += m.rounds * float64(w.storedBytes)
			r.cpu += cpuTime(server.Pid()) - cpu
			r.writtenBytes += writtenBytes(server.Pid()) - written
		}
	}
	return results, nil
}
