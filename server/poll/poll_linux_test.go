package poll

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// echo is a guest that sends back, when it finishes, what its steps have read.
type echo struct {
	conn   *Conn
	peer   net.Conn
	onStep func(input []byte)
	left   chan struct{}

	mu     sync.Mutex
	unsent []byte
}

func (e *echo) Step() bool {
	input := make([]byte, 64)
	n, err := e.conn.Read(input)
	if err != nil {
		return false
	}
	e.onStep(input[:n])
	e.mu.Lock()
	defer e.mu.Unlock()
	e.unsent = append(e.unsent, input[:n]...)
	return true
}

func (e *echo) Finish() {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, _ = e.conn.Write(e.unsent) // the peer will miss it
	e.unsent = nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func connect(t *testing.T) *echo {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	e := &echo{peer: must(net.Dial("tcp", listener.Addr().String())), onStep: func([]byte) {}, left: make(chan struct{})}
	e.conn = Adopt(must(listener.Accept()))
	_ = e.peer.SetDeadline(time.Now().Add(time.Minute))
	t.Cleanup(func() { _, _ = e.peer.Close(), e.conn.Close() })
	return e
}

// visit returns once the guest is in the loop.
func (e *echo) visit(loop *Loop) *echo {
	go func() {
		e.conn.Visit(loop, e)
		close(e.left)
	}()
	e.awaitLoop()
	return e
}

func (e *echo) awaitLoop() {
	for !e.inLoop() {
		time.Sleep(100 * time.Microsecond)
	}
}

func (e *echo) inLoop() bool {
	e.conn.mu.Lock()
	defer e.conn.mu.Unlock()
	return e.conn.loop != nil
}

// serve alternates between the loop and the caller's goroutine, as a client does.
func (e *echo) serve(loop *Loop) {
	for {
		e.conn.Visit(loop, e)
		if e.Finish(); !e.Step() {
			return
		}
		e.Finish()
	}
}

func (e *echo) send(text string) { must(io.WriteString(e.peer, text)) }

func (e *echo) expect(t *testing.T, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(e.peer, got); err != nil || string(got) != want {
		t.Errorf("received %q (%v), want %q", got, err, want)
	}
}

func TestGuestsThatStallHoldUpNobody(t *testing.T) {
	var loop Loop
	var stalled sync.WaitGroup
	resume := make(chan struct{})
	guests := make([]*echo, 20)
	for i := range guests {
		guests[i] = connect(t)
		stalled.Add(1)
		guests[i].onStep = func([]byte) { stalled.Done(); <-resume }
		go guests[i].serve(&loop)
	}
	quick := connect(t)
	go quick.serve(&loop)
	for _, e := range guests {
		e.send("slow")
	}
	stalled.Wait()
	quick.send("quick")
	quick.expect(t, "quick")
	close(resume)
	for _, e := range guests {
		e.expect(t, "slow")
	}
}

// stuck is a guest whose Finish waits, as for a disk that hangs.
type stuck struct {
	*echo
	finishing func()
	resume    <-chan struct{}
}

func (s stuck) Finish() {
	s.finishing()
	<-s.resume
}

func TestStalledFinishHoldsUpNobody(t *testing.T) {
	var loop Loop
	stalled, finishing := context.WithCancel(t.Context())
	slow, quick := stuck{connect(t), finishing, t.Context().Done()}, connect(t)
	go quick.serve(&loop)
	for stalled.Err() == nil { // a busy machine can get it evicted before its Finish
		visiting, left := context.WithCancel(stalled)
		go func() {
			slow.conn.Visit(&loop, slow)
			left()
		}()
		slow.send("slow")
		<-visiting.Done()
	}
	quick.send("quick")
	quick.expect(t, "quick")
}

// tallied is a guest that reports a count when it finishes.
type tallied struct {
	*echo
	count    *atomic.Int64
	finished chan int64
}

func (g tallied) Finish() { g.finished <- g.count.Load() }

func TestGuestsThatKeepLeavingDoNotPutOffAFinish(t *testing.T) {
	const leavers = 3 * stepsPerTurn
	// A Finish that is itself held up for a few milliseconds is rightly overtaken.
	for range 20 {
		var steps int64
		if t.Run("attempt", func(t *testing.T) { steps = stepsBeforeFinish(t, leavers) }); steps < leavers {
			return
		}
	}
	t.Errorf("Finish came only after all %d other steps", leavers)
}

// stepsBeforeFinish counts the steps of guests that leave which come between another guest's step and its Finish.
func stepsBeforeFinish(t *testing.T, guests int) int64 {
	var loop Loop
	writer := tallied{connect(t), new(atomic.Int64), make(chan int64, 2)}
	go func() {
		writer.conn.Visit(&loop, writer)
		writer.finished <- int64(guests) // a busy machine can get it evicted, which shows nothing
	}()
	writer.awaitLoop()
	leavers := make([]*echo, guests)
	for i := range leavers {
		e := connect(t)
		e.onStep = func([]byte) { writer.count.Add(1); e.conn.Leave() }
		leavers[i] = e.visit(&loop)
	}
	loop.mu.Lock() // so that all have input before the first step
	writer.send("write")
	for _, e := range leavers {
		e.send("miss")
	}
	loop.mu.Unlock()
	return <-writer.finished
}

func TestVisitOutlastsTheRunningStep(t *testing.T) {
	e := connect(t)
	var running atomic.Bool
	e.onStep = func([]byte) {
		running.Store(true)
		e.conn.Leave()
		time.Sleep(20 * time.Millisecond)
		running.Store(false)
	}
	e.visit(new(Loop)).send("x")
	if <-e.left; running.Load() {
		t.Error("Visit returned while the guest was running")
	}
}

func TestWhatWaitsForThePeerLeavesTheLoop(t *testing.T) {
	var loop Loop
	t.Run("a deadline", func(t *testing.T) {
		e := connect(t).visit(&loop)
		_ = e.conn.SetReadDeadline(time.Now())
		if <-e.left; e.conn.Visit(&loop, e) {
			t.Error("it joined a loop, which would ignore its deadline")
		}
		if _, err := e.conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("Read returned %v", err)
		}
	})
	t.Run("a full socket", func(t *testing.T) {
		e := connect(t).visit(&loop)
		sent := bytes.Repeat([]byte("0123456789"), 3<<20)
		go func() {
			must(e.conn.Write(sent))
			_ = e.conn.Close()
		}()
		if <-e.left; e.conn.Visit(&loop, e) {
			t.Error("it joined a loop in the middle of a write")
		}
		if got := must(io.ReadAll(e.peer)); !bytes.Equal(got, sent) {
			t.Errorf("received %d bytes that differ from the %d sent", len(got), len(sent))
		}
	})
	t.Run("closing", func(t *testing.T) {
		e := connect(t).visit(&loop)
		_ = e.conn.Close()
		if <-e.left; len(must(io.ReadAll(e.peer))) > 0 || e.conn.Visit(&loop, e) || e.conn.TryWrite([]byte("x")) > 0 {
			t.Error("a closed connection is still in use")
		}
	})
	t.Run("a peer that has gone", func(t *testing.T) {
		e := connect(t).visit(&loop)
		_ = e.peer.Close()
		<-e.left
		if _, err := e.conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("Read returned %v", err)
		}
	})
}

