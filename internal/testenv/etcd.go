package testenv

import (
	"encoding/json"
	"path"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Stored returns the custom objects of a CRD as etcd holds them, by name.
func (c *Cluster) Stored(tb testing.TB, group, plural string) map[string]*unstructured.Unstructured {
	tb.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{c.EtcdEndpoint()}, Logger: zap.NewNop()})
	if err != nil {
		tb.Fatal(err)
	}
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
