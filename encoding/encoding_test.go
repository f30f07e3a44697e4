package encoding

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestPatchesRebuildEveryVersion(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	noise := func(n int) []byte {
		b := make([]byte, n)
		for i := range b {
			b[i] = byte(random.IntN(256))
		}
		return b
	}
	for range 2000 {
		first := noise(random.IntN(1500))
		value, patches := first, []byte(nil)
		for range 1 + random.IntN(8) {
			next := slices.Clone(value)
			for range min(random.IntN(3), len(next)) {
				next[random.IntN(len(next))]++
			}
			at := random.IntN(len(next) + 1)
			next = slices.Replace(next, at, min(at+random.IntN(30), len(next)), noise(random.IntN(30))...)
			var ok bool
			if patches, ok = AppendPatch(patches, value, next, 100); !ok {
				t.Fatalf("a small edit of %d bytes needs a patch of more than 100", len(value))
			}
			value = next
		}
		if got, err := ApplyPatches(slices.Clone(first), patches); err != nil || !bytes.Equal(got, value) {
			t.Fatalf("patching gave %x, %v; want %x", got, err, value)
		}
	}
	if patch, ok := AppendPatch(nil, noise(500), noise(500), 100); ok || len(patch) != 0 {
		t.Fatal("unrelated values gave a short patch")
	}
}

func FuzzPatch(f *testing.F) {
	f.Add([]byte("0123456789abcdefghij"), []byte("0123456789-abcdefghij"))
	f.Fuzz(func(t *testing.T, old, next []byte) {
		_, _ = ApplyPatches(slices.Clone(old), next) // any bytes are safe to apply
		if patch, ok := AppendPatch(nil, old, next, 4096); ok && len(next) <= MaxPatchedBytes {
			if got, err := ApplyPatches(slices.Clone(old), patch); err != nil || !bytes.Equal(got, next) {
				t.Fatalf("patching gave %x, %v; want %x", got, err, next)
			}
		}
	})
}

func FuzzRecord(f *testing.F) {
	f.Add((&Record{Type: Hash, Deadline: 9, Due: 5, Lapse: 7, Filed: 4, ID: 1 << 40, Body: []byte("body")}).Append(nil))
	f.Add([]byte{byte(String)})
	f.Fuzz(func(t *testing.T, stored []byte) {
		var first, second Record
		if first.Parse(stored) != nil || first.Due == 0 && first.Lapse != 0 {
			return
		}
		if err := second.Parse(first.Append(nil)); err != nil || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v, %v", first, second, err)
		}
	})
}

func TestAPrefixRangeHoldsItsKeysAndFewOthers(t *testing.T) {
	const seed Seed = 42
	for _, name := range []string{"", "plain", "cart:1", "a:b:c:d:e", "{tag}x", ":::", "\xff:\x00}"} {
		at := seed.KeyPosition([]byte(name))
		for n := range len(name) + 1 {
			if lower, upper := seed.PrefixRange([]byte(name[:n]), MaxSegments); at < lower || at >= upper || upper > PositionEnd {
				t.Errorf("%q is at %d, outside the range [%d, %d) of %q", name, at, lower, upper, name[:n])
			}
		}
	}
	if lower, upper := seed.PrefixRange([]byte("cart:"), MaxSegments); upper-lower != PositionEnd/256 {
		t.Errorf("one segment spans %d positions, want a 256th of all", upper-lower)
	}
}
