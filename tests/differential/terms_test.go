package differential

import (
	"strconv"
	"strings"
)

// databases is how many databases the commands use.
const databases = 3

// common has the terms that every family can use.
var common = family{
	terms: map[string]string{
		"db": `<0..2>`,
		// A few members collide often, and the many fill a collection past its small form.
		"member": `m<0..5> | m<0..5> | m<0..20> | m<0..300> | <0..9> | <edgemember>`,
		"edgemember": `"" | "\x00" | "\xff" | "m1\x00" | "m1\xff" | "\x00\x00" | "\xff\xff" | -1 | 007 | ` +
			`m<0..3>-longer-than-the-sixty-four-bytes-that-a-listpack-holds-by-default`,
		"value": `v<0..99> | v<0..99> | <int> | <float> | <edgemember> | <bytes>`,
		"int":   `<-3..9> | <-3..9> | <-3..9> | <-1000..1000> | <-1000..1000> | <edgeint>`,
		"edgeint": `9223372036854775807 | -9223372036854775808 | 9223372036854775808 | 4294967296 | ` +
			`9007199254740993 | +1 | 01 | -0 | 1.0 | "" | x`,
		"float":     `<-3..9> | <-3..9> | <-9..9>.5 | <-99..99>.25 | <-9..9>e2 | <edgefloat>`,
		"edgefloat": `inf | -inf | +inf | -0 | 0 | nan | .5 | 5. | x | ""`,
		"index":     `<-3..3> | <-12..12> | <-300..300> | 0 | -1`,
		"count":     `<0..3> | <1..3> | <1..12> | <-2..300>`,
		// Deadlines are absolute and in the year 2100, or long past, so both servers agree on them.
		"seconds":      `410244480<0..9> | 410244480<0..9> | 410244480<0..9> | 410244480<0..9> | 1`,
		"milliseconds": `410244480<0..9>000 | 410244480<0..9>500 | 410244480<0..9><100..999> | 410244480<0..9>499 | 1`,
		"pattern":      `* | m* | m? | *1* | m[0-3]* | m[^1] | "*\xff" | "\x00*" | m1 | \m*`,
	},
	funcs: map[string]func(*generator) string{
		"key":    (*generator).key,
		"anykey": (*generator).anyKey,
		"bytes":  (*generator).bytes,
		"serial": func(g *generator) string { return strconv.Itoa(g.serial) },
	},
}

// key is usually one of the family's own few keys, and now and then one of another type.
func (g *generator) key() string {
	if g.IntN(16) == 0 {
		return g.anyKey()
	}
	return g.keyOf(g.family)
}

func (g *generator) anyKey() string {
	if g.IntN(20) == 0 {
		return pick(g, "", "\x00", "\xff", "\xff\xff", ":", "{a}:b:c:d")
	}
	return g.keyOf(pick(g, g.mix...))
}

// keyOf returns keys that are prefixes of one another, which an ambiguous row encoding would confuse.
func (g *generator) keyOf(f *family) string {
	return f.name + pick(g, "", "", ":1", ":1\x00", ":1\xff", "\x00m1")
}

// bytes is a binary string, now and then of a length that leaves a key's record.
func (g *generator) bytes() string {
	piece := make([]byte, g.between(1, 16))
	for i := range piece {
		piece[i] = byte(g.Uint32())
	}
	return strings.Repeat(string(piece), pick(g, 1, 1, 1, 1, 1, 1, 8, 8, 100, 3000))
}
