package store

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A backend holds immutable bytes under keys, which are slash-separated paths. Each
// method tries once: [Store.try] decides what to do about [ErrAway] and [ErrFull].
type backend interface {
	// create stores data durably, unless the key is taken: then it returns [fs.ErrExist].
	create(ctx context.Context, key string, data []byte) error

	// read returns [fs.ErrNotExist] for a key that holds nothing.
	read(ctx context.Context, key string) ([]byte, error)

	// list returns a page of what is directly under a key, and the token of the next
	// page if there is one. The first page's token is empty.
	list(ctx context.Context, key, token string) (page []entry, next string, err error)

	// remove succeeds on a key that holds nothing.
	remove(ctx context.Context, key string) error

	// path names a key for people.
	path(key string) string
}

// An entry is an object, or a key that has others under it.
type entry struct {
	name string
	dir  bool
	info interface{ Info() (fs.FileInfo, error) } // in a folder, where a size costs a call
	size int64                                    // in a bucket
}

// create is the backend's, with retries.
func (s *Store) create(key string, data []byte) error {
	if err := s.Check(); err != nil {
		return err
	}
	inDoubt := false
	return s.tryWithin(writeSilence, func(ctx context.Context) error {
		err := s.files.create(ctx, key, data)
		if inDoubt && taken(err) {
			// A write whose reply was lost may have landed, and this is then its own.
			switch stored, readErr := s.files.read(ctx, key); {
			case readErr != nil:
				return readErr
			case slices.Equal(stored, data):
				return nil
			}
		}
		inDoubt = true
		return err
	})
}

func (s *Store) read(key string) (data []byte, err error) {
	if key != idKey+suffix {
		if err := s.recognise(); err != nil {
			return nil, err
		}
	}
	err = s.try(func(ctx context.Context) (err error) {
		data, err = s.files.read(ctx, key)
		return err
	})
	return data, err
}

func (s *Store) remove(key string) error {
	return s.try(func(ctx context.Context) error { return s.files.remove(ctx, key) })
}

// browse calls visit with each page of what is directly under a key.
func (s *Store) browse(key string, visit func([]entry) error) error {
	if err := s.recognise(); err != nil {
		return err
	}
	for token := ""; ; {
		var page []entry
		var next string
		err := s.try(func(ctx context.Context) (err error) {
			page, next, err = s.files.list(ctx, key, token)
			return err
		})
		if err == nil {
			err = visit(page)
		}
		if token = next; err != nil || token == "" {
			return err
		}
	}
}

// list returns the names directly under a key, sorted.
func (s *Store) list(key string) (names []string, err error) {
	err = s.browse(key, func(page []entry) error {
		for _, e := range page {
			names = append(names, e.name)
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// objects returns the names of the objects directly under a key, sorted.
func (s *Store) objects(key string) ([]string, error) {
	files, err := s.list(key)
	var names []string
	for _, file := range files {
		if name, ok := strings.CutSuffix(file, suffix); ok && !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

// walk visits everything that is stored under a key, at any depth.
func (s *Store) walk(key string, visit func(key string, e entry) error) error {
	return s.browse(key, func(page []entry) (err error) {
		for _, e := range page {
			if key := path.Join(key, e.name); e.dir {
				err = s.walk(key, visit)
			} else {
				err = visit(key, e)
			}
			if err != nil {
				break
			}
		}
		return err
	})
}

// holdsAny reports whether anything is stored under a key. Being listed is no proof: an
// emptied folder stays, and so does an emptied prefix on some servers.
func (s *Store) holdsAny(key string) (bool, error) {
	err := s.walk(key, func(string, entry) error { return fs.ErrExist })
	if taken(err) {
		return true, nil
	}
	return false, err
}

// Width is how many reads to have under way at once.
func (s *Store) Width() int {
	if s.Remote() {
		return 64
	}
	return 8
}

// Parallel calls read for 0 to n-1, [Store.Width] at a time, and begins no more after an error.
func (s *Store) Parallel(n int, read func(i int) error) error {
	group, going := errgroup.WithContext(context.Background())
	group.SetLimit(s.Width())
	for i := 0; i < n && going.Err() == nil; i++ {
		group.Go(func() error { return read(i) })
	}
	return group.Wait()
}
