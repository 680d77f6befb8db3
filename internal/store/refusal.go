package store

import (
	"errors"
	"fmt"
)

// A Refusal is an error in what was asked of a store or a data folder, or in how it is set up.
type Refusal struct{ Err error }

func (r Refusal) Error() string { return r.Err.Error() }
func (r Refusal) Unwrap() error { return r.Err }

func refuse(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

var errNewer = errors.New("use a newer Assay")

// CheckVersion refuses what is stored at a path, if its format is newer than this program knows.
func CheckVersion(path string, found, known int) error {
	if found > known {
		return refuse("%s has format version %d, and this Assay reads up to %d: %w", path, found, known, errNewer)
	}
	return nil
}
