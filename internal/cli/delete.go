package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/control"
	"github.com/assay/assay/internal/experiment"
	"github.com/assay/assay/internal/presence"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/store"
)

func (a *app) deleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "delete ID",
		Short: "Remove an experiment from the store, for good",
		Long: `Remove an experiment's answers, scores and plans, and the tasks and workspaces that
no other uses. It refuses one that is running, or whose trials another has yet to
reuse. If it is cut short, repeat it. Checkpoints stay, and the id can be used again.`,
		Example: "  assay delete sweep",
		Args:    oneID,
		RunE: func(cmd *cobra.Command, args []string) error {
			place, err := a.place()
			if err != nil {
				return err
			}
			id := args[0]
			if experiment.CheckID(id) == nil && presence.Served(place.Data, id) && !running(place.Store, id) {
				return control.Refuse("a worker is still finishing the trials of %s: try again when it has", id)
			}
			if err := control.CheckUnneeded(place.Store, id); err != nil {
				return err
			}
			removed, err := place.Store.Delete(cmd.Context(), id)
			if err != nil {
				return err
			}
			return a.print(deleted{report.FormatVersion, id, removed})
		},
	}
}

func running(s *store.Store, id string) bool {
	e, err := s.Experiment(id)
	if err != nil {
		return false
	}
	event, err := e.Latest()
	return err == nil && event.State == experiment.Running
}

type deleted struct {
	FormatVersion int          `json:"formatVersion"`
	ID            string       `json:"id"`
	Removed       store.Amount `json:"removed"`
}

func (d deleted) Print(w io.Writer) error {
	return printLine(w, "Deleted %s: %s.", d.ID, amount(d.Removed))
}
