package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/journal"

	"cairn/config"
)

// newLogger returns a logger that follows loglevel and logfile.
func newLogger(live *config.Live) (*slog.Logger, error) {
	cfg := live.Load()
	if cfg.LogFile == "" {
		toJournal, _ := journal.StdoutIsJournalStream() // if in doubt, lines keep their time
		return slog.New(newLineHandler(os.Stdout, liveLevel{live}, toJournal)), nil
	}
	// A log inside the data directory is opened before the store creates that.
	if filepath.Dir(cfg.LogFile) == cfg.Dir {
		if err := os.MkdirAll(cfg.Dir, 0o700); err != nil {
			return nil, fmt.Errorf("dir: %w", err)
		}
	}
	file := logFile(cfg.LogFile)
	if _, err := file.Write(nil); err != nil {
		return nil, fmt.Errorf("logfile: %w", err)
	}
	return slog.New(newLineHandler(file, liveLevel{live}, false)), nil
}

type liveLevel struct{ live *config.Live }

func (l liveLevel) Level() slog.Level { return l.live.Load().LogLevel }

// logFile is opened anew for each line, so rotating it needs no signal.
type logFile string

func (path logFile) Write(line []byte) (int, error) {
	f, err := os.OpenFile(string(path), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := f.Write(line)
	return n, errors.Join(err, f.Close())
}

// lineHandler puts the message first, for people to read, and leaves the
// attributes and their quoting to slog's text handler:
//
//	2026-01-02T15:04:05.000Z INFO  Listening address=127.0.0.1:6379
//	<6>Listening address=127.0.0.1:6379
//
// The second form is for the journal, which keeps the time itself and reads
// the priority from the prefix.
type lineHandler struct {
	slog.Handler // writes the attributes to line
	*lineWriter
}

type lineWriter struct {
	out       io.Writer
	toJournal bool

	mu   sync.Mutex
	line bytes.Buffer
}

func newLineHandler(out io.Writer, level slog.Leveler, toJournal bool) slog.Handler {
	w := &lineWriter{out: out, toJournal: toJournal}
	dropBuiltIns := func(groups []string, a slog.Attr) slog.Attr {
		if _, isLevel := a.Value.Any().(slog.Level); len(groups) == 0 && (isLevel || a.Key == slog.MessageKey) {
			return slog.Attr{}
		}
		return a
	}
	return lineHandler{slog.NewTextHandler(&w.line, &slog.HandlerOptions{Level: level, ReplaceAttr: dropBuiltIns}), w}
}

var oneLine = strings.NewReplacer("\n", `\n`, "\r", `\r`)

func (h lineHandler) Handle(ctx context.Context, r slog.Record) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.line.Reset()
	if h.toJournal {
		fmt.Fprintf(&h.line, "<%d>", priority(r.Level))
	} else {
		fmt.Fprintf(&h.line, "%s %-5s ", r.Time.Format("2006-01-02T15:04:05.000Z07:00"), r.Level)
	}
	h.line.WriteString(oneLine.Replace(r.Message) + " ")
	r.Time = time.Time{} // the text handler leaves out a zero time
	if err := h.Handler.Handle(ctx, r); err != nil {
		return err
	}
	_, err := h.out.Write(append(bytes.TrimRight(h.line.Bytes(), " \n"), '\n'))
	return err
}

func (h lineHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return lineHandler{h.Handler.WithAttrs(attrs), h.lineWriter}
}

func (h lineHandler) WithGroup(name string) slog.Handler {
	return lineHandler{h.Handler.WithGroup(name), h.lineWriter}
}

func priority(level slog.Level) journal.Priority {
	switch {
	case level >= slog.LevelError:
		return journal.PriErr
	case level >= slog.LevelWarn:
		return journal.PriWarning
	case level >= slog.LevelInfo:
		return journal.PriInfo
	}
	return journal.PriDebug
}
