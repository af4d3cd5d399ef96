package gitrepo

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Git's protocol is made of packets, each after its length in four hex digits.
// go-git reads none of version 2, which has a packet to part sections.
const (
	flush     = "0000"
	delimiter = "0001"
)

var errNotGit = errors.New("the answer is not that of a Git server")

// A refusedError is a server's own words for a failure.
type refusedError string

func (e refusedError) Error() string { return "the server says: " + string(e) }

// packets encodes lines, among which flush and delimiter stand for themselves.
func packets(lines ...string) []byte {
	var data []byte
	for _, line := range lines {
		if line == flush || line == delimiter {
			data = append(data, line...)
		} else {
			data = fmt.Appendf(data, "%04x%s\n", len(flush)+len(line)+1, line)
		}
	}
	return data
}

// readLine reads one packet and no further. It is the reverse of [packets].
func readLine(r io.Reader) (string, error) {
	head := make([]byte, len(flush))
	if _, err := io.ReadFull(r, head); err != nil {
		return "", cutShort(err)
	}
	if mark := string(head); mark == flush || mark == delimiter {
		return mark, nil
	}
	size, err := strconv.ParseUint(string(head), 16, 16)
	if err != nil || int(size) < len(head) {
		return "", errNotGit
	}
	payload := make([]byte, int(size)-len(head))
	if _, err := io.ReadFull(r, payload); err != nil {
		return "", cutShort(err)
	}
	line := strings.TrimSuffix(string(payload), "\n")
	if words, ok := strings.CutPrefix(line, "ERR "); ok {
		return "", refusedError(words)
	}
	return line, nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the server's answer is cut short")
	}
	return err
}

// readUntil hands each line to use, up to one that is last.
func readUntil(r io.Reader, last string, use func(line string)) error {
	for {
		line, err := readLine(r)
		if err != nil || line == last {
			return err
		}
		use(line)
	}
}
