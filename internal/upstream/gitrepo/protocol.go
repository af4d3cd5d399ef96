package gitrepo

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/internal/upstream/wire"
)

// A connection leads to a server's git-upload-pack.
type connection interface {
	// ask returns the answer to a request, or to nil the server's greeting. Both end with ctx.
	ask(ctx context.Context, request []byte) (io.ReadCloser, error)
	// redact takes credentials out of what the server said.
	redact(said string) string
	Close() error
}

// A conversation is a session in Git's protocol. Version 2 lists only tags, and
// can send folders first and files on demand. Version 0 does neither.
type conversation struct {
	connection
	limits limits

	version2 bool
	// offers are the server's capabilities: in version 2, those of its command "fetch".
	offers []string
	// greeted are the tags in the greeting of version 0.
	greeted listing

	spool *spool
	// tag is the id that was asked for.
	tag string
	// asked are the files that were fetched since. It is nil unless the tag came without its files.
	asked map[plumbing.Hash]bool
}

func converse(ctx context.Context, conn connection, l limits) (session, error) {
	c := &conversation{connection: conn, limits: l, greeted: listing{}}
	if err := c.exchange(ctx, nil, l.patience, l.listing, c.readGreeting); err != nil {
		conn.Close()
		return nil, err
	}
	return c, nil
}

func (c *conversation) Close() error {
	if c.spool != nil {
		c.spool.Close()
	}
	return c.connection.Close()
}

func (c *conversation) exchange(ctx context.Context, request []byte, patience time.Duration, limit int64, read func(io.Reader) error) error {
	ctx, watch := wire.NewWatch(ctx, patience)
	defer watch.Stop()
	answer, err := c.ask(ctx, request)
	if err == nil {
		defer answer.Close()
		err = read(watch.Reader(answer, limit))
	}
	if err = watch.Blame(err); err == nil || ctx.Err() != nil {
		return err
	}
	// Any error of a library may quote the server.
	said := text.Clip(text.Line(c.redact(strings.TrimSpace(err.Error()))), 1000)
	if said != err.Error() {
		return errors.New(said)
	}
	return err
}

func (c *conversation) readGreeting(r io.Reader) error {
	first, err := readLine(r)
	if strings.HasPrefix(first, "# service=") { // This is a section of its own.
		if err = readUntil(r, flush, func(string) {}); err == nil {
			first, err = readLine(r)
		}
	}
	if err != nil || first == flush {
		return err
	}
	sha256 := false
	c.version2 = first == "version 2"
	use := func(line string) {
		sha256 = sha256 || strings.Contains(line, "object-format=sha256")
		if offers, ok := strings.CutPrefix(line, "fetch="); ok {
			c.offers = strings.Fields(offers)
		}
		line, offers, ok := strings.Cut(line, "\x00")
		if ok {
			c.offers = strings.Fields(offers)
		}
		id, ref, _ := strings.Cut(line, " ")
		c.greeted.add(ref, id)
	}
	use(first)
	if err := readUntil(r, flush, use); err != nil || !sha256 {
		return err
	}
	return errSHA256
}

func (c *conversation) list(ctx context.Context, prefix string) (listing, error) {
	if !c.version2 {
		return c.greeted, nil
	}
	found := listing{}
	request := packets("command=ls-refs", delimiter, "peel", "ref-prefix "+tagRefs+prefix, flush)
	return found, c.exchange(ctx, request, c.limits.patience, c.limits.listing, func(r io.Reader) error {
		return readUntil(r, flush, func(line string) {
			line, commit, _ := strings.Cut(line, " peeled:")
			id, ref, _ := strings.Cut(line, " ")
			found.add(ref, id)
			found.add(ref+peeled, commit)
		})
	})
}

func (c *conversation) objects(ctx context.Context, id string) (_ objects, err error) {
	if c.spool, err = newSpool(c.limits); err != nil {
		return nil, err
	}
	c.tag = id
	if !c.version2 {
		return c, c.fetchInVersion0(ctx)
	}
	if !slices.Contains(c.offers, "filter") {
		return c, c.fetchTag(ctx)
	}
	c.asked = map[plumbing.Hash]bool{}
	return c, c.fetchTag(ctx, "filter blob:none")
}

func (c *conversation) lacks(id plumbing.Hash) bool { return c.asked != nil && !c.asked[id] }

func (c *conversation) object(ctx context.Context, id plumbing.Hash, limit int) (plumbing.ObjectType, []byte, error) {
	return c.spool.object(ctx, id, limit)
}

func (c *conversation) fetch(ctx context.Context, ids []plumbing.Hash) error {
	wanted := map[plumbing.Hash]bool{}
	var wants []string
	for _, id := range ids {
		if !wanted[id] {
			wanted[id], wants = true, append(wants, "want "+id.String())
		}
	}
	err := c.fetchInVersion2(ctx, wants)
	if _, refused := errors.AsType[refusedError](err); refused {
		// The server leaves files out, and then does not hand them over.
		if c.fetchTag(ctx) == nil {
			c.asked = nil
			return nil
		}
	}
	if err == nil {
		maps.Copy(c.asked, wanted)
	}
	return err
}

func (c *conversation) fetchTag(ctx context.Context, arguments ...string) error {
	if slices.Contains(c.offers, "shallow") {
		arguments = append(arguments, "deepen 1")
	}
	return c.fetchInVersion2(ctx, append(arguments, "want "+c.tag))
}

func (c *conversation) fetchInVersion2(ctx context.Context, arguments []string) error {
	request := slices.Concat([]string{"command=fetch", delimiter, "ofs-delta", "no-progress"}, arguments, []string{"done", flush})
	return c.download(ctx, request, "packfile")
}

func (c *conversation) fetchInVersion0(ctx context.Context) error {
	if !slices.Contains(c.offers, "side-band-64k") {
		return errors.New("the server's Git is too old: it lacks side-band-64k")
	}
	request := []string{"want " + c.tag}
	// Some servers turn away a client without multi_ack, though nothing is negotiated here.
	for _, offer := range []string{"side-band-64k", "ofs-delta", "no-progress", "multi_ack_detailed", "shallow"} {
		if slices.Contains(c.offers, offer) {
			request[0] += " " + offer
		}
	}
	if slices.Contains(c.offers, "shallow") {
		request = append(request, "deepen 1")
	}
	return c.download(ctx, append(request, flush, "done"), "NAK")
}

// download spools the pack that follows some line of the answer to a request.
func (c *conversation) download(ctx context.Context, request []string, before string) error {
	var pack *io.SectionReader
	// The spool has the limit for the pack, and this one is for what comes around it.
	err := c.exchange(ctx, packets(request...), c.limits.packPatience, 2*c.limits.download, func(r io.Reader) error {
		err := readUntil(r, before, func(string) {})
		if err == nil {
			pack, err = c.spool.receive(sideband.NewDemuxer(sideband.Sideband64k, r))
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.spool.index(ctx, pack)
}
