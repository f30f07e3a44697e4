package hll

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"testing"
)

func TestBytesAreThoseOfRedis(t *testing.T) {
	s := NewSparse()
	for _, element := range []string{"a", "b", "c"} {
		if changed, err := s.Raise(Observe([]byte(element)), 3000); !changed || err != nil {
			t.Fatalf("adding %s: %v, %v", element, changed, err)
		}
	}
	if want := "`\xf3\x80P\xb1\x84K\xfb\x80BZ"; string(s[HeaderSize:]) != want {
		t.Errorf("got %s", s.Describe())
	}
}

func TestEncodingsAgreeAndEstimateWell(t *testing.T) {
	var want Registers
	sparse, dense := NewSparse(), NewDense(Header{}, &want)
	for n, nextCheck := 1, 1; n <= 1<<18; n++ {
		o := Observe(strconv.AppendInt([]byte("element"), int64(n), 10))
		raises := o.Rank > want[o.Register]
		want[o.Register] = max(want[o.Register], o.Rank)
		if start, end := o.DenseSpan(); o.Raise(dense[start:end]) != raises {
			t.Fatalf("element %d: dense change is not %v", n, raises)
		}
		keepSparse := n <= 1<<12
		if keepSparse {
			if changed, err := sparse.Raise(o, MaxSize); changed != raises || err != nil {
				t.Fatalf("element %d: sparse change is %v, %v", n, changed, err)
			}
		}
		if n < nextCheck {
			continue
		}
		nextCheck *= 2
		var fromDense, fromSparse Registers
		dense.MergeInto(&fromDense)
		if fromDense != want || !bytes.Equal(dense, NewDense(Header{}, &want)) {
			t.Fatalf("after %d elements the dense registers are wrong", n)
		}
		if err := sparse.MergeInto(&fromSparse); err != nil || keepSparse && fromSparse != want {
			t.Fatalf("after %d elements the sparse registers are wrong (%v)", n, err)
		}
		if count := want.Count(); math.Abs(float64(count)/float64(n)-1) > 0.03 {
			t.Errorf("%d elements were counted as %d", n, count)
		}
	}
}

func withRuns(runs []byte) Sparse { return append(NewSparse()[:HeaderSize], runs...) }

func TestCorruptRunsAreDetected(t *testing.T) {
	for _, runs := range []string{"", "\x7f\xfe", "\x7f\xff\x00", "\x7f\xff\x80", "\x7f\xff\x40", "\x7f\xfe\x83"} {
		if err := withRuns([]byte(runs)).MergeInto(new(Registers)); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%q: %v", runs, err)
		}
	}
}

func FuzzSparse(f *testing.F) {
	f.Add([]byte("\x7f\xff"), uint16(7), uint8(3))
	f.Add([]byte("\x81\x00\x80\x7f\xfb"), uint16(2), uint8(0))
	f.Fuzz(func(t *testing.T, runs []byte, register uint16, rank uint8) {
		s := withRuns(runs)
		o := Observation{int(register % registerCount), rank%maxSparseRank + 1}
		var want, got Registers
		corrupt := s.MergeInto(&want) != nil
		_, err := s.Raise(o, math.MaxInt)
		if s.Describe(); corrupt {
			return
		}
		want[o.Register] = max(want[o.Register], o.Rank)
		if err = errors.Join(err, s.MergeInto(&got)); err != nil || got != want {
			t.Errorf("raising %v gave %s, %v", o, s.Describe(), err)
		}
	})
}
