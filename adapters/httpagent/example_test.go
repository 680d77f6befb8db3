package httpagent_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/assay/assay/adapters/httpagent"
	"github.com/assay/assay/harness"
)

// An outage is a fault of the infrastructure, which never counts against the agent.
func ExampleNew() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "30")
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer server.Close()

	agent := httpagent.New(httpagent.Config{Name: "greeter", URL: server.URL})
	_, err := agent.Run(context.Background(), harness.Task{ID: "greet", Input: "Say hello."}, harness.RunOptions{})
	if fault, ok := errors.AsType[*harness.Fault](err); ok {
		fmt.Println("try again in", fault.RetryAfter)
	}
	// Output: try again in 30s
}
