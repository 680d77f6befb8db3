package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// Recording that the disk is full takes space. So a running experiment keeps a file that
// is only there to be removed, which makes room for the pause and for small answers.
const (
	reserveKey  = "reserve"
	reserveSize = 1 << 20
)

// keepReserve does without one if there is no room for it.
func (f *folder) keepReserve() {
	file, err := os.OpenFile(f.path(reserveKey), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return
	}
	filling := make([]byte, reserveSize)
	rand.Read(filling) // a file system may compress zeros away
	_, err = file.Write(filling)
	if errors.Join(err, file.Close()) != nil {
		os.Remove(file.Name())
	}
}

// releaseReserve reports whether there was one.
func (s *Store) releaseReserve() bool {
	return !s.Remote() && os.Remove(s.folder.path(reserveKey)) == nil
}

// explain marks the errors of a full disk.
func (f *folder) explain(err error) error {
	for _, cause := range []error{syscall.ENOSPC, syscall.EDQUOT} {
		if errors.Is(err, cause) {
			return fmt.Errorf("%w: %s: %w", ErrFull, f.root, cause)
		}
	}
	return err
}

// pauseForSpace records a full disk. If even that fails, the next failed write comes here again.
// A bucket that has refused the pause is not asked again until its writes have stopped failing:
// it would take it just as it had room, and so stop an experiment that could go on.
func (e *Experiment) pauseForSpace(cause error) {
	plain := e.with(e.store.plainly())
	defer plain.store.take(e.pausing)()
	if last := e.unpaused.Load(); last == nil || time.Since(*last) > longestSilence {
		e.store.releaseReserve()
		if _, err := plain.Pause(cause.Error() + "; free some space"); !e.store.Remote() || !errors.Is(err, ErrFull) {
			return
		}
	}
	e.unpaused.Store(new(time.Now()))
}
