package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// newProgressBar returns a bar on standard error, if that is a terminal. Its
// errors are of no consequence.
func newProgressBar(what string, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(1, append(options,
		progressbar.OptionSetDescription(what), progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionFullWidth(),
	)...)
}

// withKeyProgress shows a bar while work goes through about total keys, calling
// step for each. It returns how many there were.
func withKeyProgress(what string, total int64, work func(step func()) error) (keys int64, err error) {
	const keysPerUpdate = 1024
	bar := newProgressBar(what, progressbar.OptionShowCount())
	bar.ChangeMax64(max(total, 1))
	err = work(func() {
		if keys++; keys%keysPerUpdate == 0 {
			_ = bar.Set64(keys)
		}
	})
	_ = bar.Clear()
	return keys, err
}

func since(start time.Time) time.Duration { return time.Since(start).Round(time.Millisecond) }
