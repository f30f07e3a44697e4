// Package servers runs Cairn and its peers as child processes, each on a free loopback
// port with a temporary directory.
package servers

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"cairn/tests/internal/wire"
)

const startTimeout = time.Minute

// Program is a server that takes redis-server's `--name value` arguments.
type Program struct {
	Path string
	Args []string
	// Persist is the command, if the server needs one, that makes its data survive a restart.
	Persist []string
}

// With returns the program with more arguments.
func (p Program) With(args ...string) Program {
	p.Args = slices.Concat(p.Args, args)
	return p
}

// Server is a program's process and its directory. The directory outlives the process until Close.
type Server struct {
	Addr string // changes with each launch
	Dir  string

	program Program
	root    string // holds Dir and the log
	process *os.Process
	exited  chan struct{}
	exitErr error // valid once exited is closed
	paused  atomic.Bool
}

// Start runs the program on an empty directory and waits until it answers.
func (p Program) Start() (*Server, error) {
	root, err := os.MkdirTemp("", "cairn-test-")
	if err != nil {
		return nil, err
	}
	s := &Server{program: p, root: root, Dir: filepath.Join(root, "data")}
	if err = os.Mkdir(s.Dir, 0o700); err == nil {
		err = s.Launch()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Launch starts a stopped or killed server again on the same directory.
func (s *Server) Launch() error {
	port, err := FreePort()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(s.logPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.Command(s.program.Path, append([]string{"--port", port, "--dir", s.Dir}, s.program.Args...)...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = append(os.Environ(), "GORACE=halt_on_error=1")
	cmd.SysProcAttr = diesWithParent()
	if err := cmd.Start(); err != nil {
		return err
	}
	s.Addr, s.process, s.exited = net.JoinHostPort("127.0.0.1", port), cmd.Process, make(chan struct{})
	go func() {
		s.exitErr = cmd.Wait()
		close(s.exited)
	}()

	for deadline := time.Now().Add(startTimeout); s.Running() && time.Now().Before(deadline); {
		if s.answers() {
			return nil
		}
		time.Sleep(5 * time.Millisecond)
	}
	s.Kill()
	return fmt.Errorf("%s did not start (%w):\n%s", s.program.Path, s.exitErr, s.Log())
}

// answers reports whether the port is served, with the data loaded, and not by a process that
// gives another id. A server that wants a password or withholds INFO gives none.
func (s *Server) answers() bool {
	conn, err := wire.Dial(s.Addr, 2)
	if err != nil {
		return false
	}
	defer conn.Close()
	if reply, err := conn.Do("PING"); err != nil || reply.Text != "PONG" {
		return strings.HasPrefix(reply.Text, "NOAUTH")
	}
	pid, _ := conn.Info("server", "process_id")
	return pid == "" || pid == strconv.Itoa(s.Pid())
}

// Running reports whether the process is alive.
func (s *Server) Running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.process != nil
	}
}

// Pid returns the id of the process.
func (s *Server) Pid() int { return s.process.Pid }

// HasReadQueue reports whether the process has made an asynchronous read from disk.
func (s *Server) HasReadQueue() bool {
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", s.Pid())) // only Linux has the file, or such reads
	return strings.Contains(string(maps), "/[aio]")
}

// Stop sends SIGTERM and waits. It returns an error unless the process exits with status 0.
func (s *Server) Stop() error {
	if err := s.process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-s.exited:
		return s.exitErr
	case <-time.After(startTimeout):
		s.Kill()
		return errors.New("the server ignored SIGTERM")
	}
}

// SetPaused freezes the process, or lets it go on.
func (s *Server) SetPaused(paused bool) {
	signal := syscall.SIGCONT
	if paused {
		signal = syscall.SIGSTOP
	}
	if s.paused.Swap(paused) != paused {
		_ = s.process.Signal(signal) // fails only if the process has exited, which its clients notice
	}
}

// Paused reports whether the process is frozen.
func (s *Server) Paused() bool { return s.paused.Load() }

// Kill is kill -9. It returns once the process is gone.
func (s *Server) Kill() {
	if s.Running() {
		_ = s.process.Kill() // fails only if the process has just exited
		<-s.exited
	}
}

// Restart stops the server cleanly and launches it again with its data.
func (s *Server) Restart() error {
	if s.program.Persist != nil {
		conn, err := wire.Dial(s.Addr, 2)
		if err != nil {
			return err
		}
		defer conn.Close()
		if _, err := conn.Must(s.program.Persist...); err != nil {
			return err
		}
	}
	if err := s.Stop(); err != nil {
		return err
	}
	return s.Launch()
}

// Close kills the server and removes its directory.
func (s *Server) Close() {
	s.Kill()
	_ = os.RemoveAll(s.root) // a leftover temporary directory fails no test
}

// Log returns all that the server has printed.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.logPath())
	return string(log)
}

func (s *Server) logPath() string { return filepath.Join(s.root, "log") }

// FreePort returns a loopback port that nothing listens on. It leaves a connection to the port
// in TIME_WAIT, so for a minute the kernel gives it to nobody else, yet a server can bind it.
func FreePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return "", err
	}
	defer client.Close()
	accepted, err := listener.Accept()
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), accepted.Close()
}
