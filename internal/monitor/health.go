package monitor

import (
	"errors"
	"maps"
	"slices"
	"time"
)

// What a worker needs.
const (
	Temporal = "Temporal"
	Store    = "The store"
)

// A check that hangs reports nothing, so good news goes stale.
const staleAfter = 20 * time.Second

// Report notes whether [Temporal] or the [Store] has just answered.
func (m *Monitor) Report(what string, answered bool) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.answered[what] = (time.Time{}); answered {
		m.answered[what] = time.Now()
	}
}

// Drain notes that the worker is leaving.
func (m *Monitor) Drain() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.draining = true
}

// health quotes no error, since anyone who can reach the port may ask.
func (m *Monitor) health() (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.draining {
		return errors.New("it is draining")
	}
	for _, what := range slices.Sorted(maps.Keys(m.answered)) {
		if time.Since(m.answered[what]) > staleAfter {
			err = errors.Join(err, errors.New(what+" is not answering"))
		}
	}
	return err
}
