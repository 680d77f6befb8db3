// Package logtest writes made-up logs, in Claude Code's format, for tests and benchmarks.
package logtest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Model is the one that every reply names.
const Model = "scripted-1"

// The tokens of every reply.
const (
	Input     = 100
	CacheRead = 1000
	Output    = 20
)

type object = map[string]any

// A Log is one session. Its lines are a second apart.
type Log struct {
	session, agent string
	lines          []string
}

// New begins a session with the user's words.
func New(session, prompt string) *Log { return (&Log{session: session}).Ask(prompt) }

// Subagent begins the log of a sub-agent of the session. It belongs in SESSION/subagents/agent-NAME.jsonl.
func (l *Log) Subagent(name, prompt string) *Log {
	return (&Log{session: l.session, agent: name}).Ask(prompt)
}

// Resume begins another session with a copy of this one's lines.
func (l *Log) Resume(session string) *Log {
	resumed := &Log{session: session}
	for _, line := range l.lines {
		resumed.lines = append(resumed.lines, strings.ReplaceAll(line, `"sessionId":"`+l.session, `"sessionId":"`+session))
	}
	return resumed
}

func (l *Log) id(prefix string, n int) string { return fmt.Sprint(prefix, l.session, l.agent, "-", n) }

func (l *Log) add(role string, message object) *Log {
	n := len(l.lines)
	message["role"] = role
	line := object{
		"type": role, "sessionId": l.session, "uuid": l.id("", n), "parentUuid": nil, "version": "2.0.0", "cwd": "/project",
		"isSidechain": l.agent != "", "timestamp": time.Date(2026, 1, 1, 0, len(l.agent), n, 0, time.UTC), "message": message,
	}
	if n > 0 {
		line["parentUuid"] = l.id("", n-1)
	}
	if l.agent != "" {
		line["agentId"] = l.agent
	}
	text, err := json.Marshal(line)
	if err != nil {
		panic(err)
	}
	l.lines = append(l.lines, string(text)+"\n")
	return l
}

// Ask adds a prompt.
func (l *Log) Ask(prompt string) *Log { return l.add("user", object{"content": prompt}) }

func (l *Log) reply(stop string, content object) *Log {
	return l.add("assistant", object{
		"id": l.id("msg_", len(l.lines)), "model": Model, "stop_reason": stop, "content": []object{content},
		"usage": object{"input_tokens": Input, "cache_read_input_tokens": CacheRead, "cache_creation_input_tokens": 0, "output_tokens": Output},
	})
}

// Say adds a model call that answers.
func (l *Log) Say(text string) *Log { return l.reply("end_turn", object{"type": "text", "text": text}) }

// Run adds a model call, and its call of the tool Bash.
func (l *Log) Run(command, result string, failed bool) *Log {
	id := l.id("toolu_", len(l.lines))
	l.reply("tool_use", object{"type": "tool_use", "id": id, "name": "Bash", "input": object{"command": command}})
	return l.add("user", object{"content": []object{{"type": "tool_result", "tool_use_id": id, "content": result, "is_error": failed}}})
}

// String is the log's bytes.
func (l *Log) String() string { return strings.Join(l.lines, "") }

// Save writes the log, and returns its path.
func (l *Log) Save(t testing.TB, dir, name string) string { return Write(t, dir, name, l.String()) }

// Write writes any file, and the folders that lead to it.
func Write(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
