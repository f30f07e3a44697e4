// Bench runs the same workloads on Cairn, Kvrocks and Redis, and prints Markdown tables that
// compare them. It builds Cairn, takes the others from PATH, and keeps their data under TMPDIR.
//
//	go run ./tests/bench -suites cache,cold -svg docs/performance.svg
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"cairn/tests/internal/servers"
)

type bench struct {
	suites, servers, cairnArgs         []string
	workloads                          *regexp.Regexp
	duration, churnTime, expiryTime    time.Duration
	scale                              float64
	memoryMB, coldMemoryMB, coldDataMB int
	kvrocksWorkers                     int
	svgPath                            string

	cairn       servers.Program
	comparisons []comparison
}

func main() {
	if err := parseFlags().run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() *bench {
	b := &bench{workloads: regexp.MustCompile("")}
	suites := flag.String("suites", "core", "any of core, types, scripts, cache, unpipelined, fsync, cold, commands, edges, scaling, churn, expiry")
	names := flag.String("servers", "cairn,kvrocks,redis", "the servers, where any other name is a Cairn binary; the first is compared with the others")
	cairnArgs := flag.String("cairn-args", "", "more arguments for Cairn")
	flag.TextVar(b.workloads, "workloads", regexp.MustCompile(""), "run only the workloads that match this `regexp`")
	flag.DurationVar(&b.duration, "duration", 5*time.Second, "how long each workload is measured, after half of that to warm up")
	flag.DurationVar(&b.churnTime, "churn-time", 5*time.Minute, "how long each churn workload runs")
	flag.DurationVar(&b.expiryTime, "expiry-time", 30*time.Second, "how long keys live in the expiry suite, and how long the disk is then watched")
	flag.Float64Var(&b.scale, "scale", 1, "a factor for the number of keys and members")
	flag.IntVar(&b.memoryMB, "memory", 1024, "the memory budget of Cairn and Kvrocks in `MB`")
	flag.IntVar(&b.coldMemoryMB, "cold-memory", 256, "their budget in the cold suite, in `MB`")
	flag.IntVar(&b.coldDataMB, "cold-data", 0, "the names and values that the cold suite stores, in `MB` (default ten times its budget)")
	flag.IntVar(&b.kvrocksWorkers, "kvrocks-workers", 0, "Kvrocks's worker threads (default one for each core, or 64 where they wait for the disk)")
	flag.StringVar(&b.cairn.Path, "cairn", "", "a Cairn `binary` to run instead of building one")
	flag.StringVar(&b.svgPath, "svg", "", "draw a chart into this `file`")
	flag.Parse()
	b.suites, b.servers, b.cairnArgs = strings.Split(*suites, ","), strings.Split(*names, ","), strings.Fields(*cairnArgs)
	return b
}

func (b *bench) run() error {
	if b.cairn.Path == "" && slices.Contains(b.servers, "cairn") {
		dir, err := os.MkdirTemp("", "cairn-build-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if b.cairn, err = servers.BuildCairn(dir); err != nil {
			return err
		}
	}
	for _, suite := range b.suites {
		if err := b.runSuite(suite); err != nil {
			return err
		}
	}
	if b.svgPath == "" {
		return nil
	}
	return os.WriteFile(b.svgPath, chart(b.comparisons), 0o644)
}
