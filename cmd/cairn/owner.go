package main

import (
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"strconv"
	"syscall"

	"cairn/config"
	"cairn/engine"
)

// Opening a store writes files in it that only their writer can read. So a
// command run as root would leave a store that the service user cannot open.

// refuseOthersStore stops root from opening a store that belongs to another user.
func refuseOthersStore(cfg *config.Config) error {
	if owner := ownerBesidesRoot(cfg.StoreDir()); owner != "" && engine.Exists(cfg.StoreDir()) {
		return fmt.Errorf("%s belongs to %s, who could not open it after root has; run this with sudo -u %[2]s", cfg.StoreDir(), owner)
	}
	return nil
}

// warnOfOwner tells root that it is about to write where another user keeps data.
// That is no reason to stop: the server may be meant to run as root, as in a container.
func warnOfOwner(cfg *config.Config, log *slog.Logger) {
	path := cfg.Dir
	if engine.Exists(cfg.StoreDir()) {
		path = cfg.StoreDir()
	}
	if owner := ownerBesidesRoot(path); owner != "" {
		log.Warn("Only root can read what this writes; before running Cairn as the directory's owner, give it the store with chown -R",
			"owner", owner, "store", cfg.StoreDir())
	}
}

// ownerBesidesRoot names the owner of path as sudo would, if this process is
// root and the owner is not. Otherwise it returns "".
func ownerBesidesRoot(path string) string {
	info, err := os.Stat(path)
	if err != nil || os.Geteuid() != 0 {
		return ""
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || stat.Uid == 0 {
		return ""
	}
	id := strconv.FormatUint(uint64(stat.Uid), 10)
	if owner, err := user.LookupId(id); err == nil {
		return owner.Username
	}
	return "'#" + id + "'"
}
