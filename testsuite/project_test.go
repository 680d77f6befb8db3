package testsuite_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/cli"
	"github.com/assay/assay/internal/experiment"
)

// The end-to-end tests run real assay processes, each with a real Temporal
// server. This test binary is that program when it is called by that name.
var assay, agent string

// patience bounds every wait. It is no measure of speed.
const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "assay" {
		os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr))
	}
	// These would send the tests to the developer's own server or bucket.
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "TEMPORAL_") || strings.HasPrefix(name, "AWS_") || name == "ASSAY_TOKEN" {
			os.Unsetenv(name)
		}
	}
	// An S3 client with no credentials would otherwise ask the machine's metadata address for some.
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	bin, err := os.MkdirTemp("", "assay-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	assay, agent = filepath.Join(bin, "assay"), filepath.Join(bin, "agent")
	self, err := os.Executable()
	if err = cmp.Or(err, os.Symlink(self, assay)); err != nil {
		panic(err)
	}
	if out, err := exec.Command("go", "build", "-o", agent, "./testdata/agent").CombinedOutput(); err != nil {
		panic(fmt.Sprint(err, string(out)))
	}
	m.Run()
}

// A project is a user's folder.
type project struct {
	testing.TB
	dir    string
	binary string
	env    []string
}

func emptyProject(t testing.TB) *project {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	return (&project{TB: t, binary: assay}).sibling()
}

// sibling is another empty project in the same test. Its path has characters
// that mean something in a URI or a shell.
func (p *project) sibling() *project {
	dir := filepath.Join(p.TempDir(), "my bot #1 100%?")
	require.NoError(p, os.Mkdir(dir, 0o700))
	return &project{TB: p.TB, dir: dir, binary: p.binary}
}

// scripted sets the project up with the scripted agent, further lines of its
// harness block, and one task for each input. A task passes on the output "ok".
func (p *project) scripted(harness string, inputs ...string) *project {
	return p.configure(fmt.Sprintf("command: [%q]\n%s", agent, harness), inputs...)
}

func (p *project) configure(harness string, inputs ...string) *project {
	p.write("assay.yaml", "harness:\n  name: scripted\n  "+strings.ReplaceAll(harness, "\n", "\n  ")+"\ntasks: tasks.jsonl\n")
	var tasks strings.Builder
	for i, input := range inputs {
		fmt.Fprintf(&tasks, `{"id": "t%d", "input": %q, "oracle": {"expectedOutput": "ok"}}`+"\n", i, input)
	}
	p.write("tasks.jsonl", tasks.String())
	return p
}

const threeModules = "modules: [{id: a, kind: tool}, {id: b, kind: tool}, {id: c, kind: memory}]"

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(name, text string) {
	require.NoError(p, os.MkdirAll(filepath.Dir(p.path(name)), 0o700))
	require.NoError(p, os.WriteFile(p.path(name), []byte(text), 0o600))
}

func (p *project) read(name string) string {
	text, err := os.ReadFile(p.path(name))
	require.NoError(p, err)
	return string(text)
}

func (p *project) edit(name, from, to string) {
	text := p.read(name)
	require.Contains(p, text, from)
	p.write(name, strings.ReplaceAll(text, from, to))
}

func (p *project) remove(name string) { require.NoError(p, os.RemoveAll(p.path(name))) }

// lines returns the words on each line of a log that the agent keeps.
func (p *project) lines(name string) (lines [][]string) {
	text, _ := os.ReadFile(p.path(name)) // absent until the first call
	for line := range strings.Lines(string(text)) {
		lines = append(lines, strings.Fields(line))
	}
	return lines
}

func (p *project) calls() int { return len(p.lines("calls.log")) }

