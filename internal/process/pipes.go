package process

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	stderrTail = 8 << 10

	// pipeCapacity is the most that a program can make a pipe hold without
	// special rights.
	pipeCapacity = 1 << 20
)

// pipes are Assay's ends of a program's standard streams. exec.Cmd's own are
// no use here: when WaitDelay passes it closes them, unread bytes and all.
type pipes struct {
	in, out, err *os.File
	stdout       head
	stderr       tail

	overflow chan struct{} // closed when standard output passes its limit
	ended    chan struct{} // closed when both outputs have been read
}

func startPiped(cmd *exec.Cmd, spec Spec) (*pipes, error) {
	var ours, theirs [3]*os.File
	defer func() { closeAll(theirs[:]...) }()

	var errs [3]error
	theirs[0], ours[0], errs[0] = os.Pipe()
	ours[1], theirs[1], errs[1] = os.Pipe()
	ours[2], theirs[2], errs[2] = os.Pipe()
	err := errors.Join(errs[:]...)
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
		err = cmd.Start()
	}
	if err != nil {
		closeAll(ours[:]...)
		return nil, err
	}

	p := &pipes{in: ours[0], out: ours[1], err: ours[2], overflow: make(chan struct{}), ended: make(chan struct{})}
	p.stdout = head{limit: spec.MaxStdout, overflow: p.overflow}
	go func() {
		_, _ = p.in.Write(spec.Stdin) // It fails if the program does not read, which is its right.
		closeAll(p.in)
	}()
	go func() {
		var stderr sync.WaitGroup
		stderr.Go(func() { pump(&p.stderr, p.err) })
		pump(&p.stdout, p.out)
		stderr.Wait()
		close(p.ended)
	}()
	return p, nil
}

// collect returns everything written so far, without waiting for more.
func (p *pipes) collect() (stdout, stderr []byte) {
	_ = p.out.SetReadDeadline(time.Now())
	_ = p.err.SetReadDeadline(time.Now())
	<-p.ended
	closeAll(p.in, p.out, p.err)
	return p.stdout.kept.Bytes(), p.stderr.kept
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// pump copies a pipe until its end or its deadline. A deadline fails reads even
// when bytes are waiting, as they may be on a busy machine, so those are then
// fetched with reads that cannot block.
func pump(w io.Writer, pipe *os.File) {
	buf := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buf)
	// The bare file would copy itself, with a new buffer.
	if _, err := io.CopyBuffer(w, struct{ io.Reader }{pipe}, buf[:]); !errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for total := 0; total < pipeCapacity; {
			n, _ := syscall.Read(int(fd), buf[:])
			if n <= 0 {
				return
			}
			_, _ = w.Write(buf[:n])
			total += n
		}
	})
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // Harmless on a nil or closed file.
	}
}

// A head keeps a stream up to a limit, and signals if there is more.
type head struct {
	kept     bytes.Buffer
	limit    int
	overflow chan struct{}
}

func (h *head) Write(b []byte) (int, error) {
	room := h.limit - h.kept.Len()
	h.kept.Write(b[:min(len(b), room)])
	if len(b) > room && h.limit > 0 && !isClosed(h.overflow) {
		close(h.overflow)
	}
	return len(b), nil
}

// A tail keeps the end of a stream.
type tail struct{ kept []byte }

func (t *tail) Write(b []byte) (int, error) {
	t.kept = append(t.kept, b...)
	if extra := len(t.kept) - stderrTail; extra > 0 {
		t.kept = t.kept[:copy(t.kept, t.kept[extra:])]
	}
	return len(b), nil
}
