package main

import (
	"cmp"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// workload is a round of commands that many connections repeat.
type workload struct {
	name     string
	commands []string
	// rounds makes the workload a fill, which visits the keys in turn and then ends. Otherwise it is timed.
	rounds      int
	keys        int
	zipf        bool
	valueBytes  int          // 100 unless set
	pipeline    int          // commands in flight on a connection: 16 unless set, and at least one round
	connections int          // 50 unless set
	storedBytes int          // of names and values in a round, where bytes written are compared with it
	dump        string       // what {dump} stands for
	tls         *tlsEndpoint // where to connect instead of the plain port
}

// measurement is what a workload achieved on one server.
type measurement struct {
	rounds, commands float64
	elapsed          time.Duration
	latencies        histogram // from sending a pipeline to its last reply
}

func (m *measurement) perSecond() float64 { return m.commands / m.elapsed.Seconds() }

func (m *measurement) add(more *measurement) {
	m.rounds, m.commands, m.elapsed = m.rounds+more.rounds, m.commands+more.commands, m.elapsed+more.elapsed
	for bucket, n := range more.latencies {
		m.latencies[bucket] += n
	}
}

// load drives all of a workload's connections from one thread with poll(2). It shares the
// machine with the server, so it makes two system calls a pipeline and allocates nothing.
type load struct {
	workload
	requests []request
	round    round
	zipfKeys *rand.Zipf
	clients  []client
	polls    []unix.PollFd
	buf      []byte
}

type client struct {
	socket io.ReadWriteCloser
	skimmer
	turn   uint64
	sentAt time.Time
}

// stride is a prime above any key count, so that its multiples visit every key once, out of order.
const stride = 2654435761

func newLoad(addr string, w workload) (*load, error) {
	w.valueBytes, w.pipeline, w.connections = cmp.Or(w.valueBytes, 100), cmp.Or(w.pipeline, 16), cmp.Or(w.connections, 50)
	w.keys = cmp.Or(w.keys, w.rounds, 1)
	// Every server gets the same commands, and no workload retraces the keys of the one before it.
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(w.name))), 0))
	l := &load{
		workload: w, requests: compile(w.commands), buf: make([]byte, 256<<10),
		round:    round{random: random, keys: uint64(w.keys), valueBytes: w.valueBytes, dump: w.dump},
		zipfKeys: rand.NewZipf(random, 1.01, 1, uint64(w.keys-1)),
	}
	if w.tls != nil {
		addr = w.tls.addrs[addr]
	}
	for range w.connections {
		socket, err := dial(addr)
		if err != nil {
			l.close()
			return nil, err
		}
		c := client{socket: socket}
		if w.tls != nil {
			c.socket = w.tls.client(socket)
		}
		l.clients = append(l.clients, c)
		l.polls = append(l.polls, unix.PollFd{Fd: int32(socket.Fd()), Events: unix.POLLIN})
	}
	return l, nil
}

// dial returns a blocking socket that Go's own poller does not watch.
func dial(addr string) (*os.File, error) {
	tcp, err := net.ResolveTCPAddr("tcp4", addr)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(fd), addr)
	if err := errors.Join(
		unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		unix.Connect(fd, &unix.SockaddrInet4{Port: tcp.Port, Addr: [4]byte(tcp.IP.To4())}),
	); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}

func (l *load) close() {
	for _, c := range l.clients {
		_ = c.socket.Close()
	}
}

// filled reports whether the workload is a fill, and complete.
func (l *load) filled() bool { return l.rounds > 0 && l.round.seq == uint64(l.rounds) }

// run keeps every connection busy for the duration and at least one pipeline, or until a fill is complete.
func (l *load) run(duration time.Duration) (measurement, error) {
	var latencies histogram
	start, firstRound, busy := time.Now(), l.round.seq, 0
	sendMore := func(i int, now time.Time) error {
		if l.filled() || l.round.seq > firstRound && now.Sub(start) >= duration {
			return nil
		}
		busy++
		return l.send(i, now)
	}
	for i := range l.clients {
		if err := sendMore(i, time.Now()); err != nil {
			return measurement{}, err
		}
	}
	for busy > 0 {
		if err := l.poll(); err != nil {
			return measurement{}, err
		}
		for i := range l.clients {
			if l.polls[i].Revents == 0 {
				continue
			}
			c := &l.clients[i]
			err := l.receive(c)
			if err == nil && c.done() {
				now := time.Now()
				latencies.add(now.Sub(c.sentAt))
				busy--
				err = sendMore(i, now)
			}
			if err != nil {
				return measurement{}, err
			}
		}
	}
	rounds := float64(l.round.seq - firstRound)
	return measurement{rounds, rounds * float64(len(l.requests)), time.Since(start), latencies}, nil
}

func (l *load) poll() error {
	const patience = 5 * time.Minute
	for {
		switch ready, err := unix.Poll(l.polls, int(patience.Milliseconds())); {
		case errors.Is(err, unix.EINTR):
		case ready == 0:
			return errors.New("the server stopped answering")
		default:
			return err
		}
	}
}

func (l *load) receive(c *client) error {
	for {
		n, err := c.socket.Read(l.buf)
		if err != nil {
			return err
		}
		// TLS reads ahead, and poll cannot see what it holds.
		if err := c.feed(l.buf[:n]); err != nil || l.tls == nil || c.done() {
			return err
		}
	}
}

func (l *load) send(i int, now time.Time) error {
	c, r, out := &l.clients[i], &l.round, l.buf[:0]
	rounds := max(1, l.pipeline/len(l.requests))
	if l.rounds > 0 {
		rounds = min(rounds, l.rounds-int(r.seq))
	}
	for range rounds {
		c.turn++
		r.key, r.turn, r.conn = l.nextKey(), c.turn, uint64(i)
		for _, request := range l.requests {
			out = request.appendTo(out, r)
		}
		r.seq++
	}
	c.owed, c.sentAt, l.buf = rounds*len(l.requests), now, out[:cap(out)]
	_, err := c.socket.Write(out)
	return err
}

func (l *load) nextKey() uint64 {
	switch keys := uint64(l.keys); {
	case l.rounds > 0:
		return l.round.seq * stride % keys
	case l.zipf:
		return l.zipfKeys.Uint64() * stride % keys
	default:
		return l.round.random.Uint64N(keys)
	}
}

// histogram counts durations in buckets about 2% wide.
type histogram [64 * bucketsPerDoubling]int

const bucketsPerDoubling = 32

func (h *histogram) add(d time.Duration) {
	h[int(math.Log2(float64(max(d, 1)))*bucketsPerDoubling)]++
}

func (h *histogram) quantile(q float64) time.Duration {
	sums := *h
	for i := 1; i < len(sums); i++ {
		sums[i] += sums[i-1]
	}
	bucket, _ := slices.BinarySearch(sums[:], int(math.Ceil(q*float64(sums[len(sums)-1]))))
	return time.Duration(math.Exp2(float64(bucket+1) / bucketsPerDoubling))
}
