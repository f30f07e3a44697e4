package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// edges measures what a mean over the usual workloads hides.
func (b *bench) edges(usual conditions, c catalog) error {
	dir, err := os.MkdirTemp("", "cairn-tls-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	endpoint, err := newTLSEndpoint(dir)
	if err != nil {
		return err
	}
	withTLS := usual
	withTLS.tls = endpoint
	if err := b.compare("Few clients, many clients and TLS", withTLS, c.clients(endpoint)); err != nil {
		return err
	}
	return b.runTrials(usual, c.keys())
}

// trial is a measurement that is more than repeating commands. It gives a figure for each of its rows.
type trial struct {
	rows []string
	// sweeps marks a trial of active expiry, which Kvrocks leaves to compaction.
	sweeps bool
	run    func(subject) ([]string, error)
}

// subject is a new server, with a connection to it and the number of keys to try it on.
type subject struct {
	*bench
	server *servers.Server
	conn   *wire.Conn
	keys   int
}

var trials = []trial{
	{rows: []string{"full SCAN, keys a second", "start-up after kill -9, ms", "start-up after a clean stop, ms"}, run: subject.scanAndRestart},
	{rows: []string{"PUBLISH to 50 subscribers, deliveries a second"}, run: subject.fanOut},
	{sweeps: true, run: subject.sweep, rows: []string{
		"expiry: deadlines written by SET, a second", "expiry: deadlines written by MSETEX, a second",
		"expiry: keys swept, a second", "expiry: share swept while MSETEX runs flat out",
	}},
}

func (b *bench) runTrials(usual conditions, keys int) error {
	table := [][]string{append([]string{"measure"}, b.servers...)}
	for _, t := range trials {
		if !slices.ContainsFunc(t.rows, b.workloads.MatchString) {
			continue
		}
		first, c := len(table), usual
		for _, row := range t.rows {
			table = append(table, []string{row})
		}
		if t.sweeps {
			c.args = []string{"--enable-debug-command", "local"}
		}
		for _, name := range b.servers {
			figures, err := b.runTrial(name, c, t, keys)
			if err != nil {
				return err
			}
			for i, figure := range figures {
				table[first+i] = append(table[first+i], figure)
			}
		}
	}
	if len(table) > 1 {
		printTable(fmt.Sprintf("Other work, on %d keys", keys), table)
	}
	return nil
}

func (b *bench) runTrial(name string, c conditions, t trial, keys int) (figures []string, err error) {
	if t.sweeps && name == "kvrocks" {
		return make([]string, len(t.rows)), nil
	}
	err = b.withServer(name, c, func(server *servers.Server) error {
		conn, err := wire.Dial(server.Addr, 2)
		if err != nil {
			return err
		}
		defer conn.Close()
		figures, err = t.run(subject{b, server, conn, keys})
		return err
	})
	return figures, err
}

func rateSince(start time.Time, count int) string {
	return rate(float64(count) / time.Since(start).Seconds())
}

func (s subject) scanAndRestart() ([]string, error) {
	if _, err := s.measure(fill(s.keys, "SET key:{key} {value}"), s.server); err != nil {
		return nil, err
	}
	settle(s.server)
	const scans = 8
	start, found := time.Now(), 0
	for range scans {
		for cursor := ""; cursor != "0"; {
			page, err := s.conn.Must("SCAN", cmp.Or(cursor, "0"), "COUNT", "1000")
			if err != nil {
				return nil, err
			}
			cursor, found = page.Items[0].Text, found+len(page.Items[1].Items)
		}
	}
	if found < scans*s.keys {
		return nil, fmt.Errorf("%d scans of %d keys found %d", scans, s.keys, found)
	}
	figures := []string{rateSince(start, scans*s.keys)}
	for _, stop := range []func() error{func() error { s.server.Kill(); return nil }, s.server.Stop} {
		if err := stop(); err != nil {
			return nil, err
		}
		start := time.Now()
		if err := s.server.Launch(); err != nil {
			return nil, err
		}
		figures = append(figures, fmt.Sprint(time.Since(start).Milliseconds()))
	}
	return figures, nil
}

func (s subject) fanOut() ([]string, error) {
	const subscribers, valueBytes = 50, 100
	publish := workload{rounds: max(1, s.keys/20), commands: commands("PUBLISH news {value}"), valueBytes: valueBytes, connections: 4}
	owed := int64(publish.rounds * len(wire.AppendCommand(nil, "message", "news", strings.Repeat("x", valueBytes))))
	received := make(chan error, subscribers)
	for range subscribers {
		conn, err := wire.Dial(s.server.Addr, 2)
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		if _, err := conn.Must("SUBSCRIBE", "news"); err != nil {
			return nil, err
		}
		go func() {
			_, err := io.CopyN(io.Discard, conn, owed)
			received <- err
		}()
	}
	start := time.Now()
	_, err := s.measure(publish, s.server)
	for i := 0; i < subscribers && err == nil; i++ {
		err = <-received
	}
	return []string{rateSince(start, subscribers*publish.rounds)}, err
}

// sweep times the writing of deadlines with the sweep held, then the sweep alone, and then both at once.
func (s subject) sweep() ([]string, error) {
	const perCommand = 16
	many := func(prefix string) workload {
		return fill(max(1, s.keys/2/perCommand), fmt.Sprint("MSETEX ", perCommand, repeated(" "+prefix+":{key}:# x", perCommand), " PX 100"))
	}
	if _, err := s.conn.Must("DEBUG", "SET-ACTIVE-EXPIRE", "0"); err != nil {
		return nil, err
	}
	bySet, err := s.measure(fill(max(1, s.keys/2), "SET one:{key} x PX 100"), s.server)
	if err != nil {
		return nil, err
	}
	byMany, err := s.measure(many("held"), s.server)
	if err != nil {
		return nil, err
	}
	time.Sleep(100 * time.Millisecond)

	start, written := time.Now(), int(bySet[0].rounds+perCommand*byMany[0].rounds)
	if _, err := s.conn.Must("DEBUG", "SET-ACTIVE-EXPIRE", "1"); err != nil {
		return nil, err
	}
	for swept := 0; swept < written; time.Sleep(5 * time.Millisecond) {
		if swept, err = s.expiredKeys(); err != nil {
			return nil, err
		}
		if time.Since(start) > 5*time.Minute {
			return nil, errors.New("the sweep did not finish")
		}
	}
	figures := []string{rate(bySet[0].perSecond()), rate(perCommand * byMany[0].perSecond()), rateSince(start, written)}

	racing := many("racing")
	racing.rounds *= 4 // long enough that the keys of the last 100 ms, not yet due, are few
	if _, err := s.measure(racing, s.server); err != nil {
		return nil, err
	}
	swept, err := s.expiredKeys()
	return append(figures, fmt.Sprintf("%d%%", 100*(swept-written)/(perCommand*racing.rounds))), err
}

func (s subject) expiredKeys() (int, error) {
	count, err := s.conn.Info("stats", "expired_keys")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}
