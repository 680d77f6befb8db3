package index

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAFormulaStaysTextInCSV(t *testing.T) {
	f := newFixture(t)
	for value, want := range map[string]string{
		`'=1+1'`:                  `'=1+1`,
		`'+A1'`:                   `'+A1`,
		`'-A1'`:                   `'-A1`,
		`'@SUM(A1)'`:              `'@SUM(A1)`,
		`'＝A1'`:                   `'＝A1`,
		`' =A1'`:                  `' =A1`,
		`char(9) || '=A1'`:        "\"'\t'=A1\"",
		`char(10) || '=A1'`:       "\"'\n'=A1\"",
		`'a",=A1'`:                `"a"",=A1"`,
		`'a;=A1'`:                 `"a;'=A1"`,
		`'a;b-c'`:                 `"a;b-c"`,
		`'a' || char(9) || '=A1'`: "\"a\t'=A1\"",
		`-1e999`:                  `'-Inf`,
		`-1.5`:                    `-1.5`,
		`NULL`:                    `""`,
	} {
		assert.Equal(t, "'=heading\n"+want+"\n", f.print(`SELECT `+value+` AS "=heading"`, CSV), value)
	}
}

func TestNoSeparatorUncoversAFormula(t *testing.T) {
	row := rapid.SliceOfN(rapid.StringOf(rapid.RuneFrom([]rune("=+-@＝a\"',; \t\r\n"))), 1, 3)
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		out := CSV(&text)
		require.NoError(t, out.Begin(row.Draw(t, "row")))
		require.NoError(t, out.End())
		for _, separator := range ",;\t" {
			r := csv.NewReader(strings.NewReader(text.String()))
			r.Comma, r.LazyQuotes, r.FieldsPerRecord = separator, true, -1
			rows, err := r.ReadAll()
			require.NoError(t, err)
			for _, cells := range rows {
				for _, cell := range cells {
					require.NotRegexp(t, `^\s*[=+@＝-]`, cell, "%q, split at %q", &text, separator)
				}
			}
		}
	})
}
