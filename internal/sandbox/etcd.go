package sandbox

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
)

// startTimeout is generous: a start takes under a second on an idle machine.
const startTimeout = time.Minute

type etcdServer struct {
	endpoint string
	etcd     *embed.Etcd
	lock     *fileutil.LockedFile
}

// startEtcd runs a single member that keeps its data below dir and listens on
// socket alone. Unless durable, it never waits for the disk.
func startEtcd(dir, socket string, durable bool) (*etcdServer, error) {
	lock, err := lockDir(dir)
	if err != nil {
		return nil, err
	}
	endpoint := url.URL{Scheme: "unix", Path: socket}

	cfg := embed.NewConfig()
	cfg.Dir = filepath.Join(dir, "etcd")
	cfg.UnsafeNoFsync = !durable
	cfg.ListenClientUrls = []url.URL{endpoint}
	cfg.AdvertiseClientUrls = cfg.ListenClientUrls
	cfg.ListenPeerUrls = nil
	cfg.EnableGRPCGateway = false
	cfg.TickMs, cfg.ElectionMs = 20, 100 // the only member has nobody to wait for
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())

	etcd, err := embed.StartEtcd(cfg)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	s := &etcdServer{endpoint: "unix://" + socket, etcd: etcd, lock: lock}
	select {
	case <-etcd.Server.ReadyNotify():
		return s, nil
	case err = <-etcd.Err():
	case <-time.After(startTimeout):
		err = fmt.Errorf("not ready after %v", startTimeout)
	}
	return nil, errors.Join(err, s.stop())
}

func (s *etcdServer) stop() error {
	s.etcd.Close()
	return s.lock.Close()
}

// lockDir fails at once where etcd would wait forever for its database.
func lockDir(dir string) (*fileutil.LockedFile, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := fileutil.TryLockFile(filepath.Join(dir, "etcd.lock"), os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fileutil.ErrLocked) {
		return nil, fmt.Errorf("another sandbox is using %s", dir)
	}
	return lock, err
}
