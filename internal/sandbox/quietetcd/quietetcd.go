// Package quietetcd stops the API server's etcd client from warning, on stderr,
// of every request that was cancelled. Import it for that effect.
//
// That logger is built from etcd's default configuration while k8s.io/apiserver
// is initialized, and cannot be changed later. Go initializes packages in the
// order of their import paths as soon as their own imports are ready, so this
// one comes first for as long as it imports nothing else.
package quietetcd

import "go.etcd.io/etcd/client/pkg/v3/logutil"

func init() {
	logutil.DefaultZapLoggerConfig.OutputPaths = nil
}
