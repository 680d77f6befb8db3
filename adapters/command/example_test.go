package command_test

import (
	"context"
	"fmt"

	"github.com/assay/assay/adapters/command"
	"github.com/assay/assay/harness"
)

func ExampleNew() {
	agent := command.New(command.Config{
		Name:    "greeter",
		Command: []string{"sh", "-c", `echo "a line of the log"; echo '{"output": "hello"}'`},
	})
	result, err := agent.Run(context.Background(), harness.Task{ID: "greet", Input: "Say hello."}, harness.RunOptions{})
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Output)
	// Output: hello
}
