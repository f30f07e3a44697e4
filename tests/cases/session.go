package cases

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

const noEvents = "none"

// shortestLife is the least time to live that a case may count on before it sleeps.
const shortestLife = 200 * time.Millisecond

// outcome is what a step did. The reply is the zero Value for a step that reads none.
type outcome struct {
	reply  wire.Value
	events string
	// late marks a sleep that the case was so slow to reach that its deadlines may have passed before.
	late bool
}

// session is one run of a case on a server.
type session struct {
	*Case
	mode      *Mode
	server    *servers.Server
	listens   bool
	listener  *wire.Listener
	conns     map[string]*wire.Conn
	variables map[string]string
}

// run empties the server and returns an outcome for each step, up to the first that could not be run.
func (s *session) run() ([]outcome, error) {
	defer s.disconnect()
	if err := s.control(emptyServer); err != nil {
		return nil, err
	}
	if err := s.listen(); err != nil {
		return nil, err
	}
	var outcomes []outcome
	began := time.Now()
	for _, step := range s.Steps {
		late := step.sleeps() && time.Since(began) >= shortestLife
		reply, err := s.settle(step)
		if err != nil {
			return outcomes, err
		}
		events, err := s.events()
		if err != nil {
			return outcomes, err
		}
		if step.save != "" {
			s.variables[step.save] = reply.Text
		}
		outcomes = append(outcomes, outcome{reply, events, late})
	}
	return outcomes, nil
}

// emptyServer also waits for the last case's connections to go, with their subscriptions and blocked commands.
func emptyServer(control *wire.Conn) error {
	if err := awaitClients(control, "connected_clients", 1); err != nil {
		return err
	}
	_, err := control.Must("FLUSHALL")
	return err
}

// awaitClients returns once a field of INFO clients has the given value.
func awaitClients(control *wire.Conn, field string, want int) error {
	for deadline := time.Now().Add(wire.Patience); ; time.Sleep(time.Millisecond) {
		got, err := control.Info("clients", field)
		if err != nil || got == strconv.Itoa(want) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%s stays at %s, want %d", field, got, want)
		}
	}
}

// control runs f on a connection that the case does not see.
func (s *session) control(f func(*wire.Conn) error) error {
	conn, err := wire.Dial(s.server.Addr, 2)
	if err != nil {
		return err
	}
	defer conn.Close()
	return f(conn)
}

func (s *session) listen() (err error) {
	if s.listens {
		s.listener, err = wire.Listen(s.server.Addr)
	}
	return err
}

func (s *session) disconnect() {
	for name := range s.conns {
		s.hangUp(name)
	}
	if s.listener != nil {
		_ = s.listener.Close()
	}
}

func (s *session) hangUp(name string) {
	if conn := s.conns[name]; conn != nil {
		_ = conn.Close()
		delete(s.conns, name)
	}
}

// settle runs a step, and one that is marked @eventually until it gives the recorded reply.
func (s *session) settle(step *Step) (wire.Value, error) {
	for deadline := time.Now().Add(wire.Patience); ; time.Sleep(10 * time.Millisecond) {
		reply, err := s.repeat(step)
		awaited := step.eventually && s.wantReply(step, s.mode).Kind != 0
		if err != nil || !awaited || s.replyMatches(step, s.mode, reply) || time.Now().After(deadline) {
			return reply, err
		}
	}
}

// repeat runs a step as often as it asks for, and returns the last reply or the first error reply.
func (s *session) repeat(step *Step) (reply wire.Value, err error) {
	for n := 1; n <= max(step.repeat, 1) && reply.Kind != wire.Error; n++ {
		words := step.words
		if step.repeat > 0 {
			words = numbered(words, n)
		}
		args, err := expand(words, s.variables)
		if err != nil {
			return reply, err
		}
		if reply, err = s.perform(step, args); err != nil {
			return reply, err
		}
	}
	if reply.Kind == wire.Closed {
		s.hangUp(step.conn)
	}
	return reply, nil
}

func (s *session) perform(step *Step, args []string) (none wire.Value, err error) {
	switch args[0] {
	case "!sleep":
		ms, err := strconv.Atoi(strings.Join(args[1:], " "))
		time.Sleep(time.Duration(ms) * time.Millisecond)
		return none, err
	case "!close":
		s.hangUp(step.conn)
		return none, nil
	case "!restart":
		s.disconnect()
		if err := s.server.Restart(); err != nil {
			return none, err
		}
		return none, s.listen()
	}

	conn := s.conns[step.conn]
	if conn == nil {
		if conn, err = wire.Dial(s.server.Addr, s.mode.protocol); err != nil {
			return none, err
		}
		s.conns[step.conn] = conn
	}
	switch wrapper := s.wrapperFor(step, s.mode); {
	case args[0] == "!read":
		return conn.Receive()
	case args[0] == "!raw":
		if err := conn.SendRaw(strings.Join(args[1:], "")); err != nil || step.send {
			return none, err
		}
		return conn.Receive()
	case strings.HasPrefix(args[0], "!"):
		return none, fmt.Errorf("unknown directive %s", args[0])
	case step.blocks:
		return none, s.control(func(control *wire.Conn) error { return sendBlocking(conn, control, args) })
	case step.send:
		return none, conn.Send(args)
	case wrapper == inMulti:
		return doInMulti(conn, args)
	case wrapper == inScript:
		script := fmt.Sprintf("redis.setresp(%d) return redis.pcall(unpack(ARGV))", s.mode.protocol)
		return conn.Do(append([]string{"EVAL", script, "0"}, args...)...)
	default:
		return conn.Do(args...)
	}
}

// sendBlocking sends a command and returns once the server counts one more blocked client.
func sendBlocking(conn, control *wire.Conn, args []string) error {
	text, err := control.Info("clients", "blocked_clients")
	if err != nil {
		return err
	}
	before, err := strconv.Atoi(text)
	if err = errors.Join(err, conn.Send(args)); err != nil {
		return err
	}
	return awaitClients(control, "blocked_clients", before+1)
}

// doInMulti returns the command's reply out of EXEC's, or the error that kept it from being queued.
func doInMulti(conn *wire.Conn, args []string) (wire.Value, error) {
	replies, err := conn.Pipeline([]string{"MULTI"}, args, []string{"EXEC"})
	if err != nil {
		return wire.Value{}, err
	}
	switch queued, exec := replies[1], replies[2]; {
	case queued.Kind == wire.Error && strings.HasPrefix(exec.Text, "EXECABORT"):
		return queued, nil
	case queued.Text == "QUEUED" && exec.Kind == wire.Array && len(exec.Items) == 1:
		return exec.Items[0], nil
	default:
		return wire.Value{}, fmt.Errorf("MULTI, the command and EXEC gave %v", replies)
	}
}

// events returns the events since the previous step, written as in a case file.
func (s *session) events() (string, error) {
	if !s.listens {
		return noEvents, nil
	}
	events, err := s.listener.Drain()
	var texts []string
	for i, event := range events {
		// Whether a background sweep or a later command finds what has expired is a matter of timing.
		byExpiry := event.Name == "expired" || event.Name == "hexpired" ||
			event.Name == "del" && i > 0 && events[i-1].Name == "hexpired" && events[i-1].Key == event.Key
		if !byExpiry || !s.sleeps() {
			texts = append(texts, event.String())
		}
	}
	switch text := strings.Join(texts, ", "); {
	case text == "":
		return noEvents, err
	case len(text) > longestEvents:
		return "sha256:" + digest(text), err
	default:
		return text, err
	}
}

const longestEvents = 400
