package formats

import (
	"encoding/json"
	"slices"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/trace"
)

// docArgs is docString for a tool's arguments, and counts those that are not JSON.
func docArgs(v gjson.Result, faults *faultList) string {
	s := docString(v)
	if v.Type == gjson.String && s != "" && !json.Valid(unsafe.Slice(unsafe.StringData(s), len(s))) {
		faults.add(docBadArgs, 0)
	}
	return s
}

// docWords is the text of a message's content: a string, or a list of parts.
func docWords(content gjson.Result) string {
	if !content.IsArray() {
		return docString(content)
	}
	var words []string
	for part := range docItems(content) {
		kind := part.Get("type").Str
		switch text := part.Get("text"); {
		case part.Type == gjson.String:
			words = append(words, part.Str)
		case text.Type == gjson.String:
			words = append(words, text.Str)
		case kind == "":
			return docString(content) // a tool's own list
		default:
			words = append(words, "["+kind+"]")
		}
	}
	return strings.Join(words, "\n")
}

func docToolNames(names []string, definitions gjson.Result) []string {
	for tool := range docItems(definitions) {
		if tool.Type == gjson.String { // the AI SDK quotes each
			tool = gjson.Parse(tool.Str)
		}
		names = docAddTool(names, docFirst(tool, "function.name", "name").Str)
	}
	return names
}

const docMaxTools = 2000

func docAddTool(names []string, name string) []string {
	if name == "" || len(names) >= docMaxTools || slices.Contains(names, name) {
		return names
	}
	return append(names, strings.Clone(name))
}

// docPrompts keeps more of the prompts that instruct: the system's, and the user's first.
type docPrompts struct {
	asked bool
	long  int
}

// docMaxLong bounds the memory, where a harness writes a new system prompt for every call.
const docMaxLong = 8

func (p *docPrompts) keep(keep trace.Keep, role string) trace.Keep {
	if (role != "user" || !p.asked) && p.long < docMaxLong {
		p.long++
		keep = keep.OfInstructions()
	}
	p.asked = p.asked || role == "user"
	return keep
}

func (p *docPrompts) event(keep trace.Keep, role, words string) trace.Event {
	return trace.Event{Kind: trace.Prompt, Role: strings.Clone(role), Text: p.keep(keep, role).Text(words)}
}
