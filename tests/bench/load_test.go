package main

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestSkimmerFindsTheEndHoweverRepliesAreCut(t *testing.T) {
	replies := []byte("+OK\r\n*2\r\n$6\r\n-a\r\nb\n\r\n*1\r\n:-5\r\n*0\r\n$0\r\n\r\n")
	for size := 1; size <= len(replies); size++ {
		s := skimmer{owed: 4}
		for piece := range slices.Chunk(replies, size) {
			if s.done() {
				t.Fatalf("pieces of %d: done too early", size)
			}
			if err := s.feed(piece); err != nil {
				t.Fatalf("pieces of %d: %v", size, err)
			}
		}
		if !s.done() {
			t.Fatalf("pieces of %d: not done", size)
		}
	}
}

func TestSkimmerRejectsFailures(t *testing.T) {
	for _, reply := range []string{"-ERR no\r\n", "*1\r\n-ERR no\r\n", "$-1\r\n", "*-1\r\n", "+OK\r\n+OK\r\n"} {
		if err := (&skimmer{owed: 1}).feed([]byte(reply)); err == nil {
			t.Errorf("%q was accepted", reply)
		}
	}
}

func TestRequestsAreWrittenWithoutAllocating(t *testing.T) {
	request := compile(commands("XADD s:{key} {turn}-1 a_b {value}"))[0]
	r := &round{key: 42, turn: 7, valueBytes: 3, random: rand.New(rand.NewPCG(1, 1))}
	buf := request.appendTo(nil, r)
	if want := "*5\r\n$4\r\nXADD\r\n$4\r\ns:42\r\n$3\r\n7-1\r\n$3\r\na b\r\n$3\r\n"; !bytes.HasPrefix(buf, []byte(want)) {
		t.Errorf("got %q, want it to begin with %q", buf, want)
	}
	if allocations := testing.AllocsPerRun(10, func() { request.appendTo(buf[:0], r) }); allocations > 0 {
		t.Errorf("%v allocations a request", allocations)
	}
}

func TestQuantile(t *testing.T) {
	var h histogram
	for ms := range 1000 {
		h.add(time.Duration(ms+1) * time.Millisecond)
	}
	if got := h.quantile(0.99); got < 990*time.Millisecond || got > 1015*time.Millisecond {
		t.Errorf("p99 of 1 to 1000 ms = %v", got)
	}
}
