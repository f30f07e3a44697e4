// Record fills in case files with the replies and events of the Redis 8.8 on PATH.
//
//	go run ./tests/cases/record tests/cases/testdata/*.txt
package main

import (
	"errors"
	"fmt"
	"os"

	"cairn/tests/cases"
	"cairn/tests/internal/servers"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(paths []string) error {
	if len(paths) == 0 {
		return errors.New("usage: record FILE [FILE ...]")
	}
	redis, err := servers.Redis()
	if err != nil {
		return err
	}
	for _, path := range paths {
		err = errors.Join(err, record(redis, path))
	}
	return err
}

func record(redis servers.Program, path string) error {
	file, err := cases.Load(path)
	if err != nil {
		return err
	}
	if err := file.Record(redis); err != nil {
		return err
	}
	if err := os.WriteFile(path, []byte(file.String()), 0o644); err != nil {
		return err
	}
	if file, err = cases.Load(path); err != nil {
		return err
	}
	if err := file.Verify(redis); err != nil {
		return fmt.Errorf("a second run on Redis differed, so these steps need a mark:\n%w", err)
	}
	return nil
}
