//go:build unix

package gitrepo

import (
	"os/exec"
	"syscall"
)

// detach takes the terminal from a command, since ssh prompts on /dev/tty
// whatever its stdin is. Cancelling the command then ends its children too.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}
