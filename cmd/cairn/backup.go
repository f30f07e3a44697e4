package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/pflag"

	"cairn/config"
)

func init() {
	subcommands["backup"] = subcommand{
		usage:   "[--as USER] [--config FILE] [--name value ...] [NAME]",
		summary: "Ask the running server for a backup called NAME, or else by the time. The password is requirepass, or else $REDISCLI_AUTH.",
		run:     backUp,
	}
}

func backUp(ctx context.Context, args []string) error {
	flags := pflag.NewFlagSet("backup", pflag.ContinueOnError)
	user := flags.String("as", "", "")
	cfg, err := parseJob(flags, args)
	if err != nil {
		return err
	}
	request := []any{"BACKUP"}
	if flags.NArg() > 1 {
		return withUsage(flags, errors.New("a backup has one name"))
	} else if flags.NArg() == 1 {
		request = append(request, flags.Arg(0))
	}
	options := &redis.Options{Username: *user, Password: os.Getenv("REDISCLI_AUTH"), ReadTimeout: -1, MaxRetries: -1, DialerRetries: 1, Protocol: 2}
	if *user == "" && cfg.RequirePass != "" {
		options.Password = cfg.RequirePass
	}
	if options.Network, options.Addr, err = ownAddress(cfg); err != nil {
		return err
	}
	logging.Disable() // it would repeat the error
	server := redis.NewClient(options)
	defer server.Close()
	path, err := server.Do(ctx, request...).Text()
	if err != nil {
		return fmt.Errorf("the server at %s made no backup: %w", options.Addr, err)
	}
	_, err = fmt.Println(path)
	return err
}

// ownAddress returns where a server with these settings can be reached from here.
func ownAddress(cfg *config.Config) (network, address string, err error) {
	if cfg.UnixSocket != "" {
		return "unix", cfg.UnixSocket, nil
	}
	if cfg.Port == 0 || len(cfg.Bind) == 0 {
		return "", "", errors.New("the server has neither port nor unixsocket; send it BACKUP with a TLS client")
	}
	network, address = cfg.Bind[0].Endpoint(cfg.Port)
	return strings.TrimRight(network, "46"), address, nil
}
