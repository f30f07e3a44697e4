package main

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"cairn/config"
)

// parseJob parses the arguments of a subcommand: the server's settings, and the
// flags of its own that are already defined. It leaves the rest in flags.Args.
func parseJob(flags *pflag.FlagSet, args []string) (*config.Config, error) {
	var settings []string
	for _, s := range config.Describe() {
		flags.Func(s.Name, s.Usage, func(value string) error {
			settings = append(settings, "--"+s.Name, value)
			return nil
		})
	}
	file := flags.String("config", "", "")
	flags.Usage = func() {}
	if err := flags.Parse(args); err != nil {
		return nil, withUsage(flags, err)
	}
	if *file != "" {
		settings = append([]string{*file}, settings...)
	}
	return config.Load(settings)
}

// parseFileJob is parseJob for a subcommand that takes one file.
func parseFileJob(flags *pflag.FlagSet, args []string) (cfg *config.Config, path string, err error) {
	switch cfg, err = parseJob(flags, args); {
	case err != nil:
	case flags.NArg() != 1:
		err = withUsage(flags, errors.New("one file must be named"))
	case flags.Arg(0) == "-":
		err = withUsage(flags, errors.New("a file must be named; standard input and output cannot stand in for it"))
	}
	return cfg, flags.Arg(0), err
}

func withUsage(flags *pflag.FlagSet, err error) error {
	return fmt.Errorf("%w\nUsage: cairn %s %s", err, flags.Name(), subcommands[flags.Name()].usage)
}
