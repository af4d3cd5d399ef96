package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"github.com/crdpm/crdpm/internal/upstream/wire"
)

// An sshServer runs git-upload-pack over SSH.
type sshServer struct {
	url    URL
	path   string
	access Access
	given  sshSettings
}

// sshSettings say whom to reach, and how the two sides know each other.
type sshSettings struct {
	user, host, port string
	signers          []ssh.Signer
	hostFiles        []string
	// hostAlias stands for the host and the port in hostFiles.
	hostAlias string
}

func newSSHServer(u URL, address *url.URL, access Access) (server, error) {
	if access.Password == "" {
		access.Password, _ = address.User.Password()
	}
	s := &sshServer{url: u.with(access.Password), path: address.Path, access: access}
	s.given = sshSettings{user: cmp.Or(address.User.Username(), access.Username), host: address.Hostname(), port: address.Port()}
	switch {
	case s.given.host == "" || s.path == "" || strings.HasPrefix(s.path, "-"):
		return nil, errors.New("want ssh://user@host/path, or user@host:path")
	case !access.UsersOwn && len(access.KnownHosts) == 0:
		return nil, errors.New("SSH needs known_hosts with the server's key")
	case !access.UsersOwn && len(access.Identity) == 0 && access.Password == "":
		return nil, errors.New("SSH needs an identity, which is a private key")
	case len(access.Identity) == 0:
		return s, nil
	}
	signer, err := ssh.ParsePrivateKey(access.Identity)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && access.Password != "" {
		signer, err = ssh.ParsePrivateKeyWithPassphrase(access.Identity, []byte(access.Password))
	}
	if err != nil {
		return nil, fmt.Errorf("the identity cannot be used: %w", err)
	}
	s.given.signers = []ssh.Signer{signer}
	return s, nil
}

func (s *sshServer) open(ctx context.Context, l limits) (session, error) {
	return converse(ctx, &sshConnection{sshServer: s}, l)
}

type sshConnection struct {
	*sshServer
	conn net.Conn
	// wait returns how the command ended. Only then may stderr be read.
	wait   func() error
	stdin  io.Writer
	stdout io.Reader
	stderr capped
}

func (c *sshConnection) redact(said string) string { return c.url.redact(said) }

func (c *sshConnection) Close() error {
	if c.conn == nil {
		return nil
	}
	return c.conn.Close()
}

func (c *sshConnection) ask(ctx context.Context, request []byte) (io.ReadCloser, error) {
	if request == nil {
		return c.greeting(ctx)
	}
	answer := c.answer(ctx)
	if _, err := c.stdin.Write(request); err != nil {
		answer.Close()
		return nil, cutShort(err)
	}
	return answer, nil
}

func (c *sshConnection) greeting(ctx context.Context) (_ io.ReadCloser, err error) {
	settings := c.given
	if c.access.UsersOwn {
		release, err := settings.addUsersOwn(ctx)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	address := net.JoinHostPort(settings.host, cmp.Or(settings.port, "22"))
	config, err := c.clientConfig(settings, address)
	if err != nil {
		return nil, err
	}
	if c.conn, err = (&net.Dialer{Timeout: wire.ConnectTimeout}).DialContext(ctx, "tcp", address); err != nil {
		return nil, err
	}
	answer := c.answer(ctx)
	if err := c.start(address, config); err != nil {
		answer.Close()
		return nil, err
	}
	return answer, nil
}

func (c *sshConnection) start(address string, config *ssh.ClientConfig) error {
	conn, channels, requests, err := ssh.NewClientConn(c.conn, address, config)
	if err != nil {
		return err
	}
	command, err := ssh.NewClient(conn, channels, requests).NewSession()
	if err != nil {
		return err
	}
	c.wait = sync.OnceValue(command.Wait)
	_ = command.Setenv("GIT_PROTOCOL", "version=2") // A server that refuses speaks version 0.
	c.stderr.room, command.Stderr = maxStderr, &c.stderr
	if c.stdin, err = command.StdinPipe(); err != nil {
		return err
	}
	if c.stdout, err = command.StdoutPipe(); err != nil {
		return err
	}
	// git-shell takes the path in these quotes only.
	return command.Start(service + " '" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(c.path) + "'")
}

func (c *sshConnection) clientConfig(settings sshSettings, address string) (*ssh.ClientConfig, error) {
	known, err := readKnownHosts(c.access.KnownHosts, settings.hostFiles)
	if err != nil {
		return nil, err
	}
	if settings.hostAlias != "" {
		address = net.JoinHostPort(settings.hostAlias, "22")
	}
	config := &ssh.ClientConfig{
		User:              cmp.Or(settings.user, "git"),
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(settings.signers...)},
		HostKeyAlgorithms: known.HostKeyAlgorithms(address),
		HostKeyCallback: func(_ string, remote net.Addr, key ssh.PublicKey) error {
			switch err := known.HostKeyCallback()(address, remote, key); {
			case knownhosts.IsHostUnknown(err):
				return fmt.Errorf("known_hosts lacks %s, whose key is %s", knownhosts.Normalize(address), ssh.FingerprintSHA256(key))
			case knownhosts.IsHostKeyChanged(err):
				return fmt.Errorf("the server's key %s is not the one in known_hosts", ssh.FingerprintSHA256(key))
			default:
				return err
			}
		},
	}
	if len(c.access.Identity) == 0 && c.access.Password != "" {
		config.Auth = append(config.Auth, ssh.Password(c.access.Password))
	}
	return config, nil
}

// readKnownHosts prefers the given keys to the files. The library reads only files.
func readKnownHosts(given []byte, files []string) (*knownhosts.HostKeyDB, error) {
	if len(given) == 0 {
		return knownhosts.NewDB(files...)
	}
	file, err := os.CreateTemp("", "crdpm-hosts-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(given)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	known, err := knownhosts.NewDB(file.Name())
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), file.Name(), "known_hosts"))
	}
	return known, nil
}

// answer returns what the server says next. Should ctx end before that is closed, so does the connection.
func (c *sshConnection) answer(ctx context.Context) io.ReadCloser {
	return sshAnswer{c, context.AfterFunc(ctx, func() { c.conn.Close() })}
}

type sshAnswer struct {
	c    *sshConnection
	stop func() bool
}

func (a sshAnswer) Read(p []byte) (int, error) {
	n, err := a.c.stdout.Read(p)
	if errors.Is(err, io.EOF) && a.c.wait() != nil && len(a.c.stderr.data) > 0 && !a.c.stderr.overflowed {
		err = refusedError(strings.Join(strings.Fields(string(a.c.stderr.data)), " "))
	}
	return n, err
}

func (a sshAnswer) Close() error {
	a.stop()
	return nil
}
