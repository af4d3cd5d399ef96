package gitrepo

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	sshconfig "github.com/kevinburke/ssh_config"
	sshagent "github.com/xanzy/ssh-agent"
	"golang.org/x/crypto/ssh"
)

var (
	defaultIdentities = []string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"}

	// matchLine starts a block that the library cannot parse, and that may depend on a command.
	matchLine = regexp.MustCompile(`(?im)^[ \t]*match\b.*$`)
)

// addUsersOwn fills in what the user's ssh would. The agent's keys work until release is called.
func (s *sshSettings) addUsersOwn(ctx context.Context) (release func(), err error) {
	file := expandHome("~/.ssh/config")
	data, _ := os.ReadFile(file) // Most users have none.
	config, err := sshconfig.DecodeBytes(matchLine.ReplaceAll(data, []byte("Host !*")))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	alias := s.host
	get := func(key string) string {
		value, _ := config.Get(alias, key) // It fails only for what was not parsed.
		return strings.Trim(value, `"`)
	}
	if proxy := cmp.Or(get("ProxyJump"), get("ProxyCommand"), "none"); proxy != "none" {
		return nil, fmt.Errorf("%s reaches %s through a proxy, which only `crdpm import` can do", file, alias)
	}
	s.host = strings.ReplaceAll(cmp.Or(get("HostName"), alias), "%h", alias)
	s.user, s.port, s.hostAlias = cmp.Or(s.user, get("User")), cmp.Or(s.port, get("Port")), get("HostKeyAlias")
	tokens := strings.NewReplacer("%d", "~", "%h", s.host, "%r", s.user, `"`, "")
	for name := range strings.FieldsSeq(cmp.Or(get("UserKnownHostsFile"), "~/.ssh/known_hosts") + " /etc/ssh/ssh_known_hosts") {
		name = expandHome(tokens.Replace(name))
		if _, err := os.Stat(name); err == nil {
			s.hostFiles = append(s.hostFiles, name)
		}
	}

	identities, _ := config.GetAll(alias, "IdentityFile")
	if len(identities) == 0 {
		identities = defaultIdentities
	}
	held, release := agentKeys(ctx)
	s.signers = slices.Clone(s.signers)
	for _, name := range identities {
		if signer := identity(expandHome(tokens.Replace(name)), held); signer != nil {
			s.signers = append(s.signers, signer)
		}
	}
	if !strings.EqualFold(get("IdentitiesOnly"), "yes") {
		s.signers = append(s.signers, held...)
	}
	return release, nil
}

// identity returns the key of a file, or nil. One with a passphrase can be used only if the agent holds it.
func identity(file string, held []ssh.Signer) ssh.Signer {
	private, _ := os.ReadFile(file)
	if signer, err := ssh.ParsePrivateKey(private); err == nil {
		return signer
	}
	public, _ := os.ReadFile(strings.TrimSuffix(file, ".pub") + ".pub")
	key, _, _, _, err := ssh.ParseAuthorizedKey(public)
	for _, signer := range held {
		if err == nil && slices.Equal(signer.PublicKey().Marshal(), key.Marshal()) {
			return signer
		}
	}
	return nil
}

// agentKeys returns none where no agent answers, which ssh also passes over.
func agentKeys(ctx context.Context) (keys []ssh.Signer, release func()) {
	agent, conn, err := sshagent.New()
	release = func() {
		if conn != nil {
			conn.Close()
		}
	}
	if err == nil {
		context.AfterFunc(ctx, release)
		keys, _ = agent.Signers()
	}
	return keys, release
}
