package experiment

import (
	"iter"

	"github.com/assay/assay/harness"
)

// A Ledger is an experiment and everything known about its trials so far.
type Ledger struct {
	Spec
	Rounds []Round

	// Scores[r][i] belongs to Rounds[r].Trials[i].
	Scores [][]Score
}

// Add appends a round whose trials are all pending.
func (l *Ledger) Add(r Round) {
	l.Rounds = append(l.Rounds, r)
	l.Scores = append(l.Scores, make([]Score, len(r.Trials)))
}

// An Entry is one trial of a ledger.
type Entry struct {
	Trial
	Round *Round
	Score *Score
}

// Patch is the trial's variant.
func (e Entry) Patch() harness.Patch { return e.Round.Variants[e.Variant] }

// Entries visits every planned trial, in the order of the plan.
func (l *Ledger) Entries() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for r := range l.Rounds {
			for i, t := range l.Rounds[r].Trials {
				if !yield(Entry{t, &l.Rounds[r], &l.Scores[r][i]}) {
					return
				}
			}
		}
	}
}

// Counts tallies the ledger's trials.
func (l *Ledger) Counts() Counts {
	var c Counts
	for e := range l.Entries() {
		c.Planned++
		c.Pending++
		c.Finish(e.Score.Outcome)
	}
	return c
}
