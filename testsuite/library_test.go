package testsuite_test

import (
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/harness"
	"github.com/assay/assay/starter"
	"github.com/assay/assay/worker"
)

// goBot passes when its one useful module is on. Other inputs make it misbehave.
type goBot struct {
	off    []string
	outage *atomic.Bool
	stuck  <-chan struct{}
}

func (goBot) Name() string { return "go-bot" }

func (goBot) Modules() []harness.Module {
	return []harness.Module{{ID: "useful", Kind: harness.ModuleTool}, {ID: "idle", Kind: harness.ModuleMemory}}
}

func (b goBot) WithConfig(patch harness.Patch) (harness.Adapter, error) {
	b.off = patch.Disable
	return b, nil
}

func (b goBot) Run(_ context.Context, task harness.Task, _ harness.RunOptions) (harness.Result, error) {
	switch {
	case task.Oracle != nil:
		return harness.Result{}, errors.New("it saw the oracle")
	case task.Input == "panic":
		panic("out of range")
	case task.Input == "stuck":
		<-b.stuck
	case task.Input == "invalid":
		return harness.Result{Output: "ok", FinalState: json.RawMessage("{")}, nil
	case task.Input == "outage" && b.outage.Load():
		return harness.Result{}, &harness.Fault{Err: errors.New("provider down")}
	case slices.Contains(b.off, "useful"):
		return harness.Result{}, nil
	}
	return harness.Result{Output: "ok"}, nil
}

func goTasks(inputs ...string) (tasks []harness.Task) {
	for _, input := range inputs {
		tasks = append(tasks, harness.Task{ID: input, Input: input, Oracle: &harness.Oracle{ExpectedOutput: json.RawMessage(`"ok"`)}})
	}
	return tasks
}

func TestGoAdapterThroughTheLibraries(t *testing.T) {
	p := emptyProject(t)
	data := p.path(".assay")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	bot := goBot{outage: new(atomic.Bool), stuck: ctx.Done()}
	client, err := starter.New(starter.Options{Data: data})
	require.NoError(t, err)
	defer client.Close()
	sweep := starter.Experiment{ID: "sweep", Kind: starter.Shapley, Adapter: bot, Version: "1", Tasks: goTasks("a", "b", "c")}
	_, err = client.Start(ctx, sweep)
	require.ErrorContains(t, err, "assay serve")

	p.serve()
	_, err = client.Start(ctx, sweep)
	require.NoError(t, err)
	require.NoError(t, client.Pause(ctx, "sweep"))
	status, err := client.Status(ctx, "sweep")
	require.NoError(t, err)
	require.Equal(t, "paused", status.State)
	require.Equal(t, starter.Trials{Planned: 12, Pending: 12}, status.Trials)

	served := make(chan error)
	go func() {
		served <- worker.Serve(ctx, worker.Options{Data: data}, worker.Harness{Adapter: bot, Version: "1", Timeout: time.Second, Retries: new(0)})
	}()
	require.NoError(t, client.Resume(ctx, "sweep"))
	r, err := client.Wait(ctx, "sweep")
	require.NoError(t, err)
	require.Equal(t, "done", r.State)
	values := map[string]float64{}
	for _, m := range r.Modules {
		values[m.ID] = m.Shapley.Value
	}
	require.InDeltaMapValues(t, map[string]float64{"useful": 1, "idle": 0}, values, 1e-9)
	require.JSONEq(t, p.run(0, "report", "sweep", "--json").stdout.String(), string(r.JSON))

	sweep.Version = "2"
	_, err = client.Start(ctx, sweep)
	require.ErrorContains(t, err, "the version changed")
	sweep.ID, sweep.Kind = "", "no such kind"
	_, err = client.Start(ctx, sweep)
	require.ErrorContains(t, err, "no such kind")

	bot.outage.Store(true)
	id, err := client.Start(ctx, starter.Experiment{Kind: starter.Suite, Adapter: bot, Version: "1", Tasks: goTasks("a", "panic", "stuck", "invalid", "outage")})
	require.NoError(t, err)
	r, err = client.Wait(ctx, id)
	require.NoError(t, err)
	require.Equal(t, starter.Trials{Planned: 5, Passed: 1, Errored: 3, Unscored: 1}, r.Trials)
	bot.outage.Store(false)
	require.Equal(t, 2, p.run(0, "resume", id, "--json").says("written in Go").report().Trials.Passed)

	cancel()
	require.NoError(t, <-served)
}

func TestGoExample(t *testing.T) {
	p := emptyProject(t)
	out, err := exec.Command("go", "build", "-o", p.path("sweep"), "../examples/go/sweep").CombinedOutput()
	require.NoError(t, err, "%s", out)
	tasks, err := filepath.Abs("../examples/python/tasks.jsonl")
	require.NoError(t, err)
	p.serve()
	require.Regexp(t, `^Essential: lookup`, p.startProgram(p.path("sweep"), tasks).exits(0).stdout.String())
}
