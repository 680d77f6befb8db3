package testsuite_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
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
