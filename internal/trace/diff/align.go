package diff

// window is the most moves of each run that are aligned at once. It bounds the table at 18 MB.
const window = 12_000

// Align returns the places of a longest common subsequence of two short lists, in pairs.
func Align(a, b []int) [][2]int {
	pairs, _ := align(a, b, window)
	return pairs
}

// align returns the places of a longest common subsequence, in pairs. Runs that are longer
// than a window past their common start are aligned half a window at a time, which is not exact.
func align(a, b []int, window int) (pairs [][2]int, exact bool) {
	i, j, exact := 0, 0, true
	for {
		for ; i < len(a) && j < len(b) && a[i] == b[j]; i, j = i+1, j+1 {
			pairs = append(pairs, [2]int{i, j})
		}
		if i == len(a) || j == len(b) {
			return pairs, exact
		}
		x, y := a[i:min(i+window, len(a))], b[j:min(j+window, len(b))]
		whole := i+len(x) == len(a) && j+len(y) == len(b)
		exact = exact && whole
		skipsX, p, q := directions(x, y), 0, 0
		for p < len(x) && q < len(y) && (whole || max(p, q) <= window/2) {
			switch cell := p*len(y) + q; {
			case x[p] == y[q]:
				pairs = append(pairs, [2]int{i + p, j + q})
				p, q = p+1, q+1
			case skipsX[cell/8]&(1<<(cell%8)) != 0:
				p++
			default:
				q++
			}
		}
		i, j = i+p, j+q
	}
}

// directions has a bit for each pair of suffixes, set where it is best to skip the first of x.
// A tie keeps to the diagonal, so that neither run is used up while nothing matches.
func directions(x, y []int) []byte {
	bits := make([]byte, (len(x)*len(y)+7)/8)
	row, below := make([]int32, len(y)+1), make([]int32, len(y)+1)
	for p := len(x) - 1; p >= 0; p-- {
		for q := len(y) - 1; q >= 0; q-- {
			switch down, right := below[q], row[q+1]; {
			case x[p] == y[q]:
				row[q] = below[q+1] + 1
			case down > right || down == right && p <= q:
				cell := p*len(y) + q
				row[q], bits[cell>>3] = down, bits[cell>>3]|1<<(cell&7)
			default:
				row[q] = right
			}
		}
		row, below = below, row
	}
	return bits
}
