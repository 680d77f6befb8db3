package index

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/assay/assay/internal/terminal"
)

// CSV has a heading, and an empty cell for null.
func CSV(w io.Writer) Output { return csvOutput{bufio.NewWriter(w)} }

// encoding/csv will not do. It leaves semicolons and tabs unquoted, at which spreadsheets
// split a cell too, and it writes a lone empty cell as a blank line, which readers skip.
type csvOutput struct{ *bufio.Writer }

func (c csvOutput) Begin(columns []string) error {
	values := make([]any, len(columns))
	for i, name := range columns {
		values[i] = name
	}
	return c.Row(values)
}

func (c csvOutput) Row(values []any) error {
	cells := make([]string, len(values))
	for i, value := range values {
		switch v := value.(type) {
		case string:
			cells[i] = csvText(v)
		case float64:
			if cells[i] = decimal(v); math.IsInf(v, 0) {
				cells[i] = csvText(cells[i])
			}
		default:
			cells[i] = text(v)
		}
	}
	_, err := fmt.Fprintln(c, cmp.Or(strings.Join(cells, ","), `""`))
	return err
}

// csvText keeps line breaks and tabs, and puts an apostrophe before what a spreadsheet would run.
func csvText(s string) string {
	pieces := strings.Split(s, "\t")
	for i, piece := range pieces {
		pieces[i] = terminal.Lines(piece)
	}
	s = strings.Join(pieces, "\t")
	if strings.IndexAny(strings.TrimSpace(s), "=+-@＝＋－＠") == 0 {
		s = "'" + s
	}
	if strings.ContainsAny(s, ",;\t\"\n") || strings.HasPrefix(s, " ") {
		s = `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
	}
	return s
}

func (c csvOutput) End() error { return c.Flush() }
