package cost

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/formats"
	"github.com/assay/assay/internal/trace/tracetest"
)

func read(t *testing.T, path string, logs ...string) *Report {
	t.Helper()
	tally := New(nil)
	for _, log := range logs {
		require.NoError(t, formats.Read(formats.Source{ReaderAt: strings.NewReader(log), Size: int64(len(log)), Path: path}, formats.Options{Keep: trace.Excerpts}, func(tr *trace.Trace) error {
			tally.Add(tr)
			return nil
		}))
	}
	return tally.Report()
}

// A reply is one of the three calls of a session that ends with an answer, a compaction, and the answer again.
type reply struct {
	words         string
	input, output int
}

var (
	summary = strings.Repeat("Goal: mend enum keys. State: patched, suite green. ", 150)
	answer  = strings.Repeat("The parser now peeks at the next byte before it branches. ", 280)
	replies = []reply{{answer, 90_000, 4070}, {summary, 94_000, 1980}, {answer, 9000, 4070}}
)

// each joins what write gives for the replies. In it, WORDS, IN, OUT and # stand for a reply's words, counts and number.
func each(separator string, write func(i int) string) string {
	var parts []string
	for i, r := range replies {
		parts = append(parts, strings.NewReplacer("WORDS", r.words, "IN", fmt.Sprint(r.input), "OUT", fmt.Sprint(r.output), "#", fmt.Sprint(i+1)).Replace(write(i)))
	}
	return strings.Join(parts, separator)
}

func when(is bool, text string) string {
	if is {
		return text
	}
	return ""
}

