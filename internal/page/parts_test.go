package page

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReadableUndoesOnlyTheEscapesOfJSON(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": "\u9000\u6b3e \ud83d\ude00"}`: `{"a": "退款 😀"}`,
		`["\\u9000", "\\\u9000", "\u90`:      `["\\u9000", "\\退", "\u90`,
		`print("\u9000")`:                    `print("\u9000")`,
	} {
		assert.Equal(t, want, readable(text))
	}
}
