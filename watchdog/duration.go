package watchdog

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

var units = map[string]time.Duration{
	"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
}

// ParseDuration reads a positive duration: seconds ("0.5"), a number with s,
// m, h or d ("1.5h"), or Go's form ("500ms", "1m30s").
func ParseDuration(text string) (time.Duration, error) {
	nanoseconds, ok := parseNanoseconds(strings.ToLower(strings.TrimSpace(text)))
	switch {
	case !ok:
		return 0, fmt.Errorf("%q is not a duration; write it like 30, 90s, 20m, 1.5h or 2d", text)
	case nanoseconds < 1:
		return 0, fmt.Errorf("the duration %q must be above zero; leave it out to have no limit", text)
	case nanoseconds >= math.MaxInt64:
		return 0, fmt.Errorf("the duration %q is too long; leave it out to have no limit", text)
	}
	return time.Duration(nanoseconds), nil
}

func parseNanoseconds(text string) (float64, bool) {
	number := strings.TrimRight(text, "smhd")
	if unit, known := units[text[len(number):]]; known {
		if value, err := strconv.ParseFloat(number, 64); err == nil && !math.IsNaN(value) {
			return math.Round(value * float64(unit)), true
		}
	}
	d, err := time.ParseDuration(text)
	return float64(d), err == nil
}
