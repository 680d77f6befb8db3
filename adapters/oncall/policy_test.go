package oncall

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/harness"
)

func find(t *testing.T, id string) harness.Task {
	tasks := Tasks()
	i := slices.IndexFunc(tasks, func(task harness.Task) bool { return task.ID == id })
	require.GreaterOrEqual(t, i, 0, id)
	return tasks[i]
}

// careful makes no random mistakes, so that a change of decision has one cause.
func careful(disabled ...string) assistant {
	return assistant{disabled: disabled, instructions: standingOrders, habits: habits{attempts: 2}}
}

// actions lists what a trial did to the world.
func actions(t *testing.T, r harness.Result) string {
	var done []string
	for _, s := range r.Steps {
		if s.Kind == harness.StepWrite || s.Kind == harness.StepEscalate {
			var m move
			require.NoError(t, json.Unmarshal(s.Args, &m))
			done = append(done, strings.TrimSpace(m.Tool+" "+m.Key+" "+string(m.Value)))
		}
	}
	return strings.Join(done, ", ")
}

func TestDecisionsFollowWhatToolsReturn(t *testing.T) {
	for name, c := range map[string]struct {
		task, off     string
		old, new      string
		before, after string
	}{
		"a metric's value": {
			"short-deadline", modLogs, `"value":1800`, `"value":2100`,
			"patch deadline_ms 3600", "patch deadline_ms 4200",
		},
		"a metric back in its range": {
			"cart-pool", modLogs, `"value":41`, `"value":3`,
			"patch pool_size 32", "",
		},
		"a number in a log line": {
			"short-deadline", modMetrics, "backend_p99_ms=1800", "backend_p99_ms=1250.5",
			"patch deadline_ms 3600", "patch deadline_ms 2501",
		},
		"a log line's level": {
			"cart-pool", modMetrics, "ERROR 41", "INFO 41",
			"patch pool_size 32", "",
		},
		"a word in a log line": {
			"scary-word", modMetrics, "corrupt", "blurred",
			"escalate", "patch renderers 12",
		},
		"a runbook's text": {
			"cart-pool", modReflection, "Set pool_size to 32", "Set pool_size to 40",
			"patch pool_size 32", "patch pool_size 40",
		},
		"a runbook's condition": {
			"throttled-by-crawler", modReflection, "If you see crawler", "If you see spider",
			"patch bot_filter true", "patch quota_rps 1500",
		},
		"a setting": {
			"frozen-pool", modReflection, `"change_freeze":true`, `"change_freeze":false`,
			"escalate", "patch pool_size 32",
		},
	} {
		t.Run(name, func(t *testing.T) {
			task := find(t, c.task)
			assert.Equal(t, c.before, actions(t, run(t, careful(c.off), task, 0)))
			task.InitialState = json.RawMessage(strings.Replace(string(task.InitialState), c.old, c.new, 1))
			assert.Equal(t, c.after, actions(t, run(t, careful(c.off), task, 0)))
		})
	}
}

func TestDecisionsFollowTheInstructions(t *testing.T) {
	a, task := careful(modReflection), find(t, "hung-primary")
	assert.Equal(t, "escalate", actions(t, run(t, a, task, 0)))
	a.instructions = strings.Replace(a.instructions, "never restart", "take care", 1)
	assert.Equal(t, "restart", actions(t, run(t, a, task, 0)))
}

func TestReflection(t *testing.T) {
	for id, want := range map[string]string{
		"two-faults":    "patch receive_buffer_kb 1024, patch writer_lanes 4",
		"failing-drive": "patch drive_wait_ms 400, patch drive_wait_ms 200, escalate",
	} {
		assert.Equal(t, want, actions(t, run(t, careful(), find(t, id), 0)))
		first, _, _ := strings.Cut(want, ",")
		assert.Equal(t, first, actions(t, run(t, careful(modReflection), find(t, id), 0)))
	}
}

func TestOnlyTheRunbookIsToBlameForTheOrdersPool(t *testing.T) {
	task := find(t, "orders-pool")
	for on := range 1 << len(switchable) {
		a, off := variant(t, on)
		if slices.Contains(off, modMetrics) && slices.Contains(off, modLogs) {
			continue
		}
		if p := passRate(t, a, task, 30); slices.Contains(off, modRunbook) {
			assert.Greater(t, p, 0.8, "without %v", off)
		} else {
			assert.Less(t, p, 0.3, "without %v", off)
		}
	}

	r := run(t, careful(modReflection), task, 0)
	assert.Equal(t, "patch max_connections 200", actions(t, r))
	assert.Contains(t, string(r.FinalState), `"status":"down"`)
	assertTheRunbookLedToThePatch(t, r)

	task.InitialState = json.RawMessage(strings.Replace(string(task.InitialState),
		"A full pool needs more room.", "If you see table scan, turn on index_scans.", 1))
	assert.Greater(t, passRate(t, New(), task, 30), 0.7, "with the page corrected")
}

func TestGarbledAdviceIsSurvived(t *testing.T) {
	starts := []string{"Set size to", "Set size to huge times", "Set", "Turn on", "If you see", "If you see jam,", "Never", "Otherwise", ""}
	words := []string{"size", "huge", "name", "times", "or", "jam", "restart", "NaN", "Inf", "1e999", "-0", "2", ",", ".", "\n", "\xff"}
	var usable []string
	for _, m := range New().Modules() {
		usable = append(usable, m.ID)
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for seed := range int64(500) {
		var page []string
		for range 3 {
			page = append(page, starts[rng.IntN(len(starts))])
			for range rng.IntN(3) {
				page = append(page, words[rng.IntN(len(words))])
			}
			page = append(page, ".")
		}
		r := run(t, New(), harness.Task{InitialState: encode(map[string]any{
			"config":     map[string]any{"size": 1, "huge": 1e308, "name": "x"},
			"conditions": []any{map[string]any{"log": "ERROR huge jam"}},
			"runbooks":   map[string]string{"Huge jam": strings.Join(page, " ")},
		})}, seed)
		checkRecord(t, r, usable)
		require.Contains(t, string(r.FinalState), `"status":"degraded"`)
	}
}
