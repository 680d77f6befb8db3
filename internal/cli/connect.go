package cli

import (
	"context"
	"errors"

	"go.temporal.io/sdk/client"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/control"
	"github.com/assay/assay/internal/embedded"
)

// A connection is a client, and the embedded server if this process hosts it.
type connection struct {
	client.Client
	close func()

	// ctx also ends, with a cause, if this process should have taken over the
	// embedded server and could not.
	ctx context.Context
}

func (a *app) connect(ctx context.Context, place control.Place, ports cluster.Endpoints) (*connection, error) {
	if err := place.Prepare(); err != nil {
		return nil, err
	}
	prepareProcess()
	if place.Address != "" {
		c, err := a.dial(ctx, place)
		if err != nil {
			return nil, err
		}
		return &connection{c, c.Close, ctx}, nil
	}
	member, err := embedded.Join(ctx, embedded.Options{Data: place.Data, Port: ports.Port, UIPort: ports.UIPort, Log: a.log, Metrics: place.Metrics})
	if err != nil {
		return nil, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	go func() {
		select {
		case err := <-member.Failed:
			fail(err)
		case <-ctx.Done():
		}
	}()
	return &connection{member.Client, func() { fail(nil); member.Close() }, ctx}, nil
}

// dial connects to an outside server.
func (a *app) dial(ctx context.Context, place control.Place) (client.Client, error) {
	if place.ChosenBy != "" {
		a.say("Using the Temporal server at %s, because %s is set.", place.Address, place.ChosenBy)
	}
	c, err := place.Dial(ctx, a.log)
	if errors.As(err, new(cluster.SettingsError)) {
		err = control.Refusal{Err: err}
	}
	return c, err
}
