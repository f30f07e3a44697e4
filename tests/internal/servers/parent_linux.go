package servers

import "syscall"

// diesWithParent keeps an interrupted or timed-out test from leaving servers behind.
func diesWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
