package testsuite_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	reports "github.com/assay/assay/internal/report"
	"github.com/assay/assay/selector"
)

// tunable has an agent that does best at level 2, and then at level 1.
func (p *project) tunable(levels string) *project {
	p.scripted("sources: [prompt.txt]", times(30, "level")...).write("prompt.txt", "one")
	p.write("assay.yaml", p.read("assay.yaml")+"tune:\n  coordinates: {level: "+levels+"}\n")
	return p
}

func (c *process) tuned() (r reports.Tune) {
	c.p.Helper()
	c.report()
	require.NoError(c.p, json.Unmarshal([]byte(c.stdout.String()), &r))
	return r
}

func TestKillsChangeNothingInATune(t *testing.T) {
	args := []string{"tune", "--budget", "300", "--json"}
	calm := emptyProject(t).tunable("[0, 1, 2, 3]")
	calm.run(2, "tune", "--budget", "50").says("the smallest that would do is 120")
	want := calm.run(0, args...)
	r := want.tuned()
	assert.JSONEq(t, "2", string(r.Cells[0].Replace["level"]))
	assert.Equal(t, r.Trials.Planned, calm.calls())
	calm.run(2, "resume", r.ID, "--budget", "600").says("held-out tasks can be used once")

	p := calm.sibling().tunable("[0, 1, 2, 3]")
	p.env = []string{"PAUSE=20ms"}
	for _, calls := range []int{20, 90, r.Trials.Planned - 40} {
		c := p.start(append(args, "--concurrency", "3")...)
		p.untilCalls(calls)
		c.kill()
	}
	got := p.run(0, args...).says("Resuming").tuned()
	got.Cells[0].Checkpoint = r.Cells[0].Checkpoint // which has the date in it
	assert.Equal(t, r, got)
}

func TestACheckpointsWholeLife(t *testing.T) {
	p := emptyProject(t)
	tune := func(levels string) string {
		return *p.tunable(levels).run(0, "tune", "--budget", "300", "--json").tuned().Cells[0].Checkpoint
	}
	selected := func(want, level, reason string) {
		t.Helper()
		var printed struct{ Checkpoint, Reason string }
		require.NoError(t, json.Unmarshal([]byte(p.run(0, "checkpoint", "select", "--task", "t0", "--json").stdout.String()), &printed))
		s, err := selector.Open(selector.Options{File: p.path("assay.yaml")})
		require.NoError(t, err)
		got := s.Select(selector.Query{})
		assert.Equal(t, []string{want, want, level, printed.Reason}, []string{printed.Checkpoint, got.Checkpoint, string(got.Patch.Replace["level"]), got.Reason})
		assert.Contains(t, got.Reason, reason)
	}
	first, second := tune("[0, 1]"), tune("[0, 2]")
	selected("", "0", "no checkpoint is promoted")
	p.run(2, "checkpoint", "promote", first).says("is not admitted")
	for _, id := range []string{first, second} {
		assert.Equal(t, 12, p.run(0, "checkpoint", "admit", id[:12], "--budget", "120", "--json").tuned().Cells[0].Finalist.Tasks)
	}
	selected("", "0", "no checkpoint is promoted")

	p.run(0, "checkpoint", "promote", first, "--by", "release", "--why", "it \x1b[2J helps")
	racers := []*process{p.start("checkpoint", "promote", second), p.start("checkpoint", "promote", second)}
	racers[0].exits(0)
	racers[1].exits(0)
	selected(second, "2", "is promoted")
	p.run(0, "checkpoint", "rollback")
	selected(first, "1", "is promoted")
	assert.Contains(t, p.run(0, "checkpoint", "show", first).stdout.String(), `by release: it \x1b[2J helps`)

	pinned := p.run(0, "run", "--checkpoint", second, "--id", "pinned", "--json")
	assert.Greater(t, pinned.report().PassRate.Value, 0.9)
	assert.Contains(t, p.run(0, "export", "pinned").stdout.String(), `"replace":{"level":2}`)
	p.run(2, "run", "--id", "pinned").says("another checkpoint")

	p.write("prompt.txt", "two")
	selected("", "0", "source prompt.txt changed")
	p.run(2, "checkpoint", "admit", first).says("does not carry over")
	p.write("prompt.txt", "one")

	p.write("other.jsonl", strings.ReplaceAll(strings.ReplaceAll(p.read("tasks.jsonl"), `"level"`, `"echo"`), `"t`, `"other`))
	p.run(1, "checkpoint", "admit", first, "--tasks", "other.jsonl", "--budget", "120", "--id", "other")
	p.run(1, "report", "other", "--html", "admission.html")
	require.Contains(t, p.read("admission.html"), "assay checkpoint admit "+first+" --tasks FILE")
	require.Contains(t, p.read("admission.html"), "with new seeds")
	selected("", "0", "failed its latest admission")

	file := fmt.Sprintf(".assay/store/checkpoints/%s.json.zst", first)
	decoder, _ := zstd.NewReader(nil)
	encoder, _ := zstd.NewWriter(nil)
	text, err := decoder.DecodeAll([]byte(p.read(file)), nil)
	require.NoError(t, err)
	p.remove(file)
	p.write(file, string(encoder.EncodeAll([]byte(strings.Replace(string(text), `"level":1`, `"level":3`, 1)), nil)))
	p.run(2, "checkpoint", "show", first).says("fails its digest")
	assert.Contains(t, p.run(2, "checkpoint", "list").stdout.String(), second)
	selected("", "0", "fails its digest")
	p.run(0, "checkpoint", "rollback", first)
}

func TestTheTuneDemo(t *testing.T) {
	var got []string
	for _, c := range emptyProject(t).run(0, "demo", "tune", "--json").tuned().Cells {
		require.True(t, c.Improved, c.Reason)
		got = append(got, reports.Choices(c.Finalist.Choices))
	}
	assert.Equal(t, []string{"check=numbers", "no runbook", "effort=high", "no runbook"}, got)
}
