package str

import (
	"bytes"
	"errors"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/zeebo/xxh3"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/enginetest"
)

func open(txn *engine.Txn, name string) String {
	s, err := Open(txn.Key(0, []byte(name)))
	if err != nil {
		panic(err)
	}
	return s
}

type source struct{ *rand.Rand }

func newSource(seed uint64) source { return source{rand.New(rand.NewPCG(seed, 0))} }

// size is often at or beside a boundary between forms or chunks.
func (r source) size() int {
	unit := []int{1, 1, 100, pageBytes, pageBytes, blockBytes}[r.IntN(6)]
	return max(unit*r.IntN(4)+r.IntN(3)-1, 0)
}

// bytes has long runs of zeros and of ones among its noise.
func (r source) bytes(n int) (data []byte) {
	for len(data) < n {
		data = append(data, bytes.Repeat([]byte{[]byte{0, 0xff, byte(r.Uint32())}[r.IntN(3)]}, r.size()+1)...)
	}
	return data[:n]
}

func padded(data []byte, length int) []byte {
	return append(data, make([]byte, max(length-len(data), 0))...)
}

func bitOf(data []byte, position int) bool {
	return position/8 < len(data) && data[position/8]<<(position%8) >= 0x80
}

// edit makes one random change to both s and its model.
func (r source) edit(t *testing.T, s String, model []byte) []byte {
	data, offset := r.bytes(r.size()), r.size()+r.size()
	switch r.IntN(12) {
	case 0:
		s.Replace(data)
		return data
	case 1:
		builder := NewBuilder(s.value.Txn())
		for piece := range slices.Chunk(data, r.size()+1) {
			builder.add(piece)
		}
		s.Key().Set(builder.Finish())
		return data
	case 2, 3:
		position, on := 8*offset+r.IntN(8), r.IntN(2) == 0
		was, changed := s.SetBit(int64(position), on)
		if was != bitOf(model, position) || changed != (was != on || offset >= len(model)) {
			t.Fatalf("SetBit(%d, %v) = %v, %v", position, on, was, changed)
		}
		if model = padded(model, offset+1); was != on {
			model[offset] ^= 0x80 >> (position % 8)
		}
		return model
	case 4, 5:
		offset = len(model)
	}
	if err := s.WriteAt(data, int64(offset)); err != nil {
		t.Fatal(err)
	}
	model = padded(model, offset+len(data))
	copy(model[offset:], data)
	return model
}

func (r source) compare(t *testing.T, s String, model []byte) {
	if !s.Equal(model) || !bytes.Equal(s.Bytes(), model) || s.Digest() != xxh3.Hash(model) {
		t.Fatalf("the string of %d bytes differs from its model of %d", s.Len(), len(model))
	}
	if err := s.check(); err != nil {
		t.Fatal(err)
	}
	start := min(r.size()+r.size(), len(model))
	end := min(start+r.size(), len(model))
	var got []byte
	for piece := range s.Pieces(int64(start), int64(end)) {
		got = append(got, piece...)
	}
	if !bytes.Equal(got, model[start:end]) {
		t.Fatalf("bytes %d to %d differ", start, end)
	}
	start, end = 8*start+r.IntN(8), 8*end-r.IntN(8)
	count, first := int64(0), [2]int64{-1, -1}
	for position := end - 1; position >= start; position-- {
		bit := int64(model[position/8] >> (7 - position%8) & 1)
		count, first[bit] = count+bit, int64(position)
	}
	from, to := int64(start), int64(end)
	if found := [2]int64{s.FindBit(false, from, to), s.FindBit(true, from, to)}; found != first || s.CountBits(from, to) != count {
		t.Fatalf("bits %d to %d: count %d, first %v; want %d, %v", from, to, s.CountBits(from, to), found, count, first)
	}
}

func TestEditsMatchAByteSlice(t *testing.T) {
	store, r := enginetest.Open(t), newSource(1)
	var model []byte
	for round := range 600 {
		store.Do(func(txn *engine.Txn) {
			for range 1 + r.IntN(4) {
				model = r.edit(t, open(txn, "k"), model)
				r.compare(t, open(txn, "k"), model)
			}
		})
		if round%200 == 0 {
			store.Reopen()
		}
	}
}

func TestEditsCostWhatTheyTouch(t *testing.T) {
	store := enginetest.Open(t)
	written := func(edit func(String)) (held int64) {
		store.Do(func(txn *engine.Txn) {
			edit(open(txn, "k"))
			held = txn.HeldBytes()
		})
		return held
	}
	written(func(s String) { s.Replace(bytes.Repeat([]byte{1}, 2<<20)) })
	if n := written(func(s String) { s.SetBit(8<<20, true) }); n > 2*blockBytes {
		t.Errorf("the first edit of a block wrote %d bytes", n)
	}
	for _, position := range []int64{8<<20 + 50_000, 1<<32 - 1} {
		if n := written(func(s String) { s.SetBit(position, true) }); n > 2*pageBytes {
			t.Errorf("setting bit %d wrote %d bytes", position, n)
		}
	}
	written(func(s String) {
		if err := s.WriteAt([]byte("x"), s.Len()); !errors.Is(err, ErrTooLong) {
			t.Errorf("writing past the limit: %v", err)
		}
	})
}

func TestShortStringsDoNotAllocate(t *testing.T) {
	enginetest.Open(t).Do(func(txn *engine.Txn) {
		s, value := open(txn, "k"), []byte("value")
		allocations := testing.AllocsPerRun(100, func() {
			Set(s.Key(), value)
			s.SetBit(3, !s.Bit(3))
			s.SetInt(12)
		})
		if allocations > 0 {
			t.Errorf("%v allocations", allocations)
		}
	})
}

