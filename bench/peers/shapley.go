package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/stat"

	"github.com/assay/assay/bench/internal/sim"
)

// suites is how many are drawn for each contest. Both sides' runs take them in turn.
const suites = 8

// A duel compares the errors of Assay's and shapiq's Shapley values for the same budgets.
type duel struct {
	games   string
	runs    int
	budgets []int
}

func newDuel(flags *flag.FlagSet) *duel {
	d := &duel{budgets: []int{1000, 4000}}
	flags.StringVar(&d.games, "games", "", "a `folder` of complete games to add, as CSV files of mask,value")
	flags.IntVar(&d.runs, "n", 96, "simulated `experiments` for each game, budget and side")
	flags.Func("budgets", "a `list` of budgets in trials (default 1000,4000)", func(list string) error {
		d.budgets = nil
		for field := range strings.SplitSeq(list, ",") {
			budget, err := strconv.Atoi(field)
			if err != nil || budget < 100 {
				return errors.New("expected numbers of 100 or more, with commas between")
			}
			d.budgets = append(d.budgets, budget)
		}
		return nil
	})
	return d
}

// A job is one contest at one budget, as shapiq/estimate.py reads it.
type job struct {
	Chances string      `json:"chances"` // a file of float32, by suite, task and set
	Truths  [][]float64 `json:"truths"`  // by suite and module
	Budget  int         `json:"budget"`
	Runs    int         `json:"runs"`

	name string
	ours []float64 // the mean squared error of each of Assay's runs
}

// A best is shapiq's answer to a job.
type best struct {
	Estimator  string
	Coalitions int
	Errors     []float64
}

func (d *duel) run(ctx context.Context, w io.Writer, l *lab, only *regexp.Regexp) error {
	if d.runs < 2 {
		return errors.New("-n must be 2 or more")
	}
	published, err := sim.Published(d.games, 1)
	if err != nil {
		return err
	}
	contests := slices.DeleteFunc(append(sim.Synthetic(), published...), func(c sim.Contest) bool { return !only.MatchString(c.Name) })
	if len(contests) == 0 {
		return fmt.Errorf("no game's name matches %q", only)
	}
	if err := l.install(ctx, shapiqKit); err != nil {
		return err
	}
	var jobs []job
	for i, c := range contests {
		more, err := d.sweep(c, filepath.Join(l.scratch, strconv.Itoa(i)))
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		jobs = append(jobs, more...)
	}
	bests, err := l.shapiq(ctx, jobs)
	if err != nil {
		return err
	}
	return printDuel(w, jobs, bests)
}

// sweep draws a contest's suites, writes them to a file for shapiq, and plays Assay's side.
func (d *duel) sweep(c sim.Contest, file string) (jobs []job, err error) {
	drawn, err := sim.Simulate(suites, 1, func(rng *rand.Rand) ([]sim.Task, error) { return c.Suite(rng), nil })
	if err != nil {
		return nil, err
	}
	var truths [][]float64
	var chances []byte
	for _, tasks := range drawn {
		truths = append(truths, sim.Average(tasks).Values())
		for _, p := range slices.Concat(tasks...) {
			chances = binary.LittleEndian.AppendUint32(chances, math.Float32bits(float32(p)))
		}
	}
	for _, budget := range d.budgets {
		j := job{Chances: file, Truths: truths, Budget: budget, Runs: d.runs, name: c.Name, ours: make([]float64, d.runs)}
		rng := rand.New(rand.NewPCG(2, uint64(budget)))
		for run := range j.ours {
			values, err := sim.Sweep(rng, drawn[run%suites], budget)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.Name, err)
			}
			for i, truth := range truths[run%suites] {
				miss := values[i] - truth
				j.ours[run] += miss * miss / float64(len(values))
			}
		}
		jobs = append(jobs, j)
	}
	return jobs, os.WriteFile(file, chances, 0o644)
}

func (l *lab) shapiq(ctx context.Context, jobs []job) ([]best, error) {
	var input bytes.Buffer
	for _, j := range jobs {
		if err := json.NewEncoder(&input).Encode(j); err != nil {
			return nil, err
		}
	}
	script := filepath.Join(l.scratch, "estimate.py")
	if err := os.WriteFile(script, source(shapiqKit, "estimate.py"), 0o644); err != nil {
		return nil, err
	}
	fmt.Fprintln(os.Stderr, "running shapiq")
	// The fits are so small that more threads only wait for each other.
	cmd := l.command(ctx, l.scratch, []string{"OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"},
		l.path(shapiqKit, "bin/python"), script)
	cmd.Stdin = &input
	out, err := output(cmd)
	if err != nil {
		return nil, err
	}
	bests, answers := make([]best, len(jobs)), json.NewDecoder(bytes.NewReader(out))
	for i := range bests {
		if err := answers.Decode(&bests[i]); err != nil {
			return nil, fmt.Errorf("shapiq's answer for %s: %w", jobs[i].name, err)
		}
	}
	return bests, nil
}

func printDuel(w io.Writer, jobs []job, bests []best) error {
	t := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(t, "game\ttrials\tRMSE: Assay\tshapiq\tMSE over Assay's (95%)\tshapiq's best\tcoalitions")
	var ratios []float64
	for i, j := range jobs {
		b := bests[i]
		r, low, high := ratioOfMeans(b.Errors, j.ours)
		ratios = append(ratios, r)
		fmt.Fprintf(t, "%s\t%d\t%.4f\t%.4f\t%.2f (%.2f to %.2f)\t%s\t%d\n", j.name, j.Budget,
			math.Sqrt(stat.Mean(j.ours, nil)), math.Sqrt(stat.Mean(b.Errors, nil)), r, low, high, b.Estimator, b.Coalitions)
	}
	fmt.Fprintf(t, "\nMSE over Assay's, as a geometric mean: %.2f\n", stat.GeometricMean(ratios, nil))
	return t.Flush()
}

// ratioOfMeans has a 95% interval, by the delta method on its logarithm.
func ratioOfMeans(above, below []float64) (ratio, low, high float64) {
	a, varA := stat.MeanVariance(above, nil)
	b, varB := stat.MeanVariance(below, nil)
	margin := math.Exp(1.96 * math.Sqrt(varA/(a*a*float64(len(above)))+varB/(b*b*float64(len(below)))))
	return a / b, a / b / margin, a / b * margin
}
