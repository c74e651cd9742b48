package watchdog

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var units = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond,
	"ms": time.Millisecond, "msec": time.Millisecond, "msecs": time.Millisecond, "millisecond": time.Millisecond, "milliseconds": time.Millisecond,
	"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": day, "day": day, "days": day,
}

// ParseDuration reads a positive duration: seconds ("0.5"), numbers with units
// ("1.5h", "5min", "1m30s"), or one of Slurm's forms ("00:30:00", "1-12").
func ParseDuration(text string) (time.Duration, error) {
	nanoseconds, ok := parseNanoseconds(strings.ToLower(strings.TrimSpace(text)))
	nanoseconds = math.Round(nanoseconds)
	switch {
	case !ok:
		return 0, fmt.Errorf("%q is not a duration; write it like 30, 90s, 20min, 1.5h, 2d, 00:30:00 or 1-12:00:00", text)
	case nanoseconds < 1:
		return 0, fmt.Errorf("the duration %q must be above zero; leave it out to have no limit", text)
	case nanoseconds >= math.MaxInt64:
		return 0, fmt.Errorf("the duration %q is too long; leave it out to have no limit", text)
	}
	return time.Duration(nanoseconds), nil
}

func parseNanoseconds(text string) (float64, bool) {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		return seconds * float64(time.Second), !math.IsNaN(seconds)
	}
	if nanoseconds, ok := parseSlurmTime(text); ok {
		return nanoseconds, true
	}
	if rest, negative := strings.CutPrefix(text, "-"); negative {
		nanoseconds, ok := parseWithUnits(rest)
		return -nanoseconds, ok
	}
	return parseWithUnits(strings.TrimPrefix(text, "+"))
}

// slurmTimes are the forms of `sbatch --time`, except for the bare number, which there means minutes.
var slurmTimes = []struct {
	form  *regexp.Regexp
	units []time.Duration
}{
	{regexp.MustCompile(`^(\d+):(\d+)$`), []time.Duration{time.Minute, time.Second}},
	{regexp.MustCompile(`^(\d+):(\d+):(\d+)$`), []time.Duration{time.Hour, time.Minute, time.Second}},
	{regexp.MustCompile(`^(\d+)-(\d+)$`), []time.Duration{day, time.Hour}},
	{regexp.MustCompile(`^(\d+)-(\d+):(\d+)$`), []time.Duration{day, time.Hour, time.Minute}},
	{regexp.MustCompile(`^(\d+)-(\d+):(\d+):(\d+)$`), []time.Duration{day, time.Hour, time.Minute, time.Second}},
}

func parseSlurmTime(text string) (nanoseconds float64, ok bool) {
	for _, each := range slurmTimes {
		match := each.form.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		for i, unit := range each.units {
			count, _ := strconv.ParseFloat(match[i+1], 64) // too many digits give infinity, which is too long
			nanoseconds += count * float64(unit)
		}
		return nanoseconds, true
	}
	return 0, false
}

var numberWithUnit = regexp.MustCompile(`^([\d.]+(?:e[-+]?\d+)?) *(\pL+) *`)

// parseWithUnits adds up parts such as those of "1h 30min".
func parseWithUnits(text string) (nanoseconds float64, ok bool) {
	for {
		match := numberWithUnit.FindStringSubmatch(text)
		if match == nil {
			return 0, false
		}
		count, err := strconv.ParseFloat(match[1], 64)
		unit, known := units[match[2]]
		if err != nil || !known {
			return 0, false
		}
		nanoseconds += count * float64(unit)
		text = text[len(match[0]):]
		if text == "" {
			return nanoseconds, true
		}
	}
}
