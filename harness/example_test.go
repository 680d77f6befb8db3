package harness_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/harness"
)

// A shouter is a whole agent, with one module.
type shouter struct{ quiet bool }

func (shouter) Name() string { return "shouter" }

func (shouter) Modules() []harness.Module {
	return []harness.Module{{ID: "shout", Kind: harness.ModuleTool}}
}

func (s shouter) WithConfig(patch harness.Patch) (harness.Adapter, error) {
	return shouter{quiet: s.quiet || slices.Contains(patch.Disable, "shout")}, nil
}

func (s shouter) Run(_ context.Context, task harness.Task, _ harness.RunOptions) (harness.Result, error) {
	if s.quiet {
		// Nil steps would mean that they were not reported.
		return harness.Result{Output: task.Input, Steps: []harness.Step{}}, nil
	}
	steps := []harness.Step{{ID: "s1", Kind: harness.StepThought, Action: "shout"}}
	return harness.Result{Output: strings.ToUpper(task.Input), Steps: steps}, nil
}

// An experiment makes each variant with WithConfig, and runs the tasks on it.
func ExampleAdapter() {
	for _, off := range [][]string{{}, {"shout"}} {
		variant, err := shouter{}.WithConfig(harness.Patch{Disable: off})
		if err != nil {
			panic(err)
		}
		result, err := variant.Run(context.Background(), harness.Task{ID: "greet", Input: "hello"}, harness.RunOptions{Seed: 1})
		if err != nil {
			panic(err)
		}
		fmt.Println("without", off, result.Output)
	}
	// Output:
	// without [] HELLO
	// without [shout] hello
}
