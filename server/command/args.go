package command

import (
	"math"

	"cairn/encoding/number"
	"cairn/engine"
)

// maxWordBytes is more than the length of any option's name.
const maxWordBytes = 24

// Options is a cursor over a command's optional arguments:
//
//	for o := c.Options(2); o.More(); {
//		switch string(o.Word()) {
//		case "count":
//			count, err = o.Int()
//		...
type Options struct {
	call *Call
	// At is the index of the next argument.
	At int
}

// Options returns a cursor at the given argument.
func (c *Call) Options(from int) Options { return Options{c, from} }

// More reports whether any argument is left.
func (o *Options) More() bool { return o.Left() > 0 }

// Left returns the number of arguments left.
func (o *Options) Left() int { return len(o.call.Args) - o.At }

// Rest returns the arguments left, without moving.
func (o *Options) Rest() [][]byte { return o.call.Args[o.At:] }

// Word takes the next argument, which must exist, as [Call.Word] gives it.
func (o *Options) Word() []byte {
	o.At++
	return o.call.Word(o.At - 1)
}

// Eat takes the next argument if it is word, which is in lower case.
func (o *Options) Eat(word string) bool {
	if !o.More() || !Is(o.call.Args[o.At], word) {
		return false
	}
	o.At++
	return true
}

// Next takes the next argument. A missing one is a syntax error.
func (o *Options) Next() ([]byte, error) {
	if !o.More() {
		return nil, ErrSyntax
	}
	o.At++
	return o.call.Args[o.At-1], nil
}

// Int takes the next argument as an integer.
func (o *Options) Int() (int64, error) {
	arg, err := o.Next()
	if err != nil {
		return 0, err
	}
	return Int(arg)
}

// Word returns an argument in lower case, for a switch on string(word), which
// does not allocate. It is valid until the next Word, and empty if the argument
// is too long to be an option.
func (c *Call) Word(index int) []byte {
	if len(c.Args[index]) > maxWordBytes {
		return nil
	}
	return appendLower(c.word[:0], c.Args[index])
}

func appendLower(dst, word []byte) []byte {
	for _, b := range word {
		dst = append(dst, lower(b))
	}
	return dst
}

func lower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}

// Is reports whether arg is word, which is in lower case, in any letter case.
func Is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, b := range arg {
		if lower(b) != word[i] {
			return false
		}
	}
	return true
}

// Int parses an integer argument.
func Int(arg []byte) (int64, error) {
	n, ok := number.ParseInt(arg)
	if !ok {
		return 0, ErrNotInteger
	}
	return n, nil
}

// IntBetween parses an integer argument that must lie in [least, most].
func IntBetween(arg []byte, least, most int64) (int64, error) {
	n, err := Int(arg)
	if err == nil && (n < least || n > most) {
		return 0, Errorf("value is out of range, value must between %d and %d", least, most)
	}
	return n, err
}

// IntAtLeast parses an integer argument for which a command has one error of
// its own, whether it is malformed or too small.
func IntAtLeast(arg []byte, least int64, otherwise error) (int64, error) {
	if n, ok := number.ParseInt(arg); ok && n >= least {
		return n, nil
	}
	return 0, otherwise
}

// Float parses a floating-point argument.
func Float(arg []byte) (float64, error) {
	f, ok := number.ParseFloat(arg)
	if !ok {
		return 0, ErrNotFloat
	}
	return f, nil
}

const (
	errTimeoutNegative Error = "ERR timeout is negative"
	errTimeoutRange    Error = "ERR timeout is out of range"
)

// SecondsTimeout parses a timeout in fractional seconds into a [Wait.Deadline].
func SecondsTimeout(arg []byte, now engine.Millis) (engine.Millis, error) {
	seconds, ok := number.ParseFloat(arg)
	millis := math.Ceil(seconds * 1000)
	switch {
	case !ok:
		return 0, Error("ERR timeout is not a float or out of range")
	case millis >= math.MaxInt64:
		return 0, errTimeoutRange
	}
	return timeoutDeadline(int64(max(millis, -1)), now)
}

// MillisTimeout parses a timeout in milliseconds into a [Wait.Deadline].
func MillisTimeout(arg []byte, now engine.Millis) (engine.Millis, error) {
	millis, ok := number.ParseInt(arg)
	if !ok {
		return 0, Error("ERR timeout is not an integer or out of range")
	}
	return timeoutDeadline(millis, now)
}

func timeoutDeadline(millis int64, now engine.Millis) (engine.Millis, error) {
	switch {
	case millis < 0:
		return 0, errTimeoutNegative
	case millis == 0:
		return 0, nil
	case millis > math.MaxInt64-now:
		return 0, errTimeoutRange
	}
	return now + millis, nil
}
