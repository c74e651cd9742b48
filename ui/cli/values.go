package cli

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"unhang/internal/rankset"
	"unhang/watchdog"
)

// parsed is a flag whose text goes through a function.
type parsed[T any] struct {
	value *T
	kind  string
	parse func(string) (T, error)
}

func (p parsed[T]) String() string { return "" }
func (p parsed[T]) Type() string   { return p.kind }

func (p parsed[T]) Set(text string) (err error) {
	*p.value, err = p.parse(text)
	return err
}

func durationValue(value *time.Duration) parsed[time.Duration] {
	return parsed[time.Duration]{value, "duration", watchdog.ParseDuration}
}

func ranksValue(value *rankset.Set) parsed[rankset.Set] {
	return parsed[rankset.Set]{value, "ranks", rankset.Parse}
}

func sizeValue(value *int64) parsed[int64] { return parsed[int64]{value, "size", parseSize} }

var sizeForm = regexp.MustCompile(`^([0-9.]+) ?([kmgt]?)(?:i?b)?$`)

func parseSize(text string) (int64, error) {
	if parts := sizeForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text))); parts != nil {
		size, err := strconv.ParseFloat(parts[1], 64)
		if parts[2] != "" {
			size *= math.Pow(1024, float64(1+strings.Index("kmgt", parts[2])))
		}
		if err == nil && size >= 1 && size < math.MaxInt64/2 {
			return int64(size), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size; write one like 500K, 64M or 2G", text)
}
