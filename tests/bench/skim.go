package main

import (
	"bytes"
	"errors"
	"fmt"
)

// skimmer finds where a batch of RESP2 replies ends, without keeping them.
type skimmer struct {
	owed    int    // values still to come, nested ones included
	skip    int    // bytes left of the bulk string being passed over
	partial []byte // the start of a line that the last read cut short
}

func (s *skimmer) done() bool { return s.owed == 0 && s.skip == 0 }

// feed consumes received bytes. Every workload reads only what it wrote, so a null is a failure
// like an error reply: a server must not score by finding nothing.
func (s *skimmer) feed(data []byte) error {
	for {
		skipped := min(s.skip, len(data))
		s.skip, data = s.skip-skipped, data[skipped:]
		end := bytes.IndexByte(data, '\n')
		if end < 0 {
			s.partial = append(s.partial, data...)
			return nil
		}
		line := data[:end]
		if len(s.partial) > 0 {
			s.partial = append(s.partial, line...)
			line, s.partial = s.partial, s.partial[:0]
		}
		if err := s.line(line); err != nil {
			return err
		}
		data = data[end+1:]
	}
}

func (s *skimmer) line(line []byte) error {
	if s.owed--; s.owed < 0 || len(line) < 2 {
		return fmt.Errorf("unexpected reply %q", line)
	}
	switch kind, text := line[0], line[1:len(line)-1]; {
	case kind == '+' || kind == ':':
	case kind != '$' && kind != '*':
		return fmt.Errorf("the server replied %q", line[:len(line)-1])
	case string(text) == "-1":
		return errors.New("the server found nothing where data was written")
	case kind == '$':
		s.skip = length(text) + len("\r\n")
	default:
		s.owed += length(text)
	}
	return nil
}

func length(digits []byte) (n int) {
	for _, digit := range digits {
		n = n*10 + int(digit-'0')
	}
	return n
}
