package testsuite_test

import (
	"encoding/json"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/assay/assay/internal/store"
)

type diskUsage struct {
	store.Usage
	Data map[string]store.Amount
}

func (p *project) diskUsage(args ...string) (u diskUsage) {
	require.NoError(p, json.Unmarshal([]byte(p.run(0, append([]string{"store", "usage", "--json"}, args...)...).stdout.String()), &u))
	return u
}

func TestStoreForgetsADeletedExperiment(t *testing.T) {
	p := emptyProject(t).scripted("", times(4, "held")...)
	require.Zero(t, p.diskUsage().Objects)
	p.run(2, "delete", "x").says("no experiment")

	// Its workflow and its batch stay open in Temporal, as nobody is left to close them.
	c := p.start("run", "--id", "x", "--concurrency", "2")
	p.untilCalls(2)
	p.run(2, "delete", "x").says("x is running")
	p.run(2, "store", "copy", ".assay/store", "copy").says("pause these first: x")
	p.run(0, "pause", "x")
	p.run(2, "delete", "x").says("still finishing")
	c.kill()
	require.Contains(t, p.run(0, "delete", "x").stdout.String(), "Deleted x")
	p.run(2, "status", "x")

	p.scripted("timeout: 1m", times(3, "ok")...)
	require.Equal(t, 3, p.run(0, "run", "--id", "x", "--json").report().Trials.Passed)
	usage := p.diskUsage()
	require.EqualValues(t, 3, usage.Experiments["x"].Kinds["answers"].Objects)
	require.EqualValues(t, 1, usage.Kinds["tasks"].Objects)
	require.NotZero(t, usage.Data["temporal"].Bytes)
	require.NotContains(t, usage.Data, "store")
	require.Regexp(t, `(?s)EXPERIMENT.*\nx .*answers .*temporal `, p.run(0, "store", "usage").stdout.String())

	// A standing worker that has seen the old one finish takes up the new.
	server, _, _ := p.serve()
	for range 2 {
		p.until("it is deleted", func() bool {
			c := p.start("delete", "x")
			<-c.ended
			return c.cmd.ProcessState.Success()
		})
		require.Equal(t, 6, p.run(0, "run", "--id", "x", "--repeats", "2", "--no-worker", "--json").report().Trials.Passed)
	}
	server.kill()
	require.Equal(t, 2+3+6+6, p.calls())
}

func TestStoreCopiedIntoANewDataFolderIsIgnoredByGit(t *testing.T) {
	p := emptyProject(t)
	s, err := store.Open(p.path("theirs"))
	require.NoError(t, err)
	_, err = s.ID()
	require.NoError(t, err)
	p.run(0, "store", "copy", "theirs", ".assay/store")
	require.Equal(t, "*\n", p.read(".assay/.gitignore"))
}

func TestStoreAndDataFolderOfANewerAssayAreRefused(t *testing.T) {
	p := emptyProject(t).scripted("", "ok")
	const newer = `{"formatVersion": 2, "port": "of another shape", "value": []}`
	compressor, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	for file, text := range map[string]string{
		"store/id.json.zst":             string(compressor.EncodeAll([]byte(newer), nil)),
		"temporal/endpoints.json":       newer,
		"temporal/database/schema.json": newer,
		"workers/.format-2":             "",
	} {
		p.remove(".assay")
		p.write(".assay/"+file, text)
		for _, command := range []string{"run", "serve"} {
			p.run(2, command).says("has format version 2, and this Assay reads up to 1: use a newer Assay")
		}
		require.Equal(t, text, p.read(".assay/"+file))
	}
	require.Zero(t, p.calls())
}

func TestAWorkflowOfANewerAssayPausesItsExperiment(t *testing.T) {
	elsewhere := emptyProject(t)
	_, address, _ := elsewhere.serve()
	p := elsewhere.sibling().scripted("", "ok")
	p.run(0, "run", "--id", "x", "--detach", "--address", address)
	c := dial(t, address)
	ours, err := c.DescribeWorkflowExecution(t.Context(), "x", "")
	require.NoError(t, err)
	_, err = c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{
		ID: "x", TaskQueue: ours.GetExecutionConfig().GetTaskQueue().GetName(), WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING,
	}, "Suite", map[string]any{"formatVersion": 2})
	require.NoError(t, err)

	p.start("worker", "--address", address)
	p.until("it is paused", func() bool { return p.status("x").State == "paused" })
	require.Contains(t, p.status("x").Reason, "has format version 2, and this worker's Assay reads up to 1")
	require.Zero(t, p.calls())
}
