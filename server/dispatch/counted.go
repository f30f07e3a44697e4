package dispatch

import "errors"

// ErrCounted matches the error of a [Sample] that only passes on the error of a
// nested command. The outer command has failed too, but there was one error.
var ErrCounted = errors.New("the error has been counted")

// Counted makes err match [ErrCounted], unless it is nil. Its text is unchanged.
func Counted(err error) error {
	if err == nil {
		return nil
	}
	return counted{err}
}

type counted struct{ error }

func (c counted) Unwrap() []error { return []error{c.error, ErrCounted} }
