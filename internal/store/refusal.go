package store

import "fmt"

// A Refusal is an error in what was asked of a store, or in how it is set up.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

func refuse(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }
