package project

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/harness"
	"github.com/assay/assay/internal/control"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/workspace"
)

// words also splits the script of a shell, roughly.
func words(args []string) []string {
	return append(strings.FieldsFunc(strings.Join(args, " "), func(r rune) bool { return strings.ContainsRune(" \t\n\"';&|<>()", r) }), args...)
}

// RunsItsOwnFiles reports whether the agent's command seems to start something in the config
// file's folder. An installed program is the same one from whichever folder it is started.
func (p Project) RunsItsOwnFiles() bool {
	args := p.Harness.Command
	if a := p.Harness.Agent; a != nil && a.Preset == "" {
		args = a.Command
	}
	return len(args) == 0 || slices.ContainsFunc(words(args), func(word string) bool {
		if word = strings.TrimPrefix(word, "{{dir}}/"); word == "" || filepath.IsAbs(word) {
			return false
		}
		module, _, _ := strings.Cut(word, ".") // as in python -m
		return slices.ContainsFunc([]string{word, module + ".py", module + "/__init__.py"}, func(name string) bool {
			_, err := os.Stat(filepath.Join(p.Dir, name))
			return err == nil
		})
	})
}

// SharedTasks chooses the tasks that both arms of a gate run. choice is baseline, candidate or empty.
// A change may add tasks by itself, but must not drop or reword the ones that would catch it.
func (p Project) SharedTasks(choice string) (tasks []harness.Task, warnings []string, err error) {
	// They are compared as they are written. A checkout has neither the untracked files of a workspace nor its repository.
	ours, err := p.LoadOracles()
	if err != nil {
		return nil, nil, err
	}
	theirs, err := p.Baseline.LoadOracles()
	var change gate.SuiteChange
	if err == nil {
		change, err = gate.CompareSuites(theirs, ours, p.checkersDiffer())
	}
	switch {
	case err != nil && choice != "candidate":
		return nil, nil, control.Refuse("the baseline's tasks: %w\nTo run the candidate's in both arms, add --suite candidate.", err)
	case err != nil:
		warnings = append(warnings, fmt.Sprintf("Both arms ran the candidate's tasks, and the baseline's own cannot be read: %.300v", err))
	case choice == "" && change.Weakens():
		return nil, nil, control.Refuse("the suites differ: the candidate's %s. That could hide a regression, so choose whose tasks "+
			"both arms run, with --suite baseline or --suite candidate", change)
	case change.String() != "":
		warnings = append(warnings, fmt.Sprintf("The suites differ: the candidate's %s. Both arms ran the %s's.", change, cmp.Or(choice, "candidate")))
	}
	chosen, tasks := p, ours
	if choice == "baseline" {
		chosen, tasks = *p.Baseline, theirs
	}
	if slices.ContainsFunc(tasks, hasWorkspace) { // which has yet to be pinned
		tasks, err = chosen.LoadTasks()
	}
	return tasks, warnings, err
}

// checkersDiffer returns a test of whether a file that a task's checker names is another
// beside the baseline's config file than beside this one.
func (p Project) checkersDiffer() func(harness.Task) bool {
	differs := map[string]bool{}
	read := func(of Project, word string) []byte {
		path := workspace.Expand([]string{word}, filepath.Dir(of.Tasks))[0]
		if !filepath.IsAbs(path) {
			path = filepath.Join(of.Dir, path)
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil
		}
		text, _ := os.ReadFile(path) // one that cannot be read is not compared
		return text
	}
	return func(t harness.Task) bool {
		return t.Oracle != nil && slices.ContainsFunc(words(t.Oracle.Command), func(word string) bool {
			// A checker with a workspace starts there, where a relative path is the agent's work.
			if t.Workspace != nil && !strings.Contains(word, workspace.TaskDir) {
				return false
			}
			if _, ok := differs[word]; !ok {
				was, is := read(*p.Baseline, word), read(p, word)
				differs[word] = was != nil && is != nil && !bytes.Equal(was, is)
			}
			return differs[word]
		})
	}
}
