package main

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/registry"
)

func TestInterruptWhileWaitingForStdin(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"solve -f-", "publish oci-layout:x:v1.0.0 --standard=-", "explain - widget"} {
		stdin, never, err := os.Pipe()
		must(0, err)
		defer never.Close()
		ctx, interrupt := context.WithCancel(t.Context())
		interrupt()
		var out strings.Builder
		a := &app{stdin: interruptible{ctx, stdin}, stdout: &out, stderr: &out, registry: &registry.Client{}}
		if code := a.run(ctx, strings.Fields(command)); code != exitNoAnswer || out.String() != "crdpm: interrupted\n" {
			t.Errorf("%s exits with %d: %s", command, code, &out)
		}
	}
}
