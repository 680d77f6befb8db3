package starter_test

import (
	"context"
	"fmt"
	"log"

	"github.com/assay/assay/adapters/oncall"
	"github.com/assay/assay/starter"
	"github.com/assay/assay/worker"
)

// This serves an adapter, and runs a Shapley sweep on it. It needs `assay serve`
// to be running in the working directory.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	agent := oncall.New()
	go func() {
		if err := worker.Serve(ctx, worker.Options{}, worker.Harness{Adapter: agent, Version: "1"}); err != nil {
			log.Fatal(err)
		}
	}()

	client, err := starter.New(starter.Options{})
	if err != nil {
		panic(err)
	}
	defer client.Close()
	id, err := client.Start(ctx, starter.Experiment{Kind: starter.Shapley, Adapter: agent, Version: "1", Tasks: oncall.Tasks(), Budget: 200})
	if err != nil {
		panic(err)
	}
	report, err := client.Wait(ctx, id)
	if err != nil {
		panic(err)
	}
	for _, module := range report.Modules {
		fmt.Printf("%s earns %+.2f, and is %s\n", module.ID, module.Shapley.Value, module.Verdict)
	}
}
