package control

import (
	"fmt"

	"github.com/assay/assay/internal/experiment"
	"github.com/assay/assay/internal/store"
)

// countReused refuses a new experiment that would take nothing from the one that it is to reuse.
func (p *Proposal) countReused(s *store.Store) error {
	earlier, err := s.Experiment(p.Spec.Settings.Reuse)
	if err != nil {
		return err
	}
	snapshot, err := earlier.Snapshot()
	if err != nil {
		return err
	}
	ledger := snapshot.Ledger
	twins, err := p.Spec.TwinsIn(&ledger.Spec)
	if err != nil {
		if changes := ledger.Harness.Changes(p.Spec.Harness); len(changes) > 0 {
			err = fmt.Errorf("%w (%s)", err, List(changes))
		}
		return Refuse("no trial of %s can be reused: %w", earlier.ID(), err)
	}
	answered := map[string]bool{}
	for t := range ledger.Entries() {
		if t.Score.Outcome.Scored() {
			answered[ledger.TrialID(t.Round, t.Trial)] = true
		}
	}
	for _, t := range p.first.Trials {
		if answered[twins.ID(p.first, t)] {
			p.reused++
		}
	}
	if p.reused == 0 {
		return Refuse("no trial of %s can be reused: it has scored none of these tasks, as they are now, in the same variant and repeat", earlier.ID())
	}
	return nil
}

// A Lender gives an experiment the answers of the one that it reuses.
type Lender struct {
	earlier *store.Experiment
	twins   *experiment.Twins
}

// LenderOf is nil if the experiment reuses none, or if that one has been deleted.
func LenderOf(e *store.Experiment) (*Lender, error) {
	earlier, err := find(e.Store(), e.Spec.Settings.Reuse)
	if earlier == nil {
		return nil, err
	}
	ours, err := e.Frozen()
	if err != nil {
		return nil, err
	}
	theirs, err := earlier.Frozen()
	if err != nil {
		return nil, err
	}
	twins, _ := ours.TwinsIn(theirs) // it fitted at the start, so an error means a later namesake
	if twins == nil {
		return nil, nil
	}
	return &Lender{earlier, twins}, nil
}

// Answer returns that of a trial's twin, if it has one, without its score.
func (l *Lender) Answer(r *experiment.Round, t experiment.Trial) (answer store.Answer, ok bool, err error) {
	id := l.twins.ID(r, t)
	if id == "" {
		return answer, false, nil
	}
	if answer, ok, err = l.earlier.Answer(id); !ok {
		return answer, false, err
	}
	// A namesake's trials have the same ids, whatever they asked.
	now, err := find(l.earlier.Store(), l.earlier.ID())
	answer.Verdict, answer.From = nil, l.earlier.ID()
	return answer, now != nil && now.Incarnation == l.earlier.Incarnation, err
}
