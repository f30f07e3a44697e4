package number

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

const refused = "refused"

func FuzzParseInt(f *testing.F) {
	for _, s := range []string{
		"", "-", "0", "-0", "+1", "01", "1 ", "-12", "9223372036854775807", "9223372036854775808",
		"-9223372036854775808", "-9223372036854775809", "18446744073709551617",
	} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		want, err := strconv.ParseInt(s, 10, 64)
		canonical := err == nil && strconv.FormatInt(want, 10) == s
		if got, ok := ParseInt([]byte(s)); ok != canonical || ok && got != want {
			t.Errorf("ParseInt(%q) = %d, %v", s, got, ok)
		}
	})
}

func TestAddInt(t *testing.T) {
	for _, tc := range []struct {
		a, b int64
		fits bool
	}{
		{math.MaxInt64, 0, true}, {math.MaxInt64, 1, false}, {math.MaxInt64, math.MinInt64, true},
		{math.MinInt64, -1, false}, {math.MinInt64, math.MinInt64, false}, {0, math.MinInt64, true},
	} {
		if _, fits := AddInt(tc.a, tc.b); fits != tc.fits {
			t.Errorf("AddInt(%d, %d) fits: %v", tc.a, tc.b, fits)
		}
	}
}

func TestFloatsReadAndPrintAsInRedis(t *testing.T) {
	for text, want := range map[string]string{
		"": refused, "1 2": refused, "1_0": refused, "nan": refused, "1e": refused, ".": refused,
		"1e400": refused, "1e-400": refused, "infi": refused, "0x": refused,
		"+1": "1", ".5": "0.5", "5.": "5", "-0": "-0", "0x10": "16", "0x.8p1": "1",
		"Infinity": "inf", "-INF": "-inf", "0e999999999999": "0", "4e-324": "5e-324",
		"0.00001": "0.00001", "1e-7": "1e-7", "1e21": "1e+21", "123456.7890123": "1.234567890123e+5",
		"4611686018427387904": "4611686018427387904", "1e23": "99999999999999990000000",
	} {
		got := refused
		if f, ok := ParseFloat([]byte(text)); ok {
			got = string(AppendFloat(nil, f))
		}
		if got != want {
			t.Errorf("%q became %s, want %s", text, got, want)
		}
	}
}

func TestPrintedFloatsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		f := math.Float64frombits(random.Uint64() >> random.IntN(2) &^ (1<<random.IntN(53) - 1))
		text := AppendFloat(nil, f)
		if got, _ := ParseFloat(text); got != f && !math.IsNaN(f) {
			t.Fatalf("%v was printed as %s", f, text)
		}
	}
}

func TestFloatsDoNotAllocate(t *testing.T) {
	text, buf := []byte("-1234.5678e-3"), make([]byte, 0, 32)
	if n := testing.AllocsPerRun(10, func() { f, _ := ParseFloat(text); AppendFloat(buf, f) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestExtendedSums(t *testing.T) {
	const infinite = "infinite"
	for _, tc := range [][3]string{
		{"0.1", "0.2", "0.3"},
		{"5.0e3", "0.1", "5000.10000000000000009"},
		{"1e30", "2.3", "1000000000000000000024696061952"},
		{"0x1.8p1", "-3", "0"},
		{"0", "-1e-30", "0"},
		{"100", "1e-4950", "100"},
		{"0", "1e-4951", refused},
		{"0", "1e4933", refused},
		{"0", "1e99999999999999999999", refused},
		{"0", strings.Repeat("0", MaxExtendedLen+1), refused},
		{"1e4932", "1e4932", infinite},
		{"inf", "-inf", infinite},
	} {
		x, _ := ParseExtended([]byte(tc[0]))
		y, ok := ParseExtended([]byte(tc[1]))
		got := infinite
		if sum, finite := x.Add(y); !ok {
			got = refused
		} else if finite {
			got = string(AppendExtended(nil, sum))
		}
		if got != tc[2] {
			t.Errorf("%s + %.30s = %s, want %s", tc[0], tc[1], got, tc[2])
		}
	}
}

func FuzzParseFloat(f *testing.F) {
	for _, s := range []string{"1.5e3", "-0x.Ap-2", "inf", "1e-320"} {
		f.Add([]byte(s))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		x, extendedOK := ParseExtended(text)
		double, ok := ParseFloat(text)
		if !ok || len(text) > MaxExtendedLen {
			return
		}
		// Rounding twice may land on the neighbouring double.
		if narrowed, _ := x.f.Float64(); !extendedOK || math.Nextafter(narrowed, double) != double {
			t.Errorf("%q is %v as a double but %v, %v in extended precision", text, double, narrowed, extendedOK)
		}
	})
}
