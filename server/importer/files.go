package importer

import (
	"bufio"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cairn/encoding/aof"
	"cairn/encoding/rdb"
	"cairn/engine/transfer"
	"cairn/server/replay"
	"cairn/server/script"
)

const manifestSuffix = ".manifest"

// listFiles returns the files that path stands for, in the order of reading.
func listFiles(path string) ([]string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		entries, err := os.ReadDir(path)
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
			return !strings.HasSuffix(e.Name(), manifestSuffix) || strings.HasPrefix(e.Name(), "temp-")
		})
		if len(entries) != 1 {
			return nil, errors.Join(fmt.Errorf("%s holds %d manifests; name the file to import", path, len(entries)), err)
		}
		return listFiles(filepath.Join(path, entries[0].Name()))
	case strings.HasSuffix(path, manifestSuffix):
		return readManifest(path)
	case info.Mode().IsRegular() && info.Size() == 0:
		return nil, fmt.Errorf("%s is empty", path)
	}
	return []string{path}, nil
}

func readManifest(path string) ([]string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	files, err := aof.ParseManifest(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, name := range files {
		files[i] = filepath.Join(filepath.Dir(path), name)
	}
	return files, nil
}

// meter reads one file after another, and reports the progress through them all.
type meter struct {
	ctx         context.Context
	file        *os.File
	done, total int64
	report      func(done, total int64)
}

func (m *meter) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.file.Read(p)
	if m.done += int64(n); m.report != nil {
		m.report(m.done, m.total)
	}
	return n, err
}

func (im Import) readFiles(ctx context.Context, target Target, files []string) (err error) {
	m := &meter{ctx: ctx, report: im.Progress}
	for _, path := range files {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		m.total += info.Size()
	}
	for i, path := range files {
		if m.file, err = os.Open(path); err != nil {
			return err
		}
		err := im.readFile(ctx, target, bufio.NewReaderSize(m, 256<<10), i == 0)
		if err := errors.Join(err, m.file.Close()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// readFile reads a snapshot, which only the first file may begin with, and then commands.
func (im Import) readFile(ctx context.Context, target Target, in *bufio.Reader, first bool) error {
	if !first || !rdb.HasHeader(in) {
		if start, _ := in.Peek(1); len(start) == 1 && start[0] != '*' && start[0] != '#' {
			return errors.New("it is neither an RDB file nor an append-only file")
		}
		return im.replay(target, in, 0)
	}
	file, err := rdb.NewReader(in)
	if err != nil {
		return err
	}
	load := transfer.Load{Store: target.Store, Also: script.ReplaceLibraries, Skip: im.Skip}
	if err := load.From(ctx, file); err != nil || endsInMark(in) {
		return err
	}
	return im.replay(target, in, file.Offset())
}

// endsInMark reports whether all that is left is the mark that ends a diskless
// transfer, which redis-cli --rdb cannot remove when it writes to a pipe.
func endsInMark(in *bufio.Reader) bool {
	const markBytes = 40
	rest, _ := in.Peek(markBytes + 1)
	_, err := hex.DecodeString(string(rest))
	return len(rest) == markBytes && err == nil
}

func (im Import) replay(target Target, in *bufio.Reader, start int64) error {
	log, batch := aof.NewReader(in), replay.New(target.Store, target.Dispatcher)
	if im.Skip != nil {
		batch.Skip = oncePerRun(im.Skip)
	}
	for {
		at := log.Offset()
		unit, err := log.NextUnit()
		switch {
		case errors.Is(err, io.EOF):
			err = batch.Apply()
			if at = batch.Applied(); err == nil {
				return nil
			}
		case err == nil:
			err, at = batch.Add(unit, log.Offset()), batch.Applied()
		}
		if err != nil {
			return fmt.Errorf("after byte %d: %w", start+at, err)
		}
	}
}

// oncePerRun lists a run of commands on one key once.
func oncePerRun(skip transfer.SkipFunc) transfer.SkipFunc {
	var last string
	return func(db int, key []byte, holds string) {
		if this := fmt.Sprintf("%d %s", db, key); this != last {
			last = this
			skip(db, key, holds)
		}
	}
}
