package testsuite_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"

	"github.com/assay/assay/internal/experiment"
)

func TestSuspensionIsNotTheAgentsTime(t *testing.T) {
	p := emptyProject(t).scripted("timeout: 5s", times(8, "held")...)
	c := p.start("run", "--json")
	p.untilCalls(8)
	c.signal(syscall.SIGSTOP)
	time.Sleep(6 * time.Second)
	c.signal(syscall.SIGCONT)
	p.write("release", "")
	require.Equal(t, 8, c.exits(0).report().Trials.Passed)
	require.Equal(t, 8, p.calls())
}

func TestShutdownIsNotTheAgentsError(t *testing.T) {
	p := emptyProject(t).scripted("", "hang")
	c := p.start("run", "--json")
	p.until("the agent hangs", func() bool { return len(p.lines("pids.log")) == 3 })
	c.signal(syscall.SIGTERM)
	for _, line := range p.lines("pids.log") {
		pid, err := strconv.Atoi(line[0])
		require.NoError(t, err)
		_ = syscall.Kill(pid, syscall.SIGTERM) // it may be gone already
	}
	require.Equal(t, experiment.Counts{Planned: 1, Pending: 1}, c.exits(130).report().Trials)
}

func TestAClosedPipePauses(t *testing.T) {
	p := emptyProject(t).scripted("", "held")
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	defer writer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, assay, "run", "--id", "x")
	cmd.Dir, cmd.Stderr = p.dir, writer
	require.EqualError(t, cmd.Run(), "exit status 130")
	require.Equal(t, "paused", p.status("x").State)
}

func TestOneServerRunsAnExperimentAtATime(t *testing.T) {
	elsewhere := emptyProject(t)
	_, address, _ := elsewhere.serve()
	p := elsewhere.sibling().scripted("", times(6, "held")...)
	first := p.start("run", "--id", "x", "--concurrency", "2", "--address", address)
	p.untilCalls(2)
	p.run(2, "resume", "x").says("another Temporal server")
	server, _, _ := p.serve()
	p.until("the standing worker has declined", func() bool { return server.said("Not serving x") })
	require.Equal(t, 2, p.calls())

	first.kill()
	server.kill()
	p.write("release", "")
	require.Equal(t, 6, p.run(0, "resume", "x", "--json").report().Trials.Passed)
	require.Equal(t, 6+2, p.calls())
}

func TestACopiedFolderUsesItsOwnServer(t *testing.T) {
	original := emptyProject(t).scripted("", "ok")
	_, address, _ := original.serve()
	copied := original.sibling()
	require.NoError(t, os.CopyFS(copied.dir, os.DirFS(original.dir)))
	copied.remove(".assay/temporal/database") // which makes its own server slow to start
	copied.run(0, "run", "--id", "x")
	_, err := dial(t, address).DescribeWorkflowExecution(t.Context(), "x", "")
	require.ErrorAs(t, err, new(*serviceerror.NotFound))
}

func TestUnusableDatabaseLosesNoExperiment(t *testing.T) {
	p := emptyProject(t).scripted("", "ok", "held")
	c := p.start("run", "--id", "x")
	p.untilCalls(2)
	p.until("one trial is stored", func() bool { return p.status("x").Trials.Passed == 1 })
	c.kill()
	const database = ".assay/temporal/database/"
	p.remove(database + "temporal.db-wal")
	for _, content := range []string{"", "not a database"} {
		p.write(database+"temporal.db", content)
		require.NotContains(t, p.run(4, "resume", "x").says("move that folder away").stderr.String(), "[Fx]")
	}
	p.edit(database+"schema.json", `"execution":"`, `"execution":"9`)
	p.run(2, "run", "--id", "new").says("use the Assay that wrote it")
	require.Equal(t, "paused", p.status("new").State)
	p.edit(database+"schema.json", `"formatVersion":1`, `"formatVersion":2`)
	p.run(2, "resume", "x").says("use a newer Assay")
	p.remove(database + "schema.json")
	p.run(4, "resume", "x").says("move that folder away")

	p.remove(database)
	p.write("release", "")
	require.Equal(t, 2, p.run(0, "resume", "x", "--json").report().Trials.Passed)
	require.Equal(t, 3, p.calls())
}

func TestMissingObjectsAreNeverPassedOver(t *testing.T) {
	p := emptyProject(t).scripted("", "ok", "ok")
	p.run(0, "run", "--id", "x")
	lost, dir := p.export("x")[0].TrialID, ".assay/store/experiments/x"
	p.remove(filepath.Join(dir, "answers", lost+".json.zst"))
	p.run(4, "rescore", "x").says(lost, "missing")
	p.run(0, "report", "x")

	p.remove(filepath.Join(dir, "scorings/first/segments"))
	require.Contains(t, p.run(4, "report", "x", "--json").report().Warnings[0], "lost the outcome of 1 trial")
}
