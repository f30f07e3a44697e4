// Cairn is a durable, Redis-compatible server for data larger than memory.
package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"text/tabwriter"

	"cairn/config"
	"cairn/server"
)

// subcommand is a job other than serving, run as "cairn NAME args".
type subcommand struct {
	usage   string // its arguments
	summary string
	run     func(ctx context.Context, args []string) error // ctx ends on SIGINT or SIGTERM
}

// subcommands is filled by the init function of each subcommand's file.
var subcommands = map[string]subcommand{}

func main() {
	// Whatever Cairn writes holds users' data, so it is private to its owner.
	syscall.Umask(0o077)

	// The first signal asks for a clean stop. A second one ends the process at
	// once, which loses nothing that was acknowledged.
	ctx, restoreSignals := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	context.AfterFunc(ctx, restoreSignals)

	if err := run(ctx, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "cairn:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return serve(ctx, nil)
	}
	if sub, ok := subcommands[args[0]]; ok {
		if len(args) == 2 && isHelp(args[1]) {
			_, err := fmt.Printf("Usage: cairn %s %s\n\n%s\n", args[0], sub.usage, sub.summary)
			return err
		}
		return sub.run(ctx, args[1:])
	}
	switch {
	case isHelp(args[0]):
		return printHelp(os.Stdout)
	case args[0] == "--version" || args[0] == "-v":
		_, err := fmt.Println("cairn", server.Version)
		return err
	}
	return serve(ctx, args)
}

func isHelp(arg string) bool { return arg == "--help" || arg == "-h" || arg == "help" }

func printHelp(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "Cairn is a durable, Redis-compatible server for data larger than memory.\n\nUsage:\n")
	fmt.Fprint(w, "  cairn [config-file] [--name value ...]\n      Run the server.\n")
	for _, name := range slices.Sorted(maps.Keys(subcommands)) {
		fmt.Fprintf(w, "  cairn %s %s\n      %s\n", name, subcommands[name].usage, subcommands[name].summary)
	}
	fmt.Fprint(w, `  cairn --help | --version

A setting is a flag (--tcp-keepalive 60), a variable (CAIRN_TCP_KEEPALIVE=60) or
a line of the file, in redis.conf syntax (tcp-keepalive 60); the first of these
wins. Redis's other settings are accepted and have no effect.

Settings:
`)
	for _, s := range config.Describe() {
		if s.Default != "" {
			s.Usage += " [" + s.Default + "]"
		}
		fmt.Fprintf(w, "  --%s\t%s\n", s.Name, s.Usage)
	}
	return w.Flush()
}
