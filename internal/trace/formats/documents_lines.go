package formats

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

// docLines gives one line at a time as if it were the whole input, so that a broken line spoils no other.
type docLines struct {
	r     *bufio.Reader
	ended bool
}

func (l *docLines) Read(p []byte) (int, error) {
	if l.ended {
		return 0, io.EOF
	}
	if _, err := l.r.Peek(1); err != nil {
		return 0, err
	}
	chunk, _ := l.r.Peek(min(len(p), l.r.Buffered())) // they are in the buffer
	if i := bytes.IndexByte(chunk, '\n'); i >= 0 {
		chunk, l.ended = chunk[:i+1], true
	}
	return l.r.Discard(copy(p, chunk))
}

// advance moves to the next line, and reports whether there is one.
func (l *docLines) advance() bool {
	_, _ = io.Copy(io.Discard, l) // Peek meets the same error
	l.ended = false
	_, err := l.r.Peek(1)
	return !errors.Is(err, io.EOF)
}

// docIsLines tells JSON Lines from one document: its first line leaves nothing
// to be continued, and the next begins an object or a list in its first column.
func docIsLines(r *bufio.Reader) bool {
	var last byte
	for read := 0; read < maxLineBytes; {
		chunk, err := r.ReadSlice('\n')
		if trimmed := bytes.TrimSpace(chunk); len(trimmed) > 0 {
			last = trimmed[len(trimmed)-1]
		}
		if read += len(chunk); errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		next, err := r.Peek(1)
		if err != nil {
			return false
		} else if last != 0 && next[0] != '\n' && next[0] != '\r' {
			return strings.IndexByte("[{,:", last) < 0 && (next[0] == '{' || next[0] == '[')
		}
	}
	return false
}
