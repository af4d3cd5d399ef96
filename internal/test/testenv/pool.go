package testenv

import (
	"sync"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// A Pool lends kube-apiservers to tests that each need a whole cluster, and so
// starts only as many as run at once. The zero Pool works; TestMain has to close it.
type Pool struct {
	mu   sync.Mutex
	all  []*Suite
	idle []loan
}

type loan struct {
	*Cluster
	// fresh is etcd's revision before the first test.
	fresh int64
}

// KubeAPIServer returns an empty cluster, which the test has to itself until it ends.
func (p *Pool) KubeAPIServer(tb testing.TB) *Cluster {
	tb.Helper()
	l, used := p.takeIdle()
	if used {
		l.empty(tb)
	} else {
		l = p.start(tb)
	}
	tb.Cleanup(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		// A test that failed may have left the server in any state.
		if !tb.Failed() {
			p.idle = append(p.idle, l)
		}
	})
	return l.Cluster
}

func (p *Pool) takeIdle() (l loan, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return loan{}, false
	}
	l, p.idle = p.idle[0], p.idle[1:]
	return l, true
}

func (p *Pool) start(tb testing.TB) loan {
	tb.Helper()
	owner := &Suite{}
	p.mu.Lock()
	p.all = append(p.all, owner)
	p.mu.Unlock()
	c := owner.KubeAPIServer(tb)
	return loan{c, c.keys(tb).Header.Revision}
}

// empty deletes what tests have created. It goes to etcd, where no guard or finalizer can object.
func (l loan) empty(tb testing.TB) {
	tb.Helper()
	client := l.etcd(tb)
	defer client.Close()
	for _, entry := range l.keys(tb).Kvs {
		if entry.CreateRevision > l.fresh {
			if _, err := client.Delete(tb.Context(), string(entry.Key)); err != nil {
				tb.Fatal(err)
			}
		}
	}
	// Policies are the last thing that the server forgets. Once it enforces a new one, it has.
	l.Require(tb, "emptied.example.com", "true")()
}

func (c *Cluster) keys(tb testing.TB) *clientv3.GetResponse {
	tb.Helper()
	client := c.etcd(tb)
	defer client.Close()
	response, err := client.Get(tb.Context(), "/registry/", clientv3.WithPrefix(), clientv3.WithKeysOnly())
	if err != nil {
		tb.Fatal(err)
	}
	return response
}

// Close stops the servers.
func (p *Pool) Close() {
	var stopping sync.WaitGroup
	for _, owner := range p.all {
		stopping.Go(owner.Close)
	}
	stopping.Wait()
}
