package store

import "sync"

// A turn keeps many goroutines from all making the same request. It guards no data.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

// take waits for a turn. One who is in a hurry goes ahead without it, since its
// holder may be waiting out an outage.
func (s *Store) take(t turn) (release func()) {
	select {
	case t <- struct{}{}:
		return func() { <-t }
	case <-s.hurry.Done():
		return func() {}
	}
}

// A memo keeps what has been read, which never changes. It keeps no error.
type memo[K comparable, V any] struct {
	values, turns sync.Map
}

func (m *memo[K, V]) get(s *Store, key K, load func() (V, error)) (V, error) {
	if value, ok := m.values.Load(key); ok {
		return value.(V), nil
	}
	t, _ := m.turns.LoadOrStore(key, newTurn())
	defer s.take(t.(turn))()
	if value, ok := m.values.Load(key); ok {
		return value.(V), nil
	}
	value, err := load()
	if err == nil {
		m.values.Store(key, value)
	}
	return value, err
}
