package store

import (
	"fmt"
	"strconv"
	"time"
)

const (
	// On a bucket, workers go by events and by others' spending that are up to this old.
	lag = 250 * time.Millisecond

	// An experiment that is held open looks this often to see whether it has been deleted.
	recheckFolder, recheckBucket = 500 * time.Millisecond, 4 * time.Second
)

// Latest returns the end of the log. For an experiment that has been deleted, the error
// is [ErrNoExperiment], even if another has taken its id.
func (e *Experiment) Latest() (Event, error) {
	for {
		latest, _ := e.known()
		next, ok, err := lookup[Event](e.store, e.eventKey(latest.Number+1))
		if err == nil {
			err = e.checkCurrent(ok)
		}
		if err != nil {
			return latest, err
		}
		if !ok {
			return e.learn(latest, true), nil
		}
		e.learn(next, false)
	}
}

// checkLog makes sure that the log does not go on past a lost event, at which Latest would
// stop, and so bring back an old state or old scores.
func (e *Experiment) checkLog() error {
	names, err := e.store.objects(e.key("events"))
	last := 0
	for _, name := range names {
		number, _ := strconv.Atoi(name) // any other name is not an event's
		last = max(last, number)
	}
	latest, _ := e.known()
	if err == nil && latest.Number < last {
		if latest, err = e.Latest(); err == nil && latest.Number < last {
			return e.store.missing(e.eventKey(latest.Number + 1))
		}
	}
	return err
}

// Recent is [Experiment.Latest] for a trial that is about to start, or has ended. On a
// bucket all the trials of a moment share one request.
func (e *Experiment) Recent() (Event, error) {
	if e.store.Remote() {
		if latest, fresh := e.known(); fresh {
			return latest, nil
		}
		defer e.store.take(e.asking)()
		if latest, fresh := e.known(); fresh {
			return latest, nil
		}
	}
	return e.Latest()
}

// KnownEvent is [Experiment.Latest] for a trial whose agent is running. It never waits
// for a bucket, since the wait would count against the agent's time.
func (e *Experiment) KnownEvent() (Event, error) {
	if !e.store.Remote() {
		return e.Latest()
	}
	latest, _ := e.known()
	return latest, nil
}

func (e *Experiment) known() (_ Event, fresh bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.latest, time.Since(e.heard) < lag
}

// learn takes in an event, and returns the last that is known. Pass last if the log
// has just been seen to end there.
func (e *Experiment) learn(ev Event, last bool) Event {
	e.mu.Lock()
	defer e.mu.Unlock()
	if ev.Number > e.latest.Number {
		e.latest = ev
	}
	if last {
		e.heard = time.Now()
	}
	return e.latest
}

// checkCurrent makes sure, now or else from time to time, that the id is still this experiment's.
func (e *Experiment) checkCurrent(now bool) error {
	interval := recheckFolder
	if e.store.Remote() {
		interval = recheckBucket
	}
	if at := e.confirmed.Load(); !now && at != nil && time.Since(*at) < interval {
		return nil
	}
	record, ok, err := lookup[struct{ Incarnation string }](e.store, recordKey(e.ID()))
	if err != nil {
		return err
	}
	if !ok || record.Incarnation != e.Incarnation {
		e.confirmed.Store(nil)
		return fmt.Errorf("%w %q in %s: it has been deleted", ErrNoExperiment, e.ID(), e.store)
	}
	e.confirmed.Store(new(time.Now()))
	return nil
}

// Current returns [ErrNoExperiment] if the experiment has been deleted since it was opened.
func (e *Experiment) Current() error { return e.checkCurrent(true) }
