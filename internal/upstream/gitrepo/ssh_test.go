package gitrepo

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"
)

// An sshHost runs git-shell for one key. To the user "old" it speaks version 0.
type sshHost struct {
	address, knownHosts string
	key                 ed25519.PrivateKey
}

func newKey(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
}

func publicKey(key ed25519.PrivateKey) ssh.PublicKey { return must(ssh.NewPublicKey(key.Public())) }

func keyFile(key ed25519.PrivateKey) []byte {
	return pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, "")))
}

func listen(t *testing.T, network, address string, handle func(net.Conn)) string {
	listener := must(net.Listen(network, address))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { defer conn.Close(); handle(conn) }()
		}
	}()
	return listener.Addr().String()
}

func newSSHHost(t *testing.T) *sshHost {
	h, hostKey := &sshHost{key: newKey(1)}, newKey(2)
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), publicKey(h.key).Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(must(ssh.NewSignerFromKey(hostKey)))
	h.address = listen(t, "tcp", "127.0.0.1:0", func(conn net.Conn) {
		client, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for offered := range channels {
			if channel, requests, err := offered.Accept(); err == nil {
				runShell(channel, requests, client.User() != "old")
			}
		}
	})
	h.knownHosts = knownhosts.Line([]string{h.address}, publicKey(hostKey))
	return h
}

func runShell(channel ssh.Channel, requests <-chan *ssh.Request, acceptEnv bool) {
	defer channel.Close()
	env := []string{"PATH=" + os.Getenv("PATH")}
	for request := range requests {
		var variable struct{ Name, Value string }
		if request.Type == "env" && acceptEnv && ssh.Unmarshal(request.Payload, &variable) == nil {
			env = append(env, variable.Name+"="+variable.Value)
		}
		_ = request.Reply(request.Type == "exec" || acceptEnv, nil)
		if request.Type == "exec" {
			cmd := exec.Command("git", "shell", "-c", string(request.Payload[4:]))
			cmd.Env, cmd.Stdout, cmd.Stderr = env, channel, channel.Stderr()
			stdin := must(cmd.StdinPipe())
			go func() { _, _ = io.Copy(stdin, channel); stdin.Close() }()
			_ = cmd.Run()
			_, _ = channel.SendRequest("exit-status", false, []byte{0, 0, 0, byte(cmd.ProcessState.ExitCode())})
			return
		}
	}
}

func (h *sshHost) url(user, dir string) string { return "ssh://" + user + "@" + h.address + dir }

func (h *sshHost) access() Access {
	return Access{Identity: keyFile(h.key), KnownHosts: []byte(h.knownHosts)}
}

func TestSSHTrustsOnlyWhatItIsGiven(t *testing.T) {
	host, project := newSSHHost(t), small(t)
	url, good := host.url("git", project.Dir), host.access()
	for want, access := range map[string]Access{
		"unable to authenticate":     {Identity: keyFile(newKey(3)), KnownHosts: good.KnownHosts},
		"not the one in known_hosts": {Identity: good.Identity, KnownHosts: []byte(knownhosts.Line([]string{host.address}, publicKey(newKey(3))))},
		"known_hosts lacks":          {Identity: good.Identity, KnownHosts: []byte("# none")},
		"line 1":                     {Identity: good.Identity, KnownHosts: []byte("nonsense")},
	} {
		wantFailure(t, dial(url, access), want)
	}
	wantFailure(t, dial(url+"'s;gone", good), "'s;gone' does not appear to be a git repository")

	good.Identity, good.Password = pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(host.key, "", []byte("hunter2")))), "hunter2"
	wantA(t, dial(url, good))

	silent := dial("ssh://"+listen(t, "tcp", "127.0.0.1:0", func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })+"/a", host.access())
	silent.limits.patience = 100 * time.Millisecond
	wantFailure(t, silent, "less than 4 KiB in 100ms")
}

func TestSSHWithTheUsersOwn(t *testing.T) {
	host, project := newSSHHost(t), small(t)
	url := host.url("git", project.Dir)
	for name, give := range map[string]func(t *testing.T, dir string) string{
		"default key": func(t *testing.T, dir string) string {
			write(t, filepath.Join(dir, "id_ed25519"), string(keyFile(host.key)))
			return url
		},
		"agent": func(t *testing.T, dir string) string {
			keys := agent.NewKeyring()
			must(0, keys.Add(agent.AddedKey{PrivateKey: host.key}))
			t.Setenv("SSH_AUTH_SOCK", listen(t, "unix", filepath.Join(dir, "a"), func(conn net.Conn) { _ = agent.ServeAgent(keys, conn) }))
			return url
		},
		"config": func(t *testing.T, dir string) string {
			write(t, filepath.Join(dir, "work"), string(keyFile(host.key)))
			_, port, _ := net.SplitHostPort(host.address)
			write(t, filepath.Join(dir, "config"), fmt.Sprintf("Match exec false\nUser other\nHost localhost\nHostName 127.0.0.1\nPort %s\nIdentityFile ~/.ssh/work\n", port))
			return "git@localhost:" + project.Dir
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(newHome(t), ".ssh")
			must(0, os.Mkdir(dir, 0o700))
			write(t, filepath.Join(dir, "known_hosts"), host.knownHosts)
			wantA(t, dial(give(t, dir), Access{UsersOwn: true}))
			wantFailure(t, dial(url, Access{Identity: keyFile(newKey(3)), KnownHosts: []byte(host.knownHosts)}), "unable to authenticate")
			wantFailure(t, dial(url, Access{Identity: keyFile(host.key), KnownHosts: []byte("# none")}), "known_hosts lacks")
		})
	}
}
