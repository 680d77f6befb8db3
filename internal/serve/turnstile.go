package serve

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/assay/assay/internal/experiment"
	"github.com/assay/assay/internal/message"
)

const (
	// A trial that takes longer gains under 1% from the next one's being at hand.
	quickTrial = 5 * time.Second

	// An unscored trial keeps its slot this long, for its batch to tell whether there is an outage.
	unscoredHold = 250 * time.Millisecond
)

// A turnstile holds the concurrency when trials are handed out ahead of their slots.
// It can only do so for a worker that has them all.
type turnstile struct {
	// sole reports whether no other worker of the experiment is alive. That can
	// be known only among those that share a data folder.
	sole func() bool

	// alone reports whether Temporal has seen no other worker lately.
	alone func() bool

	slots   sync.Map // for each limit, a channel of that capacity
	running sync.Map // the trials that have a slot
}

func (t *turnstile) admit(ctx context.Context, args []any, run func() (any, error)) (any, error) {
	trial, _ := trialOf(ctx, args)
	if _, again := t.running.Load(trial); again || trial.Limit == 0 {
		return run() // a second delivery joins the first, in its slot
	}
	value, _ := t.slots.LoadOrStore(trial.Limit, make(chan struct{}, trial.Limit))
	slots := value.(chan struct{})
	if err := enter(ctx, slots); err != nil {
		return nil, err
	}
	leave := func() { <-slots }
	sole := t.sole()
	if trial.Ahead && !sole {
		leave()
		return message.Ran{Stopped: true}, nil
	}

	t.running.Store(trial, nil)
	var ran message.Ran
	defer func() {
		t.running.Delete(trial)
		if trial.Ahead && ran.Outcome == experiment.Unscored && !ran.Void {
			time.AfterFunc(unscoredHold, leave)
		} else {
			leave()
		}
	}()
	began := time.Now()
	result, err := run()
	if err != nil {
		return result, err
	}
	ran = result.(message.Ran)
	ran.Quick = !trial.Ahead && sole && t.alone() && ran.Outcome.Scored() && time.Since(began) < quickTrial
	return ran, nil
}

// enter takes a slot, in the order of arrival. A trial that need not wait is never dropped.
func enter(ctx context.Context, slots chan<- struct{}) error {
	select {
	case slots <- struct{}{}:
		return nil
	default:
	}
	select {
	case slots <- struct{}{}:
		return nil
	case <-activity.GetWorkerStopChannel(ctx):
		return message.Dropped("the worker is leaving")
	case <-ctx.Done():
		return message.Dropped("the wait was cut short")
	}
}
