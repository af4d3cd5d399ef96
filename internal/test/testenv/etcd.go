package testenv

import (
	"context"
	"encoding/json"
	"path"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Stored returns the custom objects of a CRD as etcd holds them, by name.
func (c *Cluster) Stored(tb testing.TB, group, plural string) map[string]*unstructured.Unstructured {
	tb.Helper()
	client := c.etcd(tb)
	defer client.Close()
	response, err := client.Get(tb.Context(), path.Join("/registry", group, plural)+"/", clientv3.WithPrefix())
	if err != nil {
		tb.Fatal(err)
	}
	objects := map[string]*unstructured.Unstructured{}
	for _, entry := range response.Kvs {
		object := &unstructured.Unstructured{}
		if err := json.Unmarshal(entry.Value, object); err != nil {
			tb.Fatal(err)
		}
		objects[object.GetName()] = object
	}
	return objects
}

// Store writes past the API server, to set up what only an older one could leave behind.
func (c *Cluster) Store(tb testing.TB, key string, value []byte) {
	tb.Helper()
	client := c.etcd(tb)
	defer client.Close()
	if _, err := client.Put(tb.Context(), key, string(value)); err != nil {
		tb.Fatal(err)
	}
}

// DropAtEnd removes the CRDs of a group when the test ends. On a shared server,
// each CRD that stays makes every later change or list of CRDs dearer.
func (c *Cluster) DropAtEnd(tb testing.TB, group string) {
	tb.Cleanup(func() {
		client := c.etcd(tb)
		defer client.Close()
		ctx, cancel := context.WithTimeout(context.Background(), Patience)
		defer cancel()
		crds, err := client.Get(ctx, "/registry/apiextensions.k8s.io/customresourcedefinitions/", clientv3.WithPrefix(), clientv3.WithKeysOnly())
		if err != nil {
			tb.Fatal(err)
		}
		for _, entry := range crds.Kvs {
			if key := string(entry.Key); strings.HasSuffix(key, "."+group) {
				if _, err := client.Delete(ctx, key); err != nil {
					tb.Fatal(err)
				}
			}
		}
	})
}

func (c *Cluster) etcd(tb testing.TB) *clientv3.Client {
	tb.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{c.EtcdEndpoint()}, Logger: zap.NewNop()})
	if err != nil {
		tb.Fatal(err)
	}
	return client
}
