package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"cairn/tests/internal/servers"
)

func (b *bench) runSuite(name string) error {
	c, usual := catalog{b.scale}, conditions{memoryMB: b.memoryMB}
	switch name {
	case "core":
		return b.compare("Strings and hashes", usual, c.core())
	case "types":
		return b.compare("Lists, sets, sorted sets, streams and bitmaps", usual, c.types())
	case "scripts":
		return b.compare("Transactions and scripts", usual, c.scripts())
	case "cache":
		return b.compare("Every type, in cache", conditions{memoryMB: b.memoryMB, rests: true}, c.cache())
	case "unpipelined":
		return b.compare("Unpipelined", usual, c.unpipelined())
	case "fsync":
		return b.compare("Writes, every server with fsync", conditions{memoryMB: b.memoryMB, kvrocksSyncs: true}, c.writes())
	case "cold":
		if !onLinux {
			return errors.New("the cold suite needs Linux")
		}
		dataMB := c.size(cmp.Or(b.coldDataMB, 10*b.coldMemoryMB))
		return b.compare(fmt.Sprint(dataMB, " MB of data on disk"), conditions{memoryMB: b.coldMemoryMB, cold: true}, cold(dataMB<<20))
	case "commands":
		if !onLinux {
			return errors.New("the commands suite needs Linux")
		}
		return b.commands(usual, c)
	case "edges":
		return b.edges(usual, c)
	case "scaling":
		return b.eachServer(func(server string) error { return b.scaling(server, usual, c.size(100_000)) })
	case "churn":
		return b.eachServer(func(server string) error { return b.churn(server, usual, c.churn()) })
	case "expiry":
		return b.eachServer(func(server string) error { return b.expiry(server, usual, c.size(500_000)) })
	default:
		return fmt.Errorf("unknown suite %q", name)
	}
}

func (b *bench) eachServer(f func(name string) error) error {
	for _, name := range b.servers {
		if err := f(name); err != nil {
			return err
		}
	}
	return nil
}

// compare prints a table of the scenarios on all the servers.
func (b *bench) compare(title string, c conditions, scenarios []scenario) error {
	names := slices.DeleteFunc(slices.Clone(b.servers), func(name string) bool { return c.cold && name == "redis" })
	table := comparison{title: title, conditions: c, servers: names, results: make([][]result, len(names))}
	for _, s := range scenarios {
		results, err := b.play(c, s, names...)
		if err != nil {
			return err
		}
		for i := range results {
			table.results[i] = append(table.results[i], results[i]...)
		}
	}
	if len(names) > 0 && len(table.results[0]) > 0 {
		table.print()
		b.comparisons = append(b.comparisons, table)
	}
	return nil
}

// scaling shows how much more each command costs on a collection of ten times the size.
func (b *bench) scaling(name string, c conditions, n int) error {
	rows := [][]string{{"command", fmt.Sprint("µs at ", n), fmt.Sprint("µs at ", 10*n), "growth"}}
	large := collections(10 * n)
	for i, small := range collections(n) {
		before, err := b.play(c, small, name)
		if err != nil {
			return err
		}
		after, err := b.play(c, large[i], name)
		if err != nil {
			return err
		}
		for j, r := range before[0] {
			rows = append(rows, []string{
				r.workload, fmt.Sprintf("%.1f", 1e6/r.perSecond()), fmt.Sprintf("%.1f", 1e6/after[0][j].perSecond()),
				times(r.perSecond() / after[0][j].perSecond()),
			})
		}
	}
	printTable("Cost at ten times the size: "+name, rows)
	return nil
}

// churn shows whether a queue slows down or grows on disk as it ages.
func (b *bench) churn(name string, c conditions, scenarios []scenario) error {
	const windows = 5
	rows := [][]string{{"workload"}}
	for i := range windows {
		rows[0] = append(rows[0], fmt.Sprint("to ", b.churnTime/windows*time.Duration(i+1)))
	}
	rows[0] = append(rows[0], "last / first")
	for _, s := range scenarios {
		w := s.workloads[0]
		if !b.selects(w) {
			continue
		}
		if err := b.withServer(name, c, func(server *servers.Server) error {
			for _, fill := range s.fills {
				if _, err := b.measure(fill, server); err != nil {
					return err
				}
			}
			l, err := newLoad(server.Addr, w)
			if err != nil {
				return err
			}
			defer l.close()
			row, rates := []string{w.name}, [windows]float64{}
			for i := range rates {
				m, err := l.run(b.churnTime / windows)
				if err != nil {
					return err
				}
				rates[i] = m.perSecond()
				row = append(row, fmt.Sprintf("%s/s, %.0f MB", rate(m.perSecond()), diskMB(server.Dir)))
			}
			rows = append(rows, append(row, times(rates[windows-1]/rates[0])))
			return nil
		}); err != nil {
			return err
		}
	}
	printTable("Rate and disk use under churn: "+name, rows)
	return nil
}

// expiry shows how soon the disk space of expired keys comes back with no traffic at all.
func (b *bench) expiry(name string, c conditions, keys int) error {
	const samples = 6
	return b.withServer(name, c, func(server *servers.Server) error {
		w := fill(keys, fmt.Sprint("SET key:{key} {value} PX ", b.expiryTime.Milliseconds()))
		w.valueBytes = 1 << 10
		start := time.Now()
		if _, err := b.measure(w, server); err != nil {
			return err
		}
		if time.Since(start) > b.expiryTime {
			return errors.New("keys expired before the fill ended: raise -expiry-time")
		}
		full := diskMB(server.Dir)
		rows := [][]string{{"after the last deadline", "disk", "returned"}, {"(full)", fmt.Sprintf("%.0f MB", full), ""}}
		time.Sleep(b.expiryTime)
		for i := 1; i <= samples; i++ {
			time.Sleep(b.expiryTime / samples)
			size := diskMB(server.Dir)
			rows = append(rows, []string{
				fmt.Sprint(b.expiryTime / samples * time.Duration(i)), fmt.Sprintf("%.0f MB", size), fmt.Sprintf("%.0f%%", 100*(1-size/full)),
			})
		}
		printTable("Disk use after everything expires: "+name, rows)
		return nil
	})
}