func TestNoByteIsLostWhileConnectionsMove(t *testing.T) {
	var loop Loop
	var peers sync.WaitGroup
	for range 8 {
		e := connect(t)
		steps := 0 // for the race detector, which checks that they do not overlap
		e.onStep = func([]byte) {
			switch steps++; rand.IntN(100) {
			case 0:
				time.Sleep(2 * patience)
			case 1, 2:
				e.conn.Leave()
			case 3, 4:
				go e.conn.Leave()
			}
		}
		go e.serve(&loop)
		peers.Go(func() {
			for i := range 1000 {
				text := string(bytes.Repeat([]byte{byte(i)}, 1+i%100))
				e.send(text)
				e.expect(t, text)
			}
		})
	}
	peers.Wait()
}

func TestEmptyLoopEndsAndStartsAgain(t *testing.T) {
	var loop Loop
	running := func() bool {
		loop.mu.Lock()
		defer loop.mu.Unlock()
		return loop.runner != nil
	}
	connect(t).visit(&loop).conn.Leave()
	for running() {
		time.Sleep(10 * time.Millisecond)
	}
	e := connect(t)
	go e.serve(&loop)
	if e.awaitLoop(); !running() {
		t.Error("the loop has not started again")
	}
	e.send("again")
	e.expect(t, "again")
}
