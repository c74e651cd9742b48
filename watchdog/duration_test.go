package watchdog

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var typedDurations = map[string]time.Duration{
	"20m": 20 * time.Minute, "1.5H": 90 * time.Minute, "2d": 48 * time.Hour, "5": 5 * time.Second,
	"0.5": 500 * time.Millisecond, ".1s": 100 * time.Millisecond, "1e3": 1000 * time.Second, "1e-1s": 100 * time.Millisecond,
	"500ms": 500 * time.Millisecond, "1m30s": 90 * time.Second, "+5m": 5 * time.Minute,
	"5min": 5 * time.Minute, "90sec": 90 * time.Second, "2hr": 2 * time.Hour, "2 Hours": 2 * time.Hour, "5 m": 5 * time.Minute,
	"1day": day, "1d12h": 36 * time.Hour, "1hr 30mins": 90 * time.Minute,
	"00:30:00": 30 * time.Minute, "48:00:00": 2 * day, "30:00": 30 * time.Minute, "90:08": 90*time.Minute + 8*time.Second,
	"1-00:00:00": day, "1-12": 36 * time.Hour, "1-12:30": 36*time.Hour + 30*time.Minute, "0-0:0:1": time.Second,
}

var mistypedDurations = []string{
	"", "0", "0s", "-1", "-1m30s", "1e-12", "m", "5x", "5mm", "nan", "inf", "1e9d", "1h30", "5 5", "5months", "1..5m",
	"00:00:00", "0-0", ":30", "30:", "1-", "-1:00", "1:2:3:4", "1-2-3", "1:30-2", "1:30min", "1.5:00", "999999-0",
}

func TestParseDuration(t *testing.T) {
	for text, want := range typedDurations {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
	for _, text := range mistypedDurations {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestTheFileTakesEveryDuration(t *testing.T) {
	for text, want := range typedDurations {
		file := fmt.Sprintf("timeout = %s rank = 0\naction-timeout = %[1]s # comment\n", text)
		if c, err := parse("rc", []byte(file), nil); err != nil || c.IOTimeout != want || c.ActionLimit != want {
			t.Errorf("%q: %v and %v, %v", text, c.IOTimeout, c.ActionLimit, err)
		}
	}
}

func TestAllSpellingsOfADurationAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		total := rapid.IntRange(1, 30*86400).Draw(t, "seconds")
		want := time.Duration(total) * time.Second
		days, hours, minutes, seconds := total/86400, total/3600%24, total/60%60, total%60
		for _, text := range []string{
			fmt.Sprint(total),
			want.String(),
			fmt.Sprintf("%d:%02d", total/60, seconds),
			fmt.Sprintf("%02d:%02d:%02d", total/3600, minutes, seconds),
			fmt.Sprintf("%d-%02d:%02d:%02d", days, hours, minutes, seconds),
			fmt.Sprintf("%ddays %dhr %dmin %dsec", days, hours, minutes, seconds),
		} {
			if got, err := ParseDuration(text); got != want || err != nil {
				t.Errorf("%q: %v, %v", text, got, err)
			}
		}
	})
}

func FuzzParseDuration(f *testing.F) {
	for _, text := range slices.AppendSeq(slices.Clone(mistypedDurations), maps.Keys(typedDurations)) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseDuration(text)
		if err == nil && got <= 0 {
			t.Errorf("%q was read as %v", text, got)
		}
		// Go cuts off the fraction of a nanosecond in each part.
		inGo, goErr := time.ParseDuration(text)
		isUsual := goErr == nil && inGo > 0 && inGo < 30*day
		if isUsual && (err != nil || (got-inGo).Abs() > time.Duration(len(text))) {
			t.Errorf("%q is %v in Go, and here %v, %v", text, inGo, got, err)
		}
	})
}
