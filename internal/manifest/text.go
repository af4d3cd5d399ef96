package manifest

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\uFEFF"

var markup = regexp.MustCompile(`^\s*<[!?A-Za-z]`)

// toText returns a file as UTF-8 in which every line ends with a line feed,
// the last one too, as kubectl hands it to its parser.
func toText(file string, data []byte) (string, error) {
	whole := Origin{File: file}
	if len(data) > MaxFileSize {
		return "", whole.errorf("%w", errTooLarge)
	}
	if wide, unit := wideEncoding(data); wide != nil {
		if len(data)%unit != 0 {
			return "", whole.errorf("is UTF-%d that ends within a character: it is cut off, or mixes encodings", 8*unit)
		}
		var err error
		if data, err = wide.NewDecoder().Bytes(data); err != nil {
			return "", whole.errorf("%w", err)
		}
	}
	text := strings.TrimPrefix(string(data), byteOrderMark)
	text = strings.ReplaceAll(text, "\r\n", "\n")
	text = strings.ReplaceAll(text, "\r", "\n")
	text = strings.ReplaceAll(text, "\n"+byteOrderMark, "\n") // left by joining files
	switch {
	case markup.MatchString(text):
		return "", whole.errorf("is an HTML or XML page, not YAML or JSON: if it was downloaded, check the address and fetch the raw file")
	case strings.HasPrefix(text, "version https://git-lfs."):
		return "", whole.errorf("is a pointer to a file in Git LFS: check it out with git-lfs, and pass that")
	case strings.ContainsRune(text, 0):
		return "", whole.errorf("is binary data (%s), not YAML or JSON", http.DetectContentType(data))
	case !utf8.ValidString(text):
		return "", whole.down(firstInvalidLine(text)).errorf("is not valid UTF-8: save the file as UTF-8")
	case !strings.HasSuffix(text, "\n"):
		text += "\n"
	}
	return text, nil
}

// wideEncoding recognises UTF-16 and UTF-32 by a byte order mark or by the
// zeros around a first ASCII character, and gives the size of a code unit.
func wideEncoding(data []byte) (encoding.Encoding, int) {
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case starts("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), 4
	case starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), 4
	case starts("\xff\xfe"), len(data) > 1 && data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), 2
	case starts("\xfe\xff"), len(data) > 1 && data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 2
	}
	return nil, 0
}

func firstInvalidLine(text string) int {
	n := 0
	for line := range strings.Lines(text) {
		n++
		if !utf8.ValidString(line) {
			break
		}
	}
	return n
}

// A document is the text between two separators, from its first line of content.
type document struct {
	origin Origin
	text   string
}

// split cuts text at "---", as kubectl does, and at "...", after which kubectl
// would lose an object. It leaves out what holds only comments and directives.
func split(file, text string) ([]document, error) {
	var (
		documents     []document
		start, offset int
		first         Origin // of the open document; its Line is 0 while there is none
		here          = Origin{File: file}
	)
	finish := func() {
		if first.Line != 0 {
			documents = append(documents, document{first, text[start:offset]})
		}
		first = Origin{}
	}
	for line := range strings.Lines(text) {
		here.Line++
		if rest, ok := strings.CutPrefix(line, "---"); ok {
			if !isBlank(rest) {
				return nil, here.errorf(`only a comment may follow "---" on its line, not %q`, excerpt(strings.TrimSpace(rest)))
			}
			finish()
		} else if rest, ok := strings.CutPrefix(line, "..."); ok && isBlank(rest) {
			finish()
		} else if first.Line == 0 && !isPreamble(line) {
			first, start = here, offset
		}
		offset += len(line)
	}
	finish()
	return documents, nil
}

// isBlank reports whether line holds at most a comment.
func isBlank(line string) bool {
	line = strings.TrimLeft(line, " \t\n")
	return line == "" || line[0] == '#'
}

func isPreamble(line string) bool {
	return isBlank(line) || strings.HasPrefix(line, "%YAML ") || strings.HasPrefix(line, "%TAG ")
}

func indentOf(line string) int {
	return len(line) - len(strings.TrimLeft(line, " "))
}
