package limits

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

func TestStringLength(t *testing.T) {
	c := start(t, usualCap, "--proto-max-bulk-len", "1mb").Connect(t)
	c.Expect(strconv.Itoa(MiB), "SETRANGE", "k", strconv.Itoa(MiB-1), "x")
	for command, reason := range map[string]string{
		"APPEND k x": "maximum allowed size", "SETRANGE k 1048575 yy": "maximum allowed size",
		"SETBIT k 8388608 1": "out of range", "BITFIELD k SET u8 8388608 1": "out of range",
	} {
		expectRefusal(t, c, reason, words(command, ""))
	}
	c.Expect(`"x"`, "GETRANGE", "k", strconv.Itoa(MiB-1), "-1")
}

func TestLCS(t *testing.T) {
	c := start(t, usualCap).Connect(t)
	c.Call("SET", "short", "x")
	c.Call("SETRANGE", "long", strconv.Itoa(4*MiB-1), "x")
	c.Expect(`"x"`, "LCS", "long", "short")
	expectRefusal(t, c, "transient memory for LCS", words("LCS long long", ""))
	c.Call("APPEND", "long", "x")
	expectRefusal(t, c, "limited to strings of 4194304 bytes", words("LCS long short", ""))
	expectRefusal(t, c, "limited to strings of 4194304 bytes", words("LCS short long", ""))
}

func TestScanPage(t *testing.T) {
	const count, size = 45, 100 * KiB
	c := start(t, usualCap).Connect(t)
	for i := range count {
		for _, command := range []string{"SET $ v", "SADD set $", "HSET hash $ v", "ZADD zset 1 $"} {
			c.Call(words(command, padded(i, size))...)
		}
	}
	for _, scan := range []string{"SCAN $", "SSCAN set $", "HSCAN hash $", "ZSCAN zset $"} {
		found := 0
		for cursor := ""; cursor != "0"; {
			reply, onPage := c.Call(words(scan+" COUNT 1000000", "0"+cursor)...), 0
			for _, item := range reply.Items[1].Items {
				onPage += len(item.Text) / size
			}
			if cursor, found = reply.Items[0].Text, found+onPage; onPage*size > 4*MiB+size {
				t.Errorf("%s gave a page of %d KiB", scan, onPage*size/KiB)
			}
		}
		if found != count {
			t.Errorf("%s found %d of %d", scan, found, count)
		}
	}
}

// Backtracking would take 10^11 steps or more on each of these.
func TestGlobsMatchInLinearTime(t *testing.T) {
	c := start(t, usualCap).Connect(t)
	c.Call("SET", strings.Repeat("a", MiB), "v")
	stretch := strings.Repeat("a", MiB/2)
	for _, pattern := range []string{
		strings.Repeat("a*", 900) + "b", strings.Repeat("*a", 100_000) + "b*",
		"*" + stretch + "b", "*" + stretch + "b*", "*" + stretch + "b" + stretch[:MiB/4] + "*", "*" + strings.Repeat("?", MiB/2) + "b",
	} {
		c.Expect("[]", "KEYS", pattern)
	}
}

func TestFieldsOfOneExpiryEvent(t *testing.T) {
	for name, test := range map[string]struct{ fields, size, most int }{
		"many": {66_000, 6, 65_536},
		"long": {60, 100 * KiB, 4*MiB/(100*KiB) + 1},
	} {
		t.Run(name, func(t *testing.T) {
			server := start(t, usualCap, "--notify-keyspace-events", "Th", "--enable-debug-command", "yes")
			c, listener := server.Connect(t), server.Connect(t)
			c.Call("DEBUG", "SET-ACTIVE-EXPIRE", "0") // so that the next write finds them all overdue
			listener.Call("SUBSCRIBE", "__subkeyevent@0__:hexpired")
			set := []string{"HSETEX", "h", "PX", "1", "FIELDS", strconv.Itoa(test.fields)}
			for i := range test.fields {
				set = append(set, padded(i, test.size), "v")
			}
			c.Call(set...)
			time.Sleep(5 * time.Millisecond)
			c.Expect("1", "HSET", "h", "new", "v")
			event, err := listener.Receive()
			servers.Must(t, err)
			if named := strings.Count(event.Items[2].Text, ",") + 1; named != test.most {
				t.Errorf("the event names %d fields, want %d", named, test.most)
			}
			c.Expect(`["new"]`, "HKEYS", "h")
		})
	}
}

func TestTrackingPrefixes(t *testing.T) {
	c := start(t, usualCap).Connect(t)
	track := func(from, to int) []string {
		args := []string{"CLIENT", "TRACKING", "ON", "BCAST"}
		for i := from; i < to; i++ {
			args = append(args, "PREFIX", padded(i, 8))
		}
		return args
	}
	expectRefusal(t, c, "at most 4096 prefixes", track(0, 4097))
	c.Call(track(0, 4096)...)
	expectRefusal(t, c, "at most 4096 prefixes", track(4096, 4097))
	if prefixes := c.Call("CLIENT", "TRACKINGINFO").Items[5]; prefixes.Kind != wire.Array || len(prefixes.Items) != 4096 {
		t.Errorf("the client tracks %d prefixes", len(prefixes.Items))
	}
}
