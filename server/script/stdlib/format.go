package stdlib

import (
	"math"
	"strconv"
	"strings"

	"cairn/server/script/vm"
)

// A directive is one conversion of C's printf.
type directive struct {
	flags     string
	width     int
	precision int // -1 if not given
	verb      byte
}

const formatFlags = "-+ #0"

func stringFormat(f vm.Frame) int {
	format, count := f.String(1), f.Count()
	out := f.NewBuffer()
	for arg := 2; ; {
		text, rest, found := strings.Cut(format, "%")
		out.WriteString(text)
		if !found {
			return f.Return(out.Seal())
		}
		if format, found = strings.CutPrefix(rest, "%"); found {
			out.Write('%')
			continue
		}
		if arg > count {
			f.ArgError(arg, "no value")
		}
		var d directive
		d, format = parseDirective(f, rest)
		d.write(f, out, arg)
		arg++
	}
}

func parseDirective(f vm.Frame, format string) (d directive, rest string) {
	rest = strings.TrimLeft(format, formatFlags)
	d = directive{flags: format[:len(format)-len(rest)], precision: -1}
	if len(d.flags) > len(formatFlags) {
		f.Errorf("invalid format (repeated flags)")
	}
	number := func() int {
		digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
		if rest = rest[len(digits):]; len(digits) > 2 {
			f.Errorf("invalid format (width or precision too long)")
		}
		if digits == "" {
			return 0
		}
		n, _ := strconv.Atoi(digits)
		return n
	}
	if d.width = number(); strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		d.precision = number()
	}
	if rest == "" {
		f.Errorf("invalid option '%%' to 'format'")
	}
	d.verb = rest[0]
	return d, rest[1:]
}

func (d directive) has(flag byte) bool { return strings.IndexByte(d.flags, flag) >= 0 }

func (d directive) write(f vm.Frame, out *vm.Buffer, arg int) {
	var text string
	switch d.verb {
	case 'd', 'i':
		n := vm.Truncate(f.Number(arg))
		text = d.integer(d.sign(n < 0), uint64(max(n, -n)), 10)
	case 'u':
		text = d.integer("", unsigned(f.Number(arg)), 10)
	case 'o':
		text = d.integer("", unsigned(f.Number(arg)), 8)
	case 'x', 'X':
		n, prefix := unsigned(f.Number(arg)), ""
		if d.has('#') && n != 0 {
			prefix = "0x"
		}
		text = d.integer(prefix, n, 16)
	case 'e', 'E', 'f', 'g', 'G':
		text = d.float(f.Number(arg))
	case 'c':
		text = untilZero(d.pad("", string([]byte{byte(f.Int(arg))}), false))
	case 's':
		text = d.string(f.String(arg))
	case 'q':
		writeQuoted(out, f.String(arg))
	default:
		f.Errorf("invalid option '%%%s' to 'format'", []byte{d.verb})
	}
	if d.verb < 'a' {
		text = strings.ToUpper(text)
	}
	out.WriteString(text)
}

// unsigned converts n as C does on x86-64.
func unsigned(n float64) uint64 {
	if n >= 1<<63 {
		return uint64(vm.Truncate(n-(1<<63))) ^ 1<<63
	}
	return uint64(vm.Truncate(n))
}

// untilZero returns as much of s as C would see.
func untilZero(s string) string {
	s, _, _ = strings.Cut(s, "\x00")
	return s
}

func (d directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.has('+'):
		return "+"
	case d.has(' '):
		return " "
	}
	return ""
}

// pad joins prefix and body, filled to the width.
func (d directive) pad(prefix, body string, mayUseZeros bool) string {
	switch missing := max(d.width-len(prefix)-len(body), 0); {
	case d.has('-'):
		return prefix + body + strings.Repeat(" ", missing)
	case d.has('0') && mayUseZeros:
		return prefix + strings.Repeat("0", missing) + body
	default:
		return strings.Repeat(" ", missing) + prefix + body
	}
}

func (d directive) string(s string) string {
	if d.precision < 0 && len(s) >= 100 { // Lua copies these itself, zeros and all.
		return s
	}
	if d.precision >= 0 {
		s = s[:min(len(s), d.precision)]
	}
	return d.pad("", untilZero(s), false)
}

func (d directive) integer(prefix string, n uint64, base int) string {
	digits := strconv.FormatUint(n, base)
	if n == 0 && d.precision == 0 {
		digits = ""
	}
	digits = strings.Repeat("0", max(d.precision-len(digits), 0)) + digits
	if base == 8 && d.has('#') && !strings.HasPrefix(digits, "0") {
		digits = "0" + digits
	}
	return d.pad(prefix, digits, d.precision < 0)
}

func (d directive) float(n float64) string {
	sign := d.sign(math.Signbit(n))
	if n = math.Abs(n); !vm.IsFinite(n) {
		return d.pad(sign, vm.NonFinite(n), false)
	}
	verb, precision := d.verb|0x20, d.precision
	if precision < 0 {
		precision = 6
	}
	trim := verb == 'g' && !d.has('#')
	if verb == 'g' {
		verb, precision = 'e', max(precision, 1)-1
		_, power, _ := strings.Cut(strconv.FormatFloat(n, 'e', precision, 64), "e")
		if exponent, _ := strconv.Atoi(power); -4 <= exponent && exponent <= precision {
			verb, precision = 'f', precision-exponent
		}
	}
	digits, power, hasPower := strings.Cut(strconv.FormatFloat(n, verb, precision, 64), "e")
	if precision > 0 && trim {
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	} else if precision == 0 && d.has('#') {
		digits += "."
	}
	if hasPower {
		digits += "e" + power
	}
	return d.pad(sign, digits, true)
}

func writeQuoted(out *vm.Buffer, s string) {
	out.Write('"')
	for i := range len(s) {
		switch c := s[i]; c {
		case '"', '\\', '\n':
			out.Write('\\', c)
		case '\r':
			out.WriteString(`\r`)
		case 0:
			out.WriteString(`\000`)
		default:
			out.Write(c)
		}
	}
	out.Write('"')
}
