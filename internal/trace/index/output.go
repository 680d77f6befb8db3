package index

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
)

const formatVersion = 1

// An Output takes a query's rows. A value is nil, an int64, a float64, a string or bytes.
type Output interface {
	Begin(columns []string) error
	Row(values []any) error
	End() error
}

func text(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case []byte:
		return hex.EncodeToString(v)
	}
	return fmt.Sprint(value)
}

func decimal(v float64) string {
	if size := math.Abs(v); size != 0 && (size < 1e-9 || size >= 1e21) {
		return fmt.Sprint(v)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}
