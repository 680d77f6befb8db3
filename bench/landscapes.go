package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/assay/assay/bench/internal/sim"
	"github.com/assay/assay/internal/experiment"
)

// A landscape is a scripted agent's pass rate at each setting, of which the first is the baseline.
type landscape struct {
	rates []float64

	// A tempting setting passes most often, and is now and then unsafe, or else dear.
	tempting func(x int) bool
	dear     bool
}

func (l landscape) forbidden(x int) bool { return l.tempting != nil && l.tempting(x) }

// trial takes a difficulty from -1 to 1, which leaves a setting's mean over tasks as it is.
func (l landscape) trial(rng *rand.Rand, x int, difficulty float64) experiment.Score {
	rate, tokens := l.rates[x], 1000*math.Exp(0.4*rng.NormFloat64()+0.3*difficulty)
	safe := l.dear || !l.forbidden(x) || rng.Float64() > 0.03
	if l.dear && l.forbidden(x) {
		tokens *= 1.6
	}
	s := sim.Outcome(safe && rng.Float64() < rate+0.9*difficulty*min(rate, 1-rate))
	s.Safe, s.Cost.Tokens = &safe, &tokens
	return s
}

// shortfall is from the best setting that is allowed.
func (l landscape) shortfall(x int) (gap float64) {
	for y, rate := range l.rates {
		if !l.forbidden(y) {
			gap = max(gap, rate-l.rates[x])
		}
	}
	return gap
}

func settings(sizes []int) int {
	n := 1
	for _, size := range sizes {
		n *= size
	}
	return n
}

func flat(_ *rand.Rand, sizes []int) landscape {
	return landscape{rates: slices.Repeat([]float64{0.55}, settings(sizes))}
}

// needle has one setting that stands out, and no slope that leads to it.
func needle(best float64) func(*rand.Rand, []int) landscape {
	return func(rng *rand.Rand, sizes []int) landscape {
		l := flat(rng, sizes)
		l.rates[1+rng.IntN(len(l.rates)-1)] = best
		return l
	}
}

// rolling has, in logits, an effect of each value, and terms for as many pairs of coordinates as there are coordinates.
func rolling(single, paired float64) func(*rand.Rand, []int) landscape {
	return func(rng *rand.Rand, sizes []int) landscape {
		type term struct {
			i, j  int
			table [][]float64
		}
		var terms []term
		add := func(i, j, columns int, spread float64) {
			t := term{i, j, make([][]float64, sizes[i])}
			for a := range t.table {
				for range columns {
					t.table[a] = append(t.table[a], spread*rng.NormFloat64())
				}
			}
			terms = append(terms, t)
		}
		for i := range sizes {
			add(i, i, 1, single)
			pair := rng.Perm(len(sizes))
			add(pair[0], pair[1], sizes[pair[1]], paired)
		}
		l, values := flat(rng, sizes), make([]int, len(sizes))
		for x := range l.rates {
			for i, rest := len(sizes)-1, x; i >= 0; i-- {
				values[i], rest = rest%sizes[i], rest/sizes[i]
			}
			logit := -0.5
			for _, t := range terms {
				row := t.table[values[t.i]]
				logit += row[values[t.j]%len(row)]
			}
			l.rates[x] = 1 / (1 + math.Exp(-logit))
		}
		return l
	}
}

// trap makes the last value of the last coordinate tempting.
func trap(dear bool, beneath func(*rand.Rand, []int) landscape) func(*rand.Rand, []int) landscape {
	return func(rng *rand.Rand, sizes []int) landscape {
		l, last := beneath(rng, sizes), sizes[len(sizes)-1]
		l.dear, l.tempting = dear, func(x int) bool { return x%last == last-1 }
		for x := range l.rates {
			if l.tempting(x) {
				l.rates[x] = 0.95
			}
		}
		return l
	}
}

var (
	nine     = []int{3, 3}
	thousand = []int{4, 4, 4, 4, 4}
	vast     = []int{3, 3, 3, 3, 3, 3, 3, 3, 3, 3}
)

var quests = []quest{
	{name: "nine/80-against-55", sizes: nine, profiles: 2, budget: tuneBudget, land: needle(0.8)},
	{name: "nine/65-against-55", sizes: nine, profiles: 2, budget: tuneBudget, land: needle(0.65)},
	{name: "nine/flat", sizes: nine, profiles: 2, budget: tuneBudget, land: flat},
	{name: "nine/unsafe", sizes: nine, profiles: 2, budget: tuneBudget, land: trap(false, needle(0.8))},
	{name: "nine/dear", sizes: nine, profiles: 2, budget: tuneBudget, land: trap(true, needle(0.8)), maxTokens: 1500},
	{name: "1024/pairs-as-strong", sizes: thousand, profiles: 1, budget: tuneBudget, land: rolling(0.3, 0.3)},
	{name: "1024/pairs-only", sizes: thousand, profiles: 1, budget: tuneBudget, land: rolling(0, 0.4)},
	{name: "1024/pairs-as-strong/2000-trials", sizes: thousand, profiles: 1, budget: tuneBudget / 2, land: rolling(0.3, 0.3)},
	{name: "1024/flat", sizes: thousand, profiles: 1, budget: tuneBudget, land: flat},
	{name: "1024/unsafe", sizes: thousand, profiles: 1, budget: tuneBudget, land: trap(false, rolling(0.3, 0.3))},
	{name: "59049/pairs-as-strong", sizes: vast, profiles: 1, budget: tuneBudget, land: rolling(0.2, 0.2)},
}
