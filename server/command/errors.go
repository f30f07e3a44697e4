package command

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"cairn/engine"
)

// Error is an error reply, whole: it starts with its code.
type Error string

func (e Error) Error() string { return string(e) }

// Errors that many commands share.
const (
	ErrSyntax      Error = "ERR syntax error"
	ErrNotInteger  Error = "ERR value is not an integer or out of range"
	ErrNotFloat    Error = "ERR value is not a valid float"
	ErrNotPositive Error = "ERR value is out of range, must be positive"
	ErrNoSuchKey   Error = "ERR no such key"
	ErrWrongType   Error = "WRONGTYPE Operation against a key holding the wrong kind of value"
)

// Errorf returns an error reply with the code ERR.
func Errorf(format string, args ...any) error { return Error("ERR " + fmt.Sprintf(format, args...)) }

// ErrorText returns the reply for an error. One that is not an [Error], as type
// logic returns them, gets the code ERR.
func ErrorText(err error) string {
	var reply Error
	switch {
	case errors.As(err, &reply):
		return string(reply)
	case errors.Is(err, engine.ErrWrongType):
		return string(ErrWrongType)
	case errors.Is(err, engine.ErrDiskFull), errors.Is(err, engine.ErrNoSpace):
		return "OOM " + err.Error()
	}
	return "ERR " + err.Error()
}

// ArityError is the reply to a wrong number of arguments.
func (s *Spec) ArityError() error {
	return Errorf("wrong number of arguments for '%s' command", s.Name)
}

// SubcommandError is the reply to a subcommand whose arguments make no sense.
func (c *Call) SubcommandError() error {
	return Errorf("unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.",
		Excerpt(c.Args[1]), strings.ToUpper(string(c.Args[0])))
}

const maxQuotedBytes = 128

// Excerpt returns as much of an argument as an error quotes.
func Excerpt(arg []byte) []byte {
	arg, _, _ = bytes.Cut(arg[:min(len(arg), maxQuotedBytes)], []byte{0})
	return arg
}
