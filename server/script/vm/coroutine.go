package vm

import (
	"errors"
	"iter"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// A Coroutine is a Lua thread. It runs on one of Go's own coroutines, because
// gopher-lua's would swallow the panics that must end a script. It ends, at the
// latest, with the script that started it.
type Coroutine struct {
	body   lua.LValue
	status string
	// threads are the coroutine's own while it is suspended.
	threads []*lua.LState
	depth   int          // how many threads are below its own while it runs
	values  []lua.LValue // passed to or from it
	failure *Error

	next  func() (struct{}, bool)
	yield func(struct{}) bool
	stop  func()
}

// The statuses of a coroutine.
const (
	suspended = "suspended"
	running   = "running"
	normal    = "normal"
	dead      = "dead"
)

// errAbandoned unwinds a coroutine that its script left suspended.
var errAbandoned = errors.New("coroutine abandoned")

// NewCoroutine returns a suspended coroutine that will call body.
func NewCoroutine(body lua.LValue) *Coroutine { return &Coroutine{body: body, status: suspended} }

// Type makes a Coroutine a Lua value.
func (*Coroutine) Type() lua.LValueType { return lua.LTThread }

// Status returns what coroutine.status does.
func (c *Coroutine) Status() string { return c.status }

// Running returns the running coroutine, or nil.
func (s *State) Running() *Coroutine { return s.coroutine }

// Resume runs c until it yields or ends, and returns the values that it gave or
// the error that it raised.
func (s *State) Resume(c *Coroutine, args []lua.LValue) ([]lua.LValue, *Error) {
	if c.status != suspended {
		return nil, s.newError(lua.LString("cannot resume " + c.status + " coroutine"))
	}
	if len(s.threads) >= maxNesting {
		return nil, s.newError(lua.LString("C stack overflow"))
	}
	if c.next == nil {
		s.start(c)
	}
	resumer := s.coroutine
	if resumer != nil {
		resumer.status = normal
	}
	s.coroutine, c.status, c.depth, c.values = c, running, len(s.threads), slices.Clone(args)
	if _, alive := c.next(); !alive {
		delete(s.coroutines, c)
	}
	if s.coroutine = resumer; resumer != nil {
		resumer.status = running
	}
	values, failure := c.values, c.failure
	c.values, c.failure = nil, nil
	return values, failure
}

func (s *State) start(c *Coroutine) {
	thread := s.newThread()
	s.coroutines[c] = struct{}{}
	c.next, c.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			c.status, c.threads = dead, nil
			if cause := recover(); cause != nil && cause != any(errAbandoned) {
				panic(cause)
			}
		}()
		c.yield = yield
		c.failure = s.runOn(thread, c.body, c.values)
		c.values = stackOf(thread)
	})
}

// Yield suspends the running coroutine, and returns what it is resumed with.
func (s *State) Yield(values []lua.LValue) []lua.LValue {
	c := s.coroutine
	if c == nil || len(s.threads) > c.depth+1 {
		s.Throw(lua.LString("attempt to yield across metamethod/C-call boundary"))
	}
	c.status, c.values = suspended, values
	c.threads, s.threads = append(c.threads[:0], s.thread()), s.threads[:c.depth]
	if !c.yield(struct{}{}) {
		panic(errAbandoned)
	}
	s.threads, c.threads = append(s.threads, c.threads...), c.threads[:0]
	return c.values
}
