package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// These two faults may pass, and are returned wrapped.
var (
	ErrAway = errors.New("the store is away")
	ErrFull = errors.New("the store's disk is full")
)

func passing(err error) bool { return errors.Is(err, ErrAway) || errors.Is(err, ErrFull) }

func taken(err error) bool { return errors.Is(err, fs.ErrExist) }

const (
	// A plain call tries again for this long, so that one bad reply fails no command.
	briefly = 2 * time.Second

	// A request is given up after this long without a byte. A patient caller
	// doubles it with each try, in case the bucket is only slow. A write may have to wait
	// for a lock: SeaweedFS holds conditional ones for some 15 s after it starts.
	writeSilence   = 25 * time.Second
	silence        = 8 * time.Second
	longestSilence = 4 * silence
	hurriedSilence = 1500 * time.Millisecond

	firstPause, longestPause = 25 * time.Millisecond, time.Second
)

// A manner is how one view of a store meets an outage.
type manner struct {
	// When hurry ends nothing is tried again. What can still be done quickly is, since
	// an interrupt must not cost an answer that is in hand.
	hurry context.Context

	// A patient view waits until then, and says so.
	patient bool
	say     func(format string, args ...any)

	// full, if set, is called each time that a write finds the disk full.
	full func(error)
}

// An outage is what all views of a store know of its health.
type outage struct {
	ongoing atomic.Bool

	mu          sync.Mutex
	cause       error
	since, last time.Time
	lastLong    time.Time
	told        bool
}

// Hurry makes the store wait for nothing once ctx has ended. Call it before any other method.
func (s *Store) Hurry(ctx context.Context) { s.hurry = ctx }

// Patiently returns a view of the store that waits out [ErrAway] and [ErrFull] until ctx
// ends. It calls say when an outage begins and when it is over.
func (s *Store) Patiently(ctx context.Context, say func(format string, args ...any)) *Store {
	return &Store{s.site, manner{hurry: ctx, patient: true, say: say}}
}

// plainly returns a view that gives up after a few seconds.
func (s *Store) plainly() *Store { return &Store{s.site, manner{hurry: s.hurry}} }

// try makes a request until it gives something other than a fault that is worth waiting out.
func (s *Store) try(request func(context.Context) error) error { return s.tryWithin(silence, request) }

func (s *Store) tryWithin(limit time.Duration, request func(context.Context) error) error {
	if cause := s.outage.within(silence); s.hurry.Err() != nil && errors.Is(cause, ErrAway) {
		return interrupted{cause}
	}
	began, waited := time.Now(), false
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := s.attempt(limit, request)
		if !passing(err) {
			if waited {
				s.outage.end(s.say)
			} else if s.Remote() {
				s.outage.end(nil) // a bucket that takes no writes may answer reads all along
			}
			return err
		}
		waited = true
		brief, full := time.Since(began) < briefly, errors.Is(err, ErrFull)
		s.outage.note(err, brief)
		if full && s.full != nil {
			s.full(err)
		}
		if !s.patient && (full || !brief) {
			return err
		}
		if s.patient && !brief {
			s.outage.tell(s.say, err)
			limit = min(2*limit, longestSilence)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-s.hurry.Done():
			if full { // the reserve may just have made room
				if err = s.attempt(limit, request); !passing(err) {
					return err
				}
			}
			return interrupted{err}
		}
	}
}

// An interrupted fault is one that its caller stopped waiting for.
type interrupted struct{ error }

func (e interrupted) Unwrap() []error { return []error{e.error, context.Canceled} }

type progressKey struct{}

// attempt makes a request once, and ends its context if it falls silent.
func (s *Store) attempt(limit time.Duration, request func(context.Context) error) error {
	if !s.Remote() {
		return request(context.Background())
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	var allowed atomic.Int64
	allowed.Store(int64(limit))
	watchdog := time.AfterFunc(limit, func() { cancel(fmt.Errorf("no answer for %s", time.Duration(allowed.Load()))) })
	defer watchdog.Stop()
	progress := func() {
		if ctx.Err() == nil {
			watchdog.Reset(time.Duration(allowed.Load()))
		}
	}
	defer context.AfterFunc(s.hurry, func() {
		allowed.Store(int64(hurriedSilence))
		progress()
	})()
	return request(context.WithValue(ctx, progressKey{}, progress))
}

func (o *outage) note(cause error, brief bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !brief {
		o.lastLong = time.Now()
	}
	// An outage stays open if all who waited for it gave up.
	if !o.ongoing.Swap(true) || time.Since(o.last) > 2*longestSilence {
		o.since, o.told = time.Now(), false
	}
	o.cause, o.last = cause, time.Now()
}

func (o *outage) tell(say func(string, ...any), cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.told && o.ongoing.Load() {
		o.told = true
		say("Waiting, with nothing lost, because %v", cause)
	}
}

func (o *outage) end(say func(string, ...any)) {
	if !o.ongoing.Load() {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.told && say == nil {
		o.cause = nil
		return // one who waited will say so
	}
	if o.told {
		say("The store is back, after %s.", time.Since(o.since).Round(time.Second))
	}
	o.told, o.cause = false, nil
	o.ongoing.Store(false)
}

// within returns the fault that was met in the last while, unless the store has answered since.
func (o *outage) within(while time.Duration) error {
	if !o.ongoing.Load() {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.last) > while {
		return nil
	}
	return o.cause
}

// Stalled reports whether this process has said that it waits for the store, and still does.
func (s *Store) Stalled() bool {
	o := &s.outage
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.told && time.Since(o.last) < 2*longestSilence
}

// calm is how long ago the last fault was that lasted more than briefly.
func (o *outage) calm() time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	return time.Since(o.lastLong)
}