func (p *project) until(what string, condition func() bool) {
	p.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		require.True(p, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

func (p *project) untilCalls(n int) {
	p.Helper()
	p.until(fmt.Sprint("the agent has had ", n, " calls"), func() bool { return p.calls() >= n })
}

// untilAgentsAreGone waits for every process that the agent noted to end.
func (p *project) untilAgentsAreGone() {
	p.Helper()
	require.NotEmpty(p, p.lines("pids.log"))
	for _, line := range p.lines("pids.log") {
		pid, err := strconv.Atoi(line[0])
		require.NoError(p, err)
		p.until("process "+line[0]+" has ended", func() bool {
			stat, _ := os.ReadFile("/proc/" + line[0] + "/stat") // a container may never reap its zombies
			return syscall.Kill(pid, 0) != nil || bytes.Contains(stat, []byte(") Z "))
		})
	}
}

// An output can be read while a process writes to it.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(b)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// A process is one command.
type process struct {
	p              *project
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

func (p *project) start(args ...string) *process { return p.startProgram(p.binary, args...) }

func (p *project) startProgram(program string, args ...string) *process {
	c := &process{p: p, cmd: exec.Command(program, args...), ended: make(chan struct{})}
	c.cmd.Dir, c.cmd.Env, c.cmd.Stdout, c.cmd.Stderr = p.dir, append(os.Environ(), p.env...), &c.stdout, &c.stderr
	require.NoError(p, c.cmd.Start())
	go func() {
		_ = c.cmd.Wait()
		close(c.ended)
	}()
	p.Cleanup(c.kill)
	return c
}

func (c *process) kill() {
	_ = c.cmd.Process.Kill()
	<-c.ended
}

func (c *process) signal(s syscall.Signal) *process {
	require.NoError(c.p, c.cmd.Process.Signal(s))
	return c
}

func (c *process) exits(status int) *process {
	c.p.Helper()
	select {
	case <-c.ended:
	case <-time.After(patience):
		c.signal(syscall.SIGQUIT)
		<-c.ended
	}
	require.Equal(c.p, status, c.cmd.ProcessState.ExitCode(), "%s\n%s\n%s", c.cmd.Args, &c.stdout, &c.stderr)
	return c
}

func (c *process) said(text string) bool { return strings.Contains(c.stderr.String(), text) }

func (c *process) says(text ...string) *process {
	c.p.Helper()
	for _, want := range text {
		require.Contains(c.p, c.stderr.String(), want)
	}
	return c
}

func (p *project) run(status int, args ...string) *process {
	p.Helper()
	return p.start(args...).exits(status)
}

// serve starts a standing server, and returns it with its addresses.
func (p *project) serve(flags ...string) (c *process, address, ui string) {
	c = p.start(append([]string{"serve", "--json"}, flags...)...)
	var at struct{ Address, UI string }
	p.until("the server is up", func() bool { return json.Unmarshal([]byte(c.stdout.String()), &at) == nil })
	return c, at.Address, at.UI
}

type estimate struct{ Value, Low, High float64 }

type report struct {
	FormatVersion           int
	ID, Kind, State, Reason string
	Warnings                []string
	Trials                  experiment.Counts
	PassRate, Full, Empty   *estimate
	Bounds                  struct{ Worst, Best float64 }
	Modules                 []struct {
		ID                   string
		LeaveOneOut, Shapley *estimate
	}
}

func (c *process) report() (r report) {
	c.p.Helper()
	require.NoError(c.p, json.Unmarshal([]byte(c.stdout.String()), &r), c.stdout.String())
	require.Equal(c.p, 1, r.FormatVersion)
	require.NotNil(c.p, r.Warnings)
	require.Equal(c.p, r.Trials.Planned, r.Trials.Pending+r.Trials.Finished())
	return r
}

func (p *project) status(id string) report { return p.run(0, "status", id, "--json").report() }

type trial struct {
	TrialID, Task, Outcome string
	Disable, Reasons       []string
	Repeat                 int
	Seed                   int64
	Result                 struct{ FinalState json.RawMessage }
}

func (p *project) export(id string, args ...string) (trials []trial) {
	for line := range strings.Lines(p.run(0, append([]string{"export", id}, args...)...).stdout.String()) {
		var t trial
		require.NoError(p, json.Unmarshal([]byte(line), &t))
		trials = append(trials, t)
	}
	return trials
}

func times(n int, input string) []string {
	inputs := make([]string, n)
	for i := range inputs {
		inputs[i] = input
	}
	return inputs
}
