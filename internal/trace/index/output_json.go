package index

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// JSON is one object, with the columns' names and an object for each row.
func JSON(w io.Writer) Output { return &jsonOutput{Writer: bufio.NewWriter(w)} }

type jsonOutput struct {
	*bufio.Writer // it keeps its first error, and gives it at every later write

	keys []string
	rows int
}

func (j *jsonOutput) Begin(columns []string) error {
	for _, name := range columns {
		key := jsonValue(name)
		for n := 2; slices.Contains(j.keys, key); n++ { // as after SELECT * of a join
			key = jsonValue(fmt.Sprint(name, ":", n))
		}
		j.keys = append(j.keys, key)
	}
	_, err := fmt.Fprintf(j, "{\n  \"formatVersion\": %d,\n  \"columns\": [%s],\n  \"rows\": [", formatVersion, strings.Join(j.keys, ", "))
	return err
}

func (j *jsonOutput) Row(values []any) error {
	members, comma := make([]string, len(values)), ","
	for i, value := range values {
		members[i] = j.keys[i] + ": " + jsonValue(value)
	}
	if j.rows++; j.rows == 1 {
		comma = ""
	}
	_, err := fmt.Fprintf(j, "%s\n    {%s}", comma, strings.Join(members, ", "))
	return err
}

func (j *jsonOutput) End() error {
	fmt.Fprint(j, "\n  ]\n}\n")
	return j.Flush()
}

// jsonValue also escapes the controls that JSON allows raw.
func jsonValue(value any) string {
	if blob, ok := value.([]byte); ok {
		value = text(blob)
	}
	var encoded, safe strings.Builder
	enc := json.NewEncoder(&encoded)
	enc.SetEscapeHTML(false)
	if enc.Encode(value) != nil { // an infinity
		return "null"
	}
	for _, r := range strings.TrimSuffix(encoded.String(), "\n") {
		if r >= 0x7f && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
