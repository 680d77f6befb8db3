package testsuite_test

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/experiment"
)

func TestReusedTrialsAreNotPaidForAgain(t *testing.T) {
	p := emptyProject(t).scripted(threeModules, "game", "game", "game", "crash")
	p.serve()
	p.run(0, "ablate", "--id", "first", "--no-worker")
	const variants, shared = 8, 5
	assert.Equal(t, 4*shared, p.calls())

	sweep := func(args ...string) []string {
		return append([]string{"shapley", "--no-worker", "--json", "--id", "sweep", "--reuse", "first"}, args...)
	}
	p.run(2, sweep("--reuse", "absent")...).says(`no experiment "absent"`)
	p.run(2, sweep("--reuse", "")...).says("--reuse needs the id")
	p.run(2, sweep("--seed", "1")...).says("its seed is 0")
	p.edit("assay.yaml", "name:", "timeout: 1m\n  name:")
	p.run(2, sweep()...).says("harness.timeout changed")
	p.scripted(threeModules, "echo", "echo").run(2, sweep()...).says("scored none of these tasks")

	// One task asks something else, and another has a corrected oracle.
	p.scripted(threeModules, "game", "game", "game again", "crash")
	p.write("tasks.jsonl", strings.Replace(p.read("tasks.jsonl"), `"ok"`, `"wrong"`, 1))
	assert.Contains(t, p.run(0, sweep("--dry-run")...).stdout.String(), `"reused": 15`)
	assert.Contains(t, p.run(0, sweep()...).report().Warnings, "The answers of 15 of 32 trials were taken from first, and so are as old as it is.")
	assert.Equal(t, 4*shared+4*variants-3*shared, p.calls())
	p.run(2, sweep("--reuse", "sweep")...).says("choose another id")

	p.run(0, "shapley", "--id", "paid", "--no-worker")
	p.run(0, "delete", "first")
	outcomes := func(id string) (all []string) {
		for _, trial := range p.export(id) {
			all = append(all, trial.Outcome)
		}
		return all
	}
	assert.Equal(t, outcomes("paid"), outcomes("sweep"))
	assert.Contains(t, p.run(0, "rescore", "sweep").stdout.String(), "15 of 32 trials")
}

// tokenFigures are those of status and of a dry run.
type tokenFigures struct {
	Reused          int
	Spent, Estimate struct{ Tokens float64 }
}

func (c *process) tokenFigures() (f tokenFigures) {
	require.NoError(c.p, json.Unmarshal([]byte(c.stdout.String()), &f))
	return f
}

func TestReusedAnswersCostOnlyTheirJudging(t *testing.T) {
	p := emptyProject(t).configure("command: [sh, agent.sh]", "good", "bad")
	p.write("agent.sh", `cat >/dev/null; echo called >>calls.log; echo '{"output": "ok", "cost": {"tokens": 1000}}'`)
	p.judged("chat")
	p.serve()
	p.run(0, "run", "--id", "few", "--no-worker")

	const running, judging = 1000, 100
	more := []string{"run", "--id", "more", "--repeats", "3", "--reuse", "few", "--no-worker", "--json"}
	assert.EqualValues(t, 4*running+6*judging, p.run(0, append(more, "--dry-run")...).tokenFigures().Estimate.Tokens)
	assert.Equal(t, 3, p.run(0, more...).says("It takes 2 trials from few").report().Trials.Passed)
	assert.EqualValues(t, 4*running+6*judging, p.run(0, "status", "more", "--json").tokenFigures().Spent.Tokens)
	assert.Equal(t, 6, p.calls())
	assert.Equal(t, 2, strings.Count(p.run(0, "export", "more").stdout.String(), `"reused":true`))
}

func TestAnExperimentStaysUntilItsTrialsAreReused(t *testing.T) {
	p := emptyProject(t).scripted("", "ok", "ok", "ok")
	server, _, _ := p.serve()
	p.run(0, "run", "--id", "first", "--no-worker")
	p.run(0, "run", "--id", "slow", "--reuse", "first", "--rate", "1/h", "--detach")
	p.until("one trial is taken", func() bool { return p.status("slow").Trials.Passed == 1 })
	p.run(0, "pause", "slow")
	server.signal(syscall.SIGTERM).exits(0)

	p.run(2, "delete", "first").says("slow has yet to take 2 trials from first")
	assert.Equal(t, 2, p.run(0, "run", "--id", "slow", "--dry-run", "--json").tokenFigures().Reused)
	p.run(0, "resume", "slow", "--rate", "none").says("It takes 2 trials from first")
	p.run(0, "delete", "first")
	assert.Equal(t, 3, p.run(0, "run", "--reuse", "slow", "--json").report().Trials.Passed)
	assert.Equal(t, 3, p.calls())
}

func TestAReusedAnswerBringsItsWorkspace(t *testing.T) {
	p := emptyProject(t).coding("")
	p.codingTasks(fromRepo, "echo 42 >sum", "echo 43 >sum")
	p.run(0, "run", "--id", "first")
	counts := p.run(0, "run", "--reuse", "first", "--json").report().Trials
	assert.Equal(t, experiment.Counts{Planned: 2, Passed: 1, Failed: 1}, counts)
	assert.Len(t, p.lines("logs/agent"), 2)
}