func TestTheHarnessesShareOfASessionInEachFormat(t *testing.T) {
	const at = `'timestamp':'2026-01-02T03:04:0#Z'`
	spent := []string{"90000,'output_tokens':4070,'total_tokens':94070", "184000,'output_tokens':6050,'total_tokens':190050", "193000,'output_tokens':10120,'total_tokens':203120"}
	for format, log := range map[string]string{
		"pi": `{'type':'session','version':3,'id':'s','timestamp':'2026-01-02T03:04:00Z','cwd':'/'}` + "\n" + each("\n", func(i int) string {
			head, usage := `{'id':'e#','parentId':`+[]string{"null", "'e1'", "'e2'"}[i]+`,`+at, `'usage':{'input':IN,'output':OUT,'cacheRead':0,'cacheWrite':0}`
			if i == 1 {
				return head + `,'type':'compaction','summary':'WORDS','tokensBefore':IN,` + usage + `}`
			}
			return head + `,'type':'message','message':{'role':'assistant','model':'m','stopReason':'stop','content':[{'type':'text','text':'WORDS'}],` + usage + `}}`
		}),
		"claude-code": each("\n", func(i int) string {
			return `{'type':'assistant','sessionId':'s','uuid':'u#','parentUuid':` + []string{"null", "'u1'", "'c'"}[i] + `,` + at +
				`,'message':{'id':'m#','role':'assistant','model':'m','stop_reason':'end_turn','content':[{'type':'text','text':'WORDS'}],'usage':{'input_tokens':IN,'output_tokens':OUT}}}` +
				when(i == 1, "\n"+`{'type':'system','subtype':'compact_boundary','sessionId':'s','uuid':'b','parentUuid':null,'logicalParentUuid':'u2',`+at+"}\n"+
					`{'type':'user','isCompactSummary':true,'sessionId':'s','uuid':'c','parentUuid':'b',`+at+`,'message':{'role':'user','content':'This session goes on from another. WORDS'}}`)
		}),
		"codex": `{'timestamp':'2026-01-02T03:04:00Z','type':'session_meta','payload':{'id':'s','cli_version':'0.66.0'}}` + "\n" + each("\n", func(i int) string {
			return `{` + at + `,'type':'response_item','payload':{'type':'message','role':'assistant','content':[{'type':'output_text','text':'WORDS'}]}}` + "\n" +
				`{` + at + `,'type':'event_msg','payload':{'type':'token_count','info':{'total_token_usage':{'input_tokens':` + spent[i] + `},'last_token_usage':{'input_tokens':IN,'output_tokens':OUT}}}}` +
				when(i == 1, "\n{"+at+`,'type':'compacted','payload':{'message':'WORDS'}}`)
		}),
		"atif": `{'schema_version':'ATIF-v1.7','session_id':'s','agent':{'name':'a','version':'1','model_name':'m'},'steps':[` + each(",", func(i int) string {
			return `{'step_id':#0,'source':'agent','message':'WORDS','metrics':{'prompt_tokens':IN,'completion_tokens':OUT}}` +
				when(i == 1, `,{'step_id':25,'source':'system','message':'Compacted','extra':{'context_management':{'type':'compaction','boundary':'replace'}}}`)
		}) + `]}`,
		"otel": `{'resourceSpans':[{'scopeSpans':[{'spans':[` + each(",", func(i int) string {
			return `{'traceId':'0123456789abcdef0123456789abcdef','spanId':'000000000000000#','name':'chat','startTimeUnixNano':'170000000#000000000','endTimeUnixNano':'170000000#500000000','attributes':[` +
				`{'key':'openinference.span.kind','value':{'stringValue':'LLM'}},{'key':'llm.token_count.prompt','value':{'intValue':IN}},{'key':'llm.token_count.completion','value':{'intValue':OUT}},` +
				`{'key':'llm.input_messages.0.message.role','value':{'stringValue':'user'}},{'key':'llm.input_messages.0.message.content','value':{'stringValue':'` +
				[]string{"Fix it.", "Summarize the conversation so far.", "Go on from this summary."}[i] + `'}},` +
				`{'key':'llm.output_messages.0.message.role','value':{'stringValue':'assistant'}},{'key':'llm.output_messages.0.message.content','value':{'stringValue':'WORDS'}}]}`
		}) + `]}]}]}`,
		"inspect": `{'version':2,'status':'success','eval':{'task':'t','model':'m'},'samples':[{'id':1,'epoch':1,'events':[` + each(",", func(i int) string {
			return `{'event':'model',` + at + `,'model':'m','input':[],'output':{'choices':[{'message':{'role':'assistant','content':'WORDS'}}],'usage':{'input_tokens':IN,'output_tokens':OUT}}}` +
				when(i == 1, `,{'event':'compaction',`+at+`}`)
		}) + `]}]}`,
	} {
		t.Run(format, func(t *testing.T) {
			r := read(t, format, strings.ReplaceAll(log, "'", `"`)+"\n")
			assert.Equal(t, `[10120,6050,1980,4070,4070,["regenerated-answer"],6050,2]`, fields(t, r,
				"tokens.output,harness.tokens.output,harness.compaction.tokens.output,harness.regenerated.tokens.output,work.tokens.output,findings.#.kind,findings.0.wastedOutputTokens,findings.0.wastedTurns"))
			assert.Contains(t, tracetest.Printed(t, r), "The harness caused 6,050 of 10,120 output tokens (60%).")
		})
	}
}

func TestRealLogs(t *testing.T) {
	const folder = "../../../../shared/data/traces"
	expected, err := os.ReadFile(filepath.Join(folder, "expected.json"))
	if os.IsNotExist(err) {
		t.Skip("the shared data is not beside the checkout")
	}
	require.NoError(t, err)
	// Each of these was checked against its raw log. The other files have none.
	found := map[string]string{"pi/large-session.jsonl": `["broken-cache","oversized-output"],[32,1]`, "claude-code/v2.1.17-2b4ed4c0.jsonl": `["error-loop"],[3]`}
	for name, want := range gjson.ParseBytes(expected).Map() {
		log, err := os.ReadFile(filepath.Join(folder, name))
		require.NoError(t, err)
		r := read(t, name, string(log))
		text, err := json.Marshal(r)
		require.NoError(t, err)
		assert.JSONEq(t, want.Raw, gjson.GetBytes(text, "{modelCalls,toolCalls,toolErrors,tokens}").Raw, name)
		assert.Zero(t, r.Harness.ModelCalls, name)
		if found[name] == "" {
			assert.Empty(t, r.Findings, name)
		} else {
			assert.Equal(t, "["+found[name]+"]", fields(t, r, "findings.#.kind,findings.#.steps.#"), name)
		}
	}
}
