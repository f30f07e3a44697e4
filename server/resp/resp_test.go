package resp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var roomy = Limits{BulkBytes: 512 << 20, BufferBytes: 1 << 30}

// frame feeds input to a framer in pieces, and returns the requests and the
// error that it ends with. Each request is read after the Fill that follows it.
func frame(input []byte, limit int, piece func() int) (got []string, err error) {
	f, source := Framer{Limits: roomy}, bytes.NewReader(input)
	for {
		requests, err := f.Next(limit)
		_, readErr := f.Fill(io.LimitReader(source, int64(piece())))
		for _, request := range requests {
			got = append(got, fmt.Sprintf("%q", request))
		}
		if err != nil || readErr != nil && len(requests) == 0 {
			return got, err
		}
	}
}

func TestAnySplitGivesTheRequestsThatWereSent(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		var input []byte
		var want []string
		for range 30 {
			var request Request
			for range random.IntN(5) {
				request = append(request, bytes.Repeat([]byte("$1\r\n*"), random.IntN(1<<random.IntN(14))))
			}
			input = fmt.Appendf(input, "*%d\r\n", len(request))
			for _, arg := range request {
				input = fmt.Appendf(input, "$%d\r\n%s\r\n", len(arg), arg)
			}
			if len(request) > 0 {
				want = append(want, fmt.Sprintf("%q", request))
			}
			if random.IntN(4) == 0 {
				input, want = append(input, "\r\nECHO 'a b'\r\n"...), append(want, `["ECHO" "a b"]`)
			}
		}
		got, err := frame(input, 1+random.IntN(8), func() int { return 1 + random.IntN(1<<(seed%18)) })
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %d requests and %v, which differ from the %d sent", seed, len(got), err, len(want))
		}
	}
}

func FuzzFramer(f *testing.F) {
	for _, input := range []string{
		"*2\r\n$3\r\nGET\r\n$1\r\nk\r\nPING\r\n", "*-1\r\n*0\r\n\n", "*1\r\n$-1\r\n", "*1\r\n+x\r\n", "*1\rx$1\rxaxx",
		"SET \"a\n", "*2147483648\r\n", "*1\r\n$536870912\r\nab", "*1\r\n\r\n", "*1\r\n$0\r\n\r\n*x\r\n",
	} {
		f.Add([]byte(input), uint8(0))
	}
	f.Fuzz(func(t *testing.T, input []byte, piece uint8) {
		input = input[:min(len(input), maxLineBytes)] // a longer line may be refused before its end arrives
		want, wantErr := frame(input, 1000, func() int { return len(input) })
		got, err := frame(input, 1, func() int { return 1 + int(piece) })
		if !errors.Is(err, wantErr) || !slices.Equal(got, want) {
			t.Errorf("in pieces: %s, %v; whole: %s, %v", got, err, want, wantErr)
		}
		if refusal := ProtocolError(""); err != nil && !errors.As(err, &refusal) {
			t.Errorf("the parser was given a request that it refuses: %v", err)
		}
	})
}

func TestBufferGrowsLinearlyWithWhatArrives(t *testing.T) {
	for name, input := range map[string]string{
		"one long string":   "*1\r\n$500000000\r\n" + strings.Repeat("x", 8<<20),
		"many short ones":   "*2000000000\r\n" + strings.Repeat("$1\r\nx\r\n", 1<<20),
		"many long ones":    "*2000000000\r\n" + strings.Repeat("$20000\r\n"+strings.Repeat("x", 20000)+"\r\n", 400),
		"a finished string": "*1\r\n$5000000\r\n" + strings.Repeat("x", 5e6) + "\r\n",
	} {
		f, source := Framer{Limits: roomy}, strings.NewReader(input)
		for allocated, last := 0, 0; source.Len() > 0; {
			_, readErr := f.Fill(io.LimitReader(source, 1000))
			if _, err := f.Next(1); err != nil || readErr != nil {
				t.Fatal(name, err, readErr)
			}
			if _, size := f.Buffered(); size != last {
				allocated, last = allocated+size, size
			}
			if arrived := len(input) - source.Len(); allocated > 8*arrived+2*readyBufferBytes {
				t.Errorf("%s: %d bytes of buffers for %d of input", name, allocated, arrived)
				break
			}
		}
	}
}

func TestLimits(t *testing.T) {
	long := strings.Repeat("1", 2*maxLineBytes)
	small, stranger := Limits{BulkBytes: 5000, BufferBytes: 2000}, Limits{BulkBytes: 1 << 20, BufferBytes: 1 << 20, Unauthenticated: true}
	for _, c := range []struct {
		limits Limits
		input  string
		want   error
	}{
		{roomy, long, ProtocolError("too big inline request")},
		{roomy, "*" + long, ProtocolError("too big mbulk count string")},
		{roomy, "*1\r\n$" + long, ProtocolError("too big bulk count string")},
		{small, "*1\r\n$5001\r\n", ProtocolError("invalid bulk length")},
		{small, "*1\r\n$5000\r\n" + long[:4500], ErrBufferLimit},
		{stranger, "*11\r\n", ProtocolError("unauthenticated multibulk length")},
		{stranger, "*10\r\n$16385\r\n", ProtocolError("unauthenticated bulk length")},
		{stranger, "*10\r\n$16384\r\n", io.EOF},
	} {
		f, source := Framer{Limits: c.limits}, strings.NewReader(c.input)
		var err error
		for err == nil {
			if _, err = f.Fill(source); err == nil {
				_, err = f.Next(1)
			}
		}
		if !errors.Is(err, c.want) {
			t.Errorf("%.20q: got %v, want %v", c.input, err, c.want)
		}
	}
}

func TestCountedWritesWhatAKnownCountWould(t *testing.T) {
	type counter func(w *Writer, header func(int), n int, elements func())
	write := func(w *Writer, outer, inner int, count counter) {
		w.OK()
		count(w, w.Map, outer, func() {
			for i := range outer {
				w.Count(i)
				count(w, w.Set, inner, func() {
					for range inner {
						w.Text("member")
					}
				})
			}
		})
		w.OK()
	}
	for _, limit := range []int{0, 10, 100, 1000, 1 << 20} {
		for size := range 24 {
			outer, inner := size/2, size%5*4
			want, got := &Writer{RESP3: size%2 == 0}, &Writer{RESP3: size%2 == 0}
			write(want, outer, inner, func(_ *Writer, header func(int), n int, elements func()) { header(n); elements() })
			var sent []byte
			got.Bound(limit, func() {
				if got.Len() > limit+32 {
					t.Errorf("the buffer reached %d bytes under a bound of %d", got.Len(), limit)
				}
				sent = append(sent, got.Bytes()...)
				got.Truncate(0)
			})
			write(got, outer, inner, func(w *Writer, header func(int), n int, elements func()) {
				w.Counted(header, func() int { elements(); return n })
			})
			if sent = append(sent, got.Bytes()...); !bytes.Equal(sent, want.Bytes()) {
				t.Fatalf("bound %d, %d by %d:\n got %q\nwant %q", limit, outer, inner, sent, want.Bytes())
			}
		}
	}
}
