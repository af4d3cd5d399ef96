//go:build !unix

package gitrepo

import "os/exec"

// detach has no sessions to work with here. The environment keeps git itself from prompting.
func detach(*exec.Cmd) {}