func TestAuditFindsMisplacedChunks(t *testing.T) {
	enginetest.Open(t).Do(func(txn *engine.Txn) {
		for _, offset := range []int64{1, pageBytes, blockBytes + 1, 2 * blockBytes} {
			s := Of(txn.NewValue(encoding.String))
			s.Replace(bytes.Repeat([]byte{1}, blockBytes+10))
			if s.value.PutRow(formatOffset(offset), []byte("x")); s.check() == nil {
				t.Errorf("a chunk at %d passed", offset)
			}
		}
	})
}

func TestCombine(t *testing.T) {
	// Each rule sees the first source's bit, and how many of the n sources have theirs set.
	rules := map[BitOp]func(first bool, set, n int) bool{
		And:   func(_ bool, set, n int) bool { return set == n },
		Or:    func(_ bool, set, _ int) bool { return set > 0 },
		Xor:   func(_ bool, set, _ int) bool { return set%2 == 1 },
		One:   func(_ bool, set, _ int) bool { return set == 1 },
		Not:   func(first bool, _, _ int) bool { return !first },
		Diff:  func(first bool, set, _ int) bool { return first && set == 1 },
		Diff1: func(first bool, set, _ int) bool { return !first && set > 0 },
		AndOr: func(first bool, set, _ int) bool { return first && set > 1 },
	}
	store, r := enginetest.Open(t), newSource(2)
	for round := range 64 {
		store.Do(func(txn *engine.Txn) {
			op, models, length := BitOp(round%len(rules)), make([][]byte, 1+r.IntN(4)), 0
			var sources []String
			for i := range models {
				models[i] = r.bytes(r.size() + 20)
				sources, length = append(sources, open(txn, strconv.Itoa(i))), max(length, len(models[i]))
				sources[i].Replace(models[i])
			}
			want := make([]byte, length)
			for position := range 8 * length {
				set := 0
				for _, model := range models {
					if bitOf(model, position) {
						set++
					}
				}
				if rules[op](bitOf(models[0], position), set, len(models)) {
					want[position/8] |= 0x80 >> (position % 8)
				}
			}
			if !Of(Combine(txn, op, sources)).Equal(want) {
				t.Fatalf("operation %d on %d sources is wrong", op, len(sources))
			}
		})
	}
}

func TestFieldsMatchExactArithmetic(t *testing.T) {
	r, one := newSource(3), big.NewInt(1)
	enginetest.Open(t).Do(func(txn *engine.Txn) {
		s := open(txn, "k")
		s.Replace(r.bytes(3 * pageBytes))
		for range 5000 {
			f := Field{Position: 8*pageBytes - 80 + r.Int64N(100), Width: 1 + r.IntN(64)}
			f.Signed = f.Width == 64 || r.IntN(2) == 0
			old, increment := s.Field(f), int64(r.Uint64())>>r.IntN(64)

			size, least := new(big.Int).Lsh(one, uint(f.Width)), new(big.Int)
			if f.Signed {
				least.Neg(size).Rsh(least, 1)
			}
			sum := new(big.Int).Add(big.NewInt(old), big.NewInt(increment))
			above := new(big.Int).Sub(sum, least)
			wrapped := new(big.Int).Add(new(big.Int).Mod(above, size), least).Int64()
			fits, saturated := above.Sign() >= 0 && above.Cmp(size) < 0, wrapped
			if above.Sign() < 0 {
				saturated = least.Int64()
			} else if !fits {
				saturated = size.Add(size, least).Sub(size, one).Int64()
			}
			gotWrapped, _ := f.Add(old, increment, Wrap)
			gotSaturated, _ := f.Add(old, increment, Saturate)
			if _, ok := f.Add(old, increment, Fail); ok != fits || gotWrapped != wrapped || gotSaturated != saturated {
				t.Fatalf("%+v: %d + %d wraps to %d, saturates to %d, fits: %v", f, old, increment, gotWrapped, gotSaturated, ok)
			}

			before := s.Bytes()
			if s.SetField(f, wrapped); s.Field(f) != wrapped {
				t.Fatalf("%+v: wrote %d, read %d", f, wrapped, s.Field(f))
			}
			if s.SetField(f, old); !s.Equal(before) {
				t.Fatalf("%+v: writing changed other bits", f)
			}
		}
	})
}

func TestSubsequenceMatchesTheTextbookTable(t *testing.T) {
	r := newSource(4)
	word := func() (w []byte) {
		for range 1 + r.IntN(200) {
			w = append(w, byte('a'+r.IntN(4)))
		}
		return w
	}
	for range 100 {
		a, b := word(), word()
		lengths := make([]int, len(b)+1)
		for _, c := range a {
			above := slices.Clone(lengths)
			for j := range b {
				if lengths[j+1] = max(above[j+1], lengths[j]); c == b[j] {
					lengths[j+1] = above[j] + 1
				}
			}
		}
		found, i, j := traceBack(a, b), len(a), len(b)
		for _, m := range found.Matches {
			if m.A+m.Len > i || m.B+m.Len > j || !bytes.Equal(a[m.A:][:m.Len], b[m.B:][:m.Len]) {
				t.Fatalf("%+v is no match of %s and %s", m, a, b)
			}
			i, j = m.A, m.B
		}
		if len(found.Text) != lengths[len(b)] {
			t.Fatalf("%s and %s: length %d, want %d", a, b, len(found.Text), lengths[len(b)])
		}
	}
}
