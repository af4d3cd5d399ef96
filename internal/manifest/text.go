package manifest

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\uFEFF"

// toText returns a file as UTF-8 in which every line ends with a line feed,
// the last one too, as kubectl hands it to its parser.
func toText(file string, data []byte) (string, error) {
	whole := Origin{File: file}
	if len(data) > MaxFileSize {
		return "", whole.errorf("%w", errTooLarge)
	}
	data, err := toUTF8(data)
	if err != nil {
		return "", whole.errorf("%w", err)
	}
	text := strings.ReplaceAll(string(data), "\r\n", "\n")
	text = strings.ReplaceAll(text, "\r", "\n")
	text = strings.ReplaceAll(text, "\n"+byteOrderMark, "\n") // left by joining files
	if !utf8.ValidString(text) {                              // JSON's parser would replace such bytes without a word.
		return "", whole.down(firstInvalidLine(text)).errorf("is not valid UTF-8: save the file as UTF-8")
	}
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text, nil
}

// toUTF8 decodes what has a byte order mark, and drops the mark.
func toUTF8(data []byte) ([]byte, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return decoded, err
}

// encodeLike undoes toUTF8: it gives text the mark and the encoding of an original.
func encodeLike(original, text []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(original, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	case bytes.HasPrefix(original, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	case bytes.HasPrefix(original, []byte(byteOrderMark)):
		return unicode.UTF8BOM.NewEncoder().Bytes(text)
	}
	return text, nil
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
	// heading is the comments and separators between the document before and this one.
	heading string
}

// split cuts text at "---", as kubectl does, and at "...", after which kubectl
// would lose an object. It leaves out what holds only comments and directives.
func split(file, text string) ([]document, error) {
	var (
		documents     []document
		start, offset int
		gap           int    // where the text since the last document starts
		first         Origin // of the open document; its Line is 0 while there is none
		here          = Origin{File: file}
	)
	finish := func() {
		if first.Line != 0 {
			documents = append(documents, document{first, text[start:offset], text[gap:start]})
			gap = offset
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
