package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
)

// A rescaling is an export at v1.0.0, with one Widget. v1.1.0 drops a field, and v2.0.0 has its size in other units.
type rescaling struct {
	*testing.T
	server                         *testenv.Cluster
	export, group, source, upgrade string
	backups                        string
}

func newRescaling(t *testing.T, server *testenv.Cluster, export string) rescaling {
	r := rescaling{T: t, server: server, export: export, group: export + ".example.com", backups: t.TempDir()}
	r.source = "oci-layout:" + filepath.Join(t.TempDir(), export)
	const size = "{type: object, properties: {size: {type: integer}%s}}"
	for version, def := range map[string]*testcrd.CRD{
		"v1.0.0": testcrd.New(r.group, "Widget", testcrd.WithSpec("v1alpha1", fmt.Sprintf(size, ", note: {type: string}"))),
		"v1.1.0": testcrd.New(r.group, "Widget", testcrd.WithSpec("v1alpha1", fmt.Sprintf(size, ""))),
		"v2.0.0": testcrd.New(r.group, "Widget", testcrd.WithSpec("v1", fmt.Sprintf(size, ""))),
	} {
		crdpm(t, exitYes, testcrd.Manifest(t, def), "publish", r.source, "--version", version, "--standard=-", "--allow-breaking")
	}
	r.upgrade = "version: v2.0.0, conversions: [{crd: widgets." + r.group + ", from: v1alpha1, to: v1, rules: [{from: .spec.size, to: .spec.size, value: self * 1024}]}]"
	r.apply("version: v1.0.0")
	server.MustKubectl(t, "---\n{apiVersion: "+r.group+"/v1alpha1, kind: Widget, metadata: {name: a}, spec: {size: 1}}", "create", "-f-")
	return r
}

func (r rescaling) args(drain string) []string {
	return []string{"apply", "-f-", "--drain", drain, "--backup-dir", r.backups, "--kubeconfig", r.server.Kubeconfig}
}

func (r rescaling) apply(spec string) {
	r.Helper()
	crdpm(r.T, exitYes, extension(r.export, r.source, spec), r.args("0s")...)
}

// start runs apply as a process.
func (r rescaling) start(spec, drain string) (*exec.Cmd, *strings.Builder) {
	cmd, told := withCache(r.Context(), r.TempDir(), extension(r.export, r.source, spec), r.args(drain)...), &strings.Builder{}
	cmd.Stderr = told
	must(0, cmd.Start())
	return cmd, told
}

func (r rescaling) crd() string {
	return r.server.MustKubectl(r, "", "get", "crd", "widgets."+r.group, "-o=jsonpath={.metadata.annotations} {.spec}")
}

func (r rescaling) wantConverted() {
	r.Helper()
	stored := r.server.Stored(r, r.group, "widgets")["a"]
	equal(r.T, "the object", fmt.Sprint(stored.GetAPIVersion(), " ", stored.Object["spec"]), r.group+"/v1 map[size:1024]")
	crdpm(r.T, exitYes, extension(r.export, r.source, r.upgrade), "plan", "-f-", "--exit-code", "--kubeconfig", r.server.Kubeconfig)
}

// atFirstWrite holds up the run's first write of an object until do has returned.
func (r rescaling) atFirstWrite(do func()) {
	once := sync.OnceFunc(do)
	r.server.Mutate(r, r.group, func(write testenv.Write) error {
		if write.Manager == "crdpm" && !write.DryRun {
			once()
		}
		return nil
	})
}

func TestMishaps(t *testing.T) {
	t.Parallel()
	server := pool.KubeAPIServer(t)
	for name, signal := range map[string]os.Signal{"sigint": syscall.SIGINT, "sigterm": syscall.SIGTERM} {
		t.Run(name, func(t *testing.T) { endsOnSignal(newRescaling(t, server, name), signal) })
	}
	t.Run("restart", func(t *testing.T) { ridesOutRestart(newRescaling(t, server, "restart")) })
}

func endsOnSignal(r rescaling, signal os.Signal) {
	before := r.crd()
	for spec, sign := range map[string]string{"version: v1.1.0": "crdpm.dev/fence", r.upgrade: "crdpm.dev/bridge"} {
		cmd, told := r.start(spec, "1h")
		r.server.Await(r, sign, "get", "crd", "widgets."+r.group, "-oyaml")
		must(0, cmd.Process.Signal(signal))
		equal(r.T, "the end under "+sign, fmt.Sprint(cmd.Wait()), "exit status 2")
		equal(r.T, "the CRD after "+told.String(), r.crd(), before)
	}

	var running atomic.Pointer[os.Process]
	ended := make(chan struct{})
	r.atFirstWrite(func() {
		must(0, running.Load().Signal(signal))
		<-ended
	})
	cmd, told := r.start(r.upgrade, "0s")
	running.Store(cmd.Process)
	equal(r.T, "the end amid writes", fmt.Sprint(cmd.Wait()), "exit status 2")
	close(ended)
	contains(r.T, told.String(), "refused until the next run")
	r.apply(r.upgrade)
	r.wantConverted()
}

func ridesOutRestart(r rescaling) {
	writing, back := make(chan struct{}), make(chan struct{})
	r.atFirstWrite(func() {
		close(writing)
		<-back
	})
	cmd, told := r.start(r.upgrade, "0s")
	<-writing
	r.server.Restart(r)
	close(back)
	if err := cmd.Wait(); err != nil {
		r.Fatalf("%v\n%s", err, told)
	}
	r.wantConverted()
}
