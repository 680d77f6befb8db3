package selector_test

import (
	"fmt"

	"github.com/assay/assay/selector"
)

// Until a checkpoint is promoted, every task gets the baseline.
func Example() {
	s, err := selector.Open(selector.Options{File: "testdata/assay.yaml"})
	if err != nil {
		panic(err)
	}
	choice := s.Select(selector.Query{Model: "scripted-small", Tags: []string{"small"}})
	fmt.Printf("%s: check is %s\n", choice.Profile, choice.Patch.Replace["check"])
	fmt.Println(choice.Reason)
	// Output:
	// small-fix: check is "never"
	// The baseline, because no checkpoint is promoted.
}
