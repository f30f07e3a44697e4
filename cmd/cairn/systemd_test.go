package main

import (
	"errors"
	"log/slog"
	"net"
	"path/filepath"
	"testing"
	"time"
)

func TestWatchdogFollowsHealth(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "notify")
	systemd, err := net.ListenPacket("unixgram", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer systemd.Close()
	t.Setenv("NOTIFY_SOCKET", socket)
	t.Setenv("WATCHDOG_USEC", "4000")
	t.Setenv("WATCHDOG_PID", "")
	receive := func() string {
		message := make([]byte, 256)
		_ = systemd.SetReadDeadline(time.Now().Add(time.Minute))
		n, _, err := systemd.ReadFrom(message)
		if err != nil {
			t.Fatal(err)
		}
		return string(message[:n])
	}
	expect := func(want string) {
		t.Helper()
		if got := receive(); got != want {
			t.Fatalf("systemd got %q, want %q", got, want)
		}
	}

	health := make(chan error)
	finish := serviceManager{slog.Default()}.supervise(t.Context(), "Serving", func() error { return <-health })
	expect("READY=1\nSTATUS=Serving")
	health <- nil
	expect("WATCHDOG=1\nSTATUS=Serving")
	health <- errors.New("stuck\nWATCHDOG=1")
	expect(`STATUS=Unhealthy: stuck\nWATCHDOG=1`)

	close(health)
	go finish()
	for receive() != "STOPPING=1\nSTATUS=Stopping" {
		t.Log("a check came before the stop")
	}
}
