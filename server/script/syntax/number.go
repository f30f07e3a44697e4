package syntax

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// Spaces are the bytes that C's isspace accepts.
const Spaces = " \t\n\v\f\r"

// ParseNumber reads a number as Lua does: in decimal or hexadecimal, never in
// octal, with any space around it and nothing after a zero byte.
func ParseNumber(s string) (float64, bool) {
	if n, ok := parseDigits(s); ok {
		return n, true
	}
	s, _, _ = strings.Cut(s, "\x00")
	s = strings.Trim(s, Spaces)
	n, size := ScanNumber(s)
	return n, size > 0 && size == len(s)
}

// parseDigits is the short way for the usual input, a whole number that a
// float64 holds exactly.
func parseDigits(s string) (float64, bool) {
	if s == "" || len(s) > 15 {
		return 0, false
	}
	var n int64
	for i := range len(s) {
		if !isDigit(s[i]) {
			return 0, false
		}
		n = n*10 + int64(s[i]-'0')
	}
	return float64(n), true
}

// ScanNumber reads the longest number at the start of s, as C's strtod does,
// and returns its length, which is 0 if there is none.
func ScanNumber(s string) (n float64, size int) {
	start, sign := 0, 1.0
	if s != "" && (s[0] == '+' || s[0] == '-') {
		start = 1
		if s[0] == '-' {
			sign = -1
		}
	}
	rest := s[start:]
	switch {
	case hasPrefixFold(rest, "infinity"):
		return math.Inf(int(sign)), start + len("infinity")
	case hasPrefixFold(rest, "inf"):
		return math.Inf(int(sign)), start + len("inf")
	case hasPrefixFold(rest, "nan"):
		return math.Copysign(math.NaN(), sign), start + len("nan")
	}
	if hasPrefixFold(rest, "0x") {
		if size, hasExponent := scanDigits(rest[2:], isHexDigit, 'p'); size > 0 {
			text := rest[:2+size]
			if !hasExponent {
				text += "p0"
			}
			return sign * parseScanned(text), start + 2 + size
		}
	}
	if size, _ = scanDigits(rest, isDigit, 'e'); size == 0 {
		return 0, 0
	}
	return sign * parseScanned(rest[:size]), start + size
}

// scanDigits measures digits with an optional point and exponent.
func scanDigits(s string, digit func(byte) bool, exponent byte) (size int, hasExponent bool) {
	size = span(s, 0, digit)
	digits := size
	if size < len(s) && s[size] == '.' {
		size = span(s, size+1, digit)
		digits = size - 1
	}
	if digits == 0 {
		return 0, false
	}
	if size == len(s) || s[size]|0x20 != exponent {
		return size, false
	}
	first := size + 1
	if first < len(s) && (s[first] == '+' || s[first] == '-') {
		first++
	}
	if end := span(s, first, isDigit); end > first {
		return end, true
	}
	return size, false
}

func parseScanned(text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return math.NaN()
	}
	return n
}

// span returns the end of the run of accepted bytes that starts at i.
func span(s string, i int, accept func(byte) bool) int {
	for i < len(s) && accept(s[i]) {
		i++
	}
	return i
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isHexDigit(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
func isLetter(c byte) bool   { return c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }
func isNameByte(c byte) bool { return isLetter(c) || isDigit(c) }
