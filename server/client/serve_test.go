package client

import (
	"log/slog"
	"net"
	"testing"

	"cairn/server/resp"
)

// source is a connection whose reads are calls of a function.
type source struct {
	net.Conn
	read func([]byte) int
}

func (s source) Read(p []byte) (int, error) { return s.read(p), nil }

func reading(read func([]byte) int) *Client {
	registry := NewRegistry(nil, slog.New(slog.DiscardHandler))
	registry.SetLimits(Limits{Input: resp.Limits{BulkBytes: 1 << 20, BufferBytes: 1 << 20}})
	return registry.newClient(source{read: read})
}

func TestPiecesOfALargeRequestEarnNoPlaceInALoop(t *testing.T) {
	piece := "*1\r\n$1000000\r\n"
	c := reading(func(p []byte) int {
		n := copy(p, piece)
		piece = "more"
		return n
	})
	for range 2 * fullCredit {
		if c.step(costOutside); c.ended() || c.in.credit > 0 {
			t.Fatalf("the credit is %d, and the error %v", c.in.credit, c.in.err)
		}
	}
}

// A loop takes steps on a goroutine where nothing else would recover.
func TestPanicInAStepEndsOnlyItsClient(t *testing.T) {
	c := reading(func([]byte) int { panic("on purpose") })
	if c.step(costInLoop); !c.ended() {
		t.Error("the client goes on")
	}
}
