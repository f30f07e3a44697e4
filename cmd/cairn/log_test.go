package main

import (
	"bytes"
	"log/slog"
	"regexp"
	"testing"
)

func TestLogLines(t *testing.T) {
	for toJournal, want := range map[bool]string{
		true:  `^<6>Ready\n<4>two\\nlines part=store key="a\\nb"\n$`,
		false: `^\d{4}-\S+ INFO  Ready\n\d{4}-\S+ WARN  two\\nlines part=store key="a\\nb"\n$`,
	} {
		var out bytes.Buffer
		log := slog.New(newLineHandler(&out, slog.LevelInfo, toJournal))
		log.Debug("hidden")
		log.Info("Ready")
		log.With("part", "store").Warn("two\nlines", "key", "a\nb")
		if !regexp.MustCompile(want).Match(out.Bytes()) {
			t.Errorf("logged %q, want %s", &out, want)
		}
	}
}
