// Package stats turns per-task results into estimates with 95% intervals.
//
// Repeats of one task are not independent, and neither are tasks of one family.
// So nothing here pools trials: a [Reading] averages within a task, and a
// [Frame] within a family and then across families. By default an interval
// speaks of tasks like these, and leaves room for a kind of task too rare to be
// in the sample. No interval has zero width.
package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// z is the normal quantile of a two-sided 95% interval.
const z = 1.959963984540054

// An Estimate is a value and its 95% interval. Low <= Value <= High, and
// Low < High unless it is a cost that was always 0. A nil *Estimate means that
// the value is unknown or undefined.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

func newEstimate(value, low, high float64) *Estimate {
	return &Estimate{Tidy(value), Tidy(min(low, value)), Tidy(max(high, value))}
}

// Width is the distance from Low to High.
func (e Estimate) Width() float64 { return e.High - e.Low }

// ExcludesZero reports whether the whole interval lies on one side of 0.
func (e Estimate) ExcludesZero() bool { return e.Low > 0 || e.High < 0 }

// AtLeast widens the interval, where it must, to that of a standard error.
func (e Estimate) AtLeast(standardError float64, scale Scale) *Estimate {
	return scale.estimate(e.Value, min(e.Low, e.Value-z*standardError), max(e.High, e.Value+z*standardError))
}

// Tidy rounds away the dust that sums of fractions leave, so that an effect of
// nothing reads 0, not -3e-17.
func Tidy(x float64) float64 {
	if math.Abs(x) > 1e4 { // it has no digits that far down
		return x
	}
	if x = math.Round(x*1e12) / 1e12; x == 0 {
		return 0 // not -0
	}
	return x
}

// Bit is 1 if b holds, and otherwise 0.
func Bit(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// Mean is the plain average of xs, and NaN if there are none.
//
// It adds in order. gonum's sum is vectorised, and the order in which that adds
// depends on where the slice lies in memory.
func Mean(xs []float64) float64 {
	var sum float64
	for _, x := range xs {
		sum += x
	}
	return sum / float64(len(xs))
}

// student is the quantile that replaces z when the spread is estimated from n
// clusters, n > 1.
func student(n float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: max(n-1, 1)}.Quantile(0.975)
}
