package concurrency

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// scanned is something with a cursor, and the commands that change it.
type scanned struct {
	name         string
	scan         []string // up to the cursor
	options      []string
	add, remove  string // with %s for the item
	repliesPairs bool
}

func TestScanReturnsLastingItemsExactlyOnce(t *testing.T) {
	for _, s := range []scanned{
		{"SCAN", []string{"SCAN"}, nil, "SET %s v", "DEL %s", false},
		{"SCAN MATCH", []string{"SCAN"}, []string{"MATCH", "item:*"}, "SET %s v", "DEL %s", false},
		{"HSCAN", []string{"HSCAN", "h"}, nil, "HSET h %s v", "HDEL h %s", true},
		{"SSCAN", []string{"SSCAN", "s"}, nil, "SADD s %s", "SREM s %s", false},
		{"ZSCAN", []string{"ZSCAN", "z"}, nil, "ZADD z 1 %s", "ZREM z %s", true},
	} {
		t.Run(s.name, s.test)
	}
}

// test scans while another client adds, removes and rewrites items, and kills the server on the way.
func (s scanned) test(t *testing.T) {
	const lasting, pagesBeforeKill = 2000, 40
	server := start(t)
	var fill [][]string
	for i := range lasting {
		fill = append(fill, wire.Words(s.add, lastingItem(i)))
	}
	if _, err := server.Connect(t).Pipeline(fill...); err != nil {
		t.Fatal(err)
	}

	seen := map[string]int{}
	cursor := s.follow(t, server, "0", pagesBeforeKill, lasting, seen)
	if cursor == "0" {
		t.Fatalf("the scan ended within %d pages", pagesBeforeKill)
	}
	server.Kill()
	if err := server.Launch(); err != nil {
		t.Fatal(err)
	}
	if s.follow(t, server, cursor, 10*lasting, lasting, seen) != "0" {
		t.Fatal("the scan does not end")
	}
	for i := range lasting {
		if count := seen[lastingItem(i)]; count != 1 {
			t.Fatalf("%s was returned %d times", lastingItem(i), count)
		}
	}
}

func lastingItem(i int) string { return fmt.Sprint("item:", i%7, ":lasting", i) }

// follow reads up to a number of pages under churn, and returns the next cursor.
func (s scanned) follow(t *testing.T, server *servers.Server, cursor string, pages, lasting int, seen map[string]int) string {
	c, churner := server.Connect(t), server.Connect(t)
	ctx, stop := context.WithCancel(t.Context())
	var churn errgroup.Group
	churn.Go(func() error {
		for ctx.Err() == nil {
			passing := func() string { return fmt.Sprint("item:", rand.IntN(7), ":passing", rand.IntN(200)) }
			if _, err := churner.Pipeline(
				wire.Words(s.add, passing()), wire.Words(s.remove, passing()), wire.Words(s.add, lastingItem(rand.IntN(lasting))),
			); err != nil {
				return err
			}
		}
		return nil
	})
	defer func() {
		stop()
		if err := churn.Wait(); err != nil {
			t.Error(err)
		}
	}()

	for range pages {
		page := c.Call(slices.Concat(s.scan, []string{cursor, "COUNT", "10"}, s.options)...)
		for i, item := range page.Items[1].Strings() {
			if !s.repliesPairs || i%2 == 0 {
				seen[item]++
			}
		}
		cursor = page.Items[0].Text
		if _, err := strconv.ParseUint(cursor, 10, 53); err != nil {
			t.Fatalf("a double cannot hold the cursor: %v", err)
		}
		if cursor == "0" {
			break
		}
	}
	return cursor
}
