// Package words has the bits of English that findings, reports and the TUI share.
package words

import "fmt"

// Count writes a number with its noun, as in "1 rank" or "4 ranks".
func Count[N int | int64 | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
