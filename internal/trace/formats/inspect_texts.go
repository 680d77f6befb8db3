package formats

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/trace"
)

// inspectTexts fills in the long texts, which events name as attachments that come later.
type inspectTexts struct {
	keep     trace.Keep
	late     bool                  // the events are read, so wanted is complete
	pooled   bool                  // but for the prompts, whose pool is still to come
	wanted   map[string]trace.Keep // how much of each attachment
	attached map[string]trace.Text
	blanks   []inspectBlank
}

type inspectBlank struct {
	into    *trace.Text
	keep    trace.Keep
	pattern string
	json    bool
}

var inspectReference = regexp.MustCompile(`\b(?:attachment|tc)://([0-9a-f]+)`)

func (x *inspectTexts) set(into *trace.Text, keep trace.Keep, s string) {
	x.fill(inspectBlank{into, keep, s, false})
}

func (x *inspectTexts) setArgs(into *trace.Text, s string) {
	x.fill(inspectBlank{into, x.keep, s, true})
}

func (x *inspectTexts) fill(b inspectBlank) {
	var refs [][]string
	if strings.Contains(b.pattern, "attachment://") || strings.Contains(b.pattern, "tc://") {
		refs = inspectReference.FindAllStringSubmatch(b.pattern, -1)
	}
	if refs == nil {
		*b.into = b.keep.Text(b.pattern)
		return
	}
	for _, ref := range refs {
		keep := trace.Everything // as part of a longer text
		if ref[0] == b.pattern {
			keep = b.keep
		}
		x.wanted[strings.Clone(ref[1])] = max(keep, x.wanted[ref[1]])
	}
	b.pattern = strings.Clone(b.pattern)
	x.blanks = append(x.blanks, b)
}

func (x *inspectTexts) attach(c *cursor, id string) {
	keep, wanted := x.wanted[id]
	switch {
	case !x.late:
		keep = trace.Everything
	case !wanted && x.pooled:
		keep = x.keep.OfInstructions()
	case !wanted:
		c.skip()
		return
	}
	if v := c.value(); c.err == nil {
		x.attached[id] = keep.Text(v.Str)
	}
}

func (x *inspectTexts) resolve(faults *faultList) {
	for _, b := range x.blanks {
		_, id, _ := strings.Cut(b.pattern, "://")
		if text, ok := x.attached[id]; ok && !text.Whole() {
			*b.into = text
			continue
		}
		room := maxLineBytes // a few references could otherwise ask for any amount of memory
		*b.into = b.keep.Text(inspectReference.ReplaceAllStringFunc(b.pattern, func(ref string) string {
			_, id, _ := strings.Cut(ref, "://")
			text, ok := x.attached[id]
			if room -= len(text.Head); !ok || room < 0 {
				faults.add("attachments that are missing", 0)
				return ref
			} else if b.json {
				quoted := gjson.AppendJSONString(nil, text.String())
				return string(quoted[1 : len(quoted)-1])
			}
			return text.String()
		}))
	}
}
