// Package testbrowser drives headless Chromium as a person would, with a mouse and a keyboard.
// It speaks the few commands of the DevTools protocol that this takes, over a pipe, so no port is opened.
package testbrowser

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

// A Browser has one tab. Tests take turns with it.
type Browser struct {
	commands, replies *os.File
	reader            *bufio.Reader
	session           string
	sent              int
}

type params = map[string]any

// Start returns a browser that reaches only 127.0.0.1. It ends when its pipe closes: with the test, or if the test binary dies.
func Start(tb testing.TB) *Browser {
	tb.Helper()
	args := []string{
		"--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-extensions", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + tb.TempDir(),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // It does not start as root otherwise.
	}
	cmd := exec.CommandContext(tb.Context(), testenv.Program(tb, "chromium"), args...)
	theirCommands, commands, err := os.Pipe()
	check(tb, err)
	defer theirCommands.Close()
	replies, theirReplies, err := os.Pipe()
	check(tb, err)
	defer theirReplies.Close()
	// Its helpers share a process group with it, and must be gone before their folder is removed.
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirCommands, theirReplies}, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel, cmd.WaitDelay = commands.Close, 5*time.Second
	check(tb, cmd.Start())
	tb.Cleanup(func() {
		_ = cmd.Wait()                                      // It reports that the test has ended.
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // There may be none left.
		replies.Close()
	})

	b := &Browser{commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	check(tb, b.call("Target.createTarget", params{"url": "about:blank"}, &tab))
	check(tb, b.call("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab))
	b.session = tab.SessionID
	return b
}

// call passes over events. Result may be nil.
func (b *Browser) call(method string, with params, result any) error {
	b.sent++
	command := params{"id": b.sent, "method": method, "params": with}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	data, err := json.Marshal(command)
	if err != nil {
		return err
	}
	if _, err := b.commands.Write(append(data, 0)); err != nil {
		return err
	}
	if err := b.replies.SetReadDeadline(time.Now().Add(testenv.Patience)); err != nil {
		return err
	}
	for {
		data, err := b.reader.ReadBytes(0)
		if err != nil {
			return fmt.Errorf("%s: %w", method, err)
		}
		var reply struct {
			ID     int
			Result json.RawMessage
			Error  *struct{ Message string }
		}
		switch err := json.Unmarshal(data[:len(data)-1], &reply); {
		case err != nil:
			return err
		case reply.ID != b.sent:
		case reply.Error != nil:
			return errors.New(method + ": " + reply.Error.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(reply.Result, result)
		}
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
