package registry

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"oras.land/oras-go/v2/registry/remote/retry"
)

// These tests run on synctest's clock, so the default limits cost no time.

// piped returns a client whose every connection leads to serve, within this process.
func piped(t *testing.T, plain bool, serve func(net.Conn)) *Client {
	c := &Client{Access: Access{PlainHTTP: plain, DockerConfig: []byte(`{"auths":{}}`)}}
	c.connect.Do(func() { c.http, c.err = newHTTPClient(c.Access) })
	if c.err != nil {
		t.Fatal(c.err)
	}
	transport := c.http.Client.Transport.(*retry.Transport).Base.(paced).Transport
	var servers sync.WaitGroup
	transport.Proxy = nil
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		servers.Go(func() {
			defer far.Close()
			serve(far)
		})
		return near, nil
	}
	t.Cleanup(servers.Wait)
	return c
}

// dripping answers a request with a start, and then with the same piece every second.
func dripping(start, piece string) func(net.Conn) {
	return func(conn net.Conn) {
		_, err := http.ReadRequest(bufio.NewReader(conn))
		for next := start; err == nil; next = piece {
			_, err = io.WriteString(conn, next)
			time.Sleep(time.Second)
		}
	}
}

func TestASlowRegistryFailsInTheStatedTime(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\n"
	silent := func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }
	paging := func(conn net.Conn) {
		if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			time.Sleep(7 * time.Second)
			fmt.Fprint(conn, ok+"Connection: close\r\nLink: </v2/widgets/tags/list>\r\n\r\n{}")
		}
	}
	for name, c := range map[string]struct {
		tls    bool
		serve  func(net.Conn)
		within time.Duration
		want   string
	}{
		"silent":            {false, silent, 15 * time.Second, "gave no answer within 15s"},
		"silent before TLS": {true, silent, 5 * time.Second, "did not accept a connection, with its handshake, within 5s"},
		"dripping headers":  {false, dripping(ok+"X: ", "x"), 15 * time.Second, "gave no answer within 15s"},
		"dripping body":     {false, dripping(ok+"\r\n", " "), 15 * time.Second, "sent less than 4 KiB in 15s"},
		"endless body":      {false, dripping(ok+"\r\n", strings.Repeat(" ", 1000)), 5 * time.Minute, "did not finish its answer within 5 minutes"},
		"endless pages":     {false, paging, 5 * time.Minute, "did not finish its answer within 5 minutes"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				_, err := piped(t, !c.tls, c.serve).Releases(t.Context(), Reference{host: "registry.test", repo: "widgets"})
				if want := "oci://registry.test/widgets: the registry registry.test timed out: it " + c.want; fmt.Sprint(err) != want || time.Since(start) > c.within {
					t.Errorf("after %s: %v", time.Since(start), err)
				}
			})
		})
	}
}

func TestASlowLinkIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size, perSecond = 200 << 10, 4 << 10
		c := piped(t, true, func(conn net.Conn) {
			request, err := http.ReadRequest(bufio.NewReader(conn))
			for err == nil {
				time.Sleep(time.Second)
				_, err = io.CopyN(io.Discard, request.Body, perSecond)
			}
			fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n", size)
			for range size / perSecond {
				time.Sleep(time.Second)
				_, _ = conn.Write(make([]byte, perSecond))
			}
			fmt.Fprint(conn, "\r\n0\r\n\r\n")
		})
		response, err := c.http.Client.Post("http://registry.test/", "", bytes.NewReader(make([]byte, size)))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if _, err := io.ReadFull(response.Body, make([]byte, size)); err != nil {
			t.Error(err)
		}
	})
}
