package cluster_test

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
)

// keepWriting changes objects of several sizes through v1, many times a second.
func (w *world) keepWriting() {
	for i := range 3 {
		w.create("v1", "busy"+strings.Repeat("x", 60*i), "spec: {a: x}")
	}
	var n int
	go wait.Until(func() {
		n++
		_ = w.patch("v1", "busy"+strings.Repeat("x", 60*(n%3)), fmt.Sprintf(`{"spec":{"a":"%d"}}`, n)) // The end of the test fails it.
	}, 200*time.Millisecond, w.Context().Done())
}

// writeOnce does so once the watches that a change of the CRD ends are back.
func (w *world) writeOnce() {
	time.Sleep(10 * time.Second)
	w.create("v1", "quiet", "spec: {a: x}")
}

// The watchers of everything would be in the baseline of any other test, hence a server of its own.
func TestWatchersOfEverything(t *testing.T) {
	t.Parallel()
	const inUse = "[InUse v1alpha1 v2.0.0]"
	server := testenv.KubeAPIServer(t)
	var cases sync.WaitGroup
	started := make(chan struct{})
	// Each case is set up before kube-controller-manager starts, and then waits for most of a minute.
	run := func(name string, before, after func(*world)) {
		w := newWorld(t, server)
		w.retiring()
		before(w)
		cases.Go(func() {
			<-started
			t.Run(name, func(t *testing.T) {
				w.TB = t
				after(w)
			})
		})
	}
	nothing := func(*world) {}
	both := func(w *world) { w.apply(toBoth) }
	upgrades := func(w *world) {
		want(w, "findings", usesOf(w.apply(toOnlyNew)), "[]")
		w.wantAt("v2.0.0", "Widget")
	}
	isHeld := func(w *world) {
		w.watch("v1alpha1")
		want(w, "findings", usesOf(w.plan(toOnlyNew)), inUse)
	}

	run("are no client on the preferred version", nothing, upgrades)
	run("hide no client there", nothing, isHeld)
	displaced := func(w *world) {
		server.AwaitWatches(w, w.group, "widgets", "v1alpha1", 1)
		both(w)
	}
	run("are no client on a version that was long preferred", nothing, func(w *world) {
		stop := w.watch("v1alpha1")
		want(w, "findings", usesOf(w.apply("upgradePolicy: Latest")), inUse)
		want(w, "findings beside the client", usesOf(w.plan(toOnlyNew)), inUse)
		stop()
		upgrades(w)
	})
	run("are no client there if the run itself has just written the CRD", nothing, func(w *world) {
		w.publish("v1.3.0", w.crd("Widget", testcrd.Version("v1alpha1", "b"), testcrd.Version("v1", "b"))) // It takes a fence.
		time.Sleep(32 * time.Second)
		w.apply("version: v1.3.0")
		w.wantText(w.server.MustKubectl(w, "", "get", "crd", w.name("Widget"), "-oyaml"), "crdpm.dev/displaced: ")
	})
	// Where no mark tells, the events do. After one write, only a bookmark comes.
	for name, activity := range map[string]func(*world){"busy": (*world).keepWriting, "quiet": (*world).writeOnce} {
		run("are no client on a version that was preferred once, "+name, nothing, func(w *world) {
			displaced(w)
			w.kubectl("", "annotate", "crd", w.name("Widget"), "crdpm.dev/displaced-")
			activity(w)
			upgrades(w)
		})
		run("hide no client on a version that was not preferred in their time, "+name, both, func(w *world) {
			w.watch("v1alpha1")
			activity(w)
			plan := w.plan(toOnlyNew)
			want(w, "findings", usesOf(plan), inUse)
			w.wantText(plan.Held[0].Message+plan.Findings[0].Message, "A client watches it")
		})
	}
	run("hide no client that is sent nothing", both, isHeld)
	several := newWorld(t, server)
	several.retiring()
	server.ControllerManager(t)
	close(started)
	t.Run("hide no client of a CRD that they have yet to notice", func(t *testing.T) {
		w := newWorld(t, server)
		w.retiring()
		isHeld(w)
	})
	cases.Wait()

	t.Run("may be several", func(t *testing.T) {
		w := several
		w.TB = t
		w.inform(server.Config, corev1.SchemeGroupVersion.WithResource("podtemplates"))
		w.watch("v1alpha1")
		want(w, "findings", usesOf(w.plan(toOnlyNew)), "[]")
		isHeld(w)
	})
}

// balancer returns the address of one that takes the servers in turn, connection by connection.
func balancer(t *testing.T, servers ...*rest.Config) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	var turn atomic.Int32
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server := must(net.Dial("tcp", must(url.Parse(servers[int(turn.Add(1))%len(servers)].Host)).Host))
			for from, to := range map[net.Conn]net.Conn{client: server, server: client} {
				go func() {
					_, _ = io.Copy(to, from)
					to.Close()
				}()
			}
		}
	}()
	return "https://" + listener.Addr().String()
}

func TestSeveralAPIServers(t *testing.T) {
	t.Parallel()
	server := testenv.KubeAPIServer(t)
	peer := server.Peer(t)
	w := newWorld(t, server)
	w.retiring()
	w.inform(peer, w.resource("v1alpha1"))

	blind := w.plan(toOnlyNew)
	want(w, "findings by the first server's own address", findingsOf(blind), "[NotAsked]")
	w.wantText(blind.Findings[0].Message, "1 of 2 API servers could not be asked")

	balanced := *server
	balanced.Config = rest.CopyConfig(server.Config)
	balanced.Config.Host = balancer(t, server.Config, server.Config, peer)
	w.server = &balanced
	want(w, "findings through a balancer", findingsOf(w.plan(toOnlyNew)), "[InUse]")

	// An API server takes no endpoint on loopback.
	w.server = server
	server.Store(t, "/registry/endpointslices/default/kubernetes", fmt.Appendf(nil, `{"apiVersion":"discovery.k8s.io/v1","kind":"EndpointSlice",
		"metadata":{"name":"kubernetes","namespace":"default"},"addressType":"IPv4","endpoints":[{"addresses":["127.0.0.1"]}],"ports":[{"port":%s}]}`,
		must(url.Parse(peer.Host)).Port()))
	want(w, "findings by the published address", findingsOf(w.plan(toOnlyNew)), "[InUse]")
}
