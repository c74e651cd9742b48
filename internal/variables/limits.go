package variables

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"unhang/internal/rankset"
)

// What any table keeps to.
const (
	mostFrames    = 2000
	mostVariables = 4000
	mostValues    = 128 // of one variable, beside its spreads
	mostUsers     = 32  // of a global
	mostSites     = 64  // of a variable
	longestText   = 16 << 10
)

// limits say how much a table may hold before values are folded into spreads.
type limits struct {
	values int // of a variable
	bytes  int // of all values
}

var (
	inDetail = limits{values: mostValues, bytes: 4 << 20}
	inBrief  = limits{values: 8, bytes: 256 << 10}
)

// Brief keeps only a few values of each variable. It is for a job so large that nothing may grow with its ranks.
func (t Table) Brief() Table { return t.within(inBrief) }

func (t Table) within(limit limits) Table {
	const fewestValues = 2
	if len(t.Variables) == 0 {
		return t
	}
	t.Variables = slices.Clone(t.Variables)
	strays := t.strays()
	for most := limit.values; ; most /= 2 {
		size := 0
		for i := range t.Variables {
			t.Variables[i].Values = condense(t.Variables[i].Values, most, strays)
			size += sizeOf(t.Variables[i].Values)
		}
		if size <= limit.bytes || most <= fewestValues {
			return t
		}
	}
}

func sizeOf(values []Value) (size int) {
	const perValue, perRun = 24, 8
	for _, value := range values {
		size += perValue + len(value.Text) + perRun*value.Ranks.Runs()
	}
	return size
}

func runsOf(values []Value) (runs int) {
	for _, value := range values {
		runs += value.Ranks.Runs()
	}
	return runs
}

// strays returns the few ranks that stand where most others do not. A diagnosis is likely to suspect them, so their values are kept.
func (t Table) strays() (ranks rankset.Set) {
	const mostStrays = 4
	frames := slices.Clone(t.Frames)
	slices.SortStableFunc(frames, func(a, b Frame) int { return a.Ranks.Len() - b.Ranks.Len() })
	for _, frame := range frames {
		if frame.Ranks.Len() > mostStrays {
			break
		}
		if more := ranks.Union(frame.Ranks); more.Len() <= mostStrays {
			ranks = more
		}
	}
	return ranks
}

// condense keeps at most so many values, those of the chosen ranks above all, and folds the others.
// Values whose ranks are scattered, like the even ones, are folded too: their sets grow with the job.
func condense(values []Value, most int, chosen rankset.Set) []Value {
	const scattered = 256
	hasSpread := slices.ContainsFunc(values, func(value Value) bool { return value.Spread != nil })
	if len(values) <= most && !hasSpread && runsOf(values) <= scattered {
		return values
	}
	runsLeft := scattered + 2*ranksOf(values).Runs()
	var kept, rest []Value
	for _, value := range byWorth(values, chosen) {
		if value.Spread != nil || len(kept) == most || value.Ranks.Runs() > runsLeft {
			rest = append(rest, value)
			continue
		}
		kept = append(kept, value)
		runsLeft -= value.Ranks.Runs()
	}
	kept = append(kept, fold(rest)...)
	sortByRank(kept)
	return kept
}

// byWorth puts first what a person would miss most.
func byWorth(values []Value, chosen rankset.Set) []Value {
	all := ranksOf(values).Len()
	worth := func(value Value) int {
		switch {
		case 2*value.Ranks.Len() > all:
			return 3
		case overlap(chosen, value.Ranks):
			return 2
		case value.NaN || value.isInfinite():
			return 1
		}
		return 0
	}
	values = slices.Clone(values)
	slices.SortStableFunc(values, func(a, b Value) int { return cmp.Or(worth(b)-worth(a), b.Ranks.Len()-a.Ranks.Len()) })
	return values
}

// Check reports whether this could be the table of a job with so many ranks. The other methods rely on it.
func (t Table) Check(ranks int) error {
	all := rankset.Range(0, ranks-1)
	badFrame := func(frame Frame) bool {
		return !frame.Ranks.Minus(all).Empty() || len(frame.Function)+len(frame.File) > longestText
	}
	switch {
	case len(t.Frames) > mostFrames || len(t.Missing) > longestText || t.costOfSelect() > dearestSelect:
		return errTooLarge
	case !t.Ranks.Minus(all).Empty() || slices.ContainsFunc(t.Frames, badFrame):
		return errors.New("a frame is not one of the job's")
	}
	return cmp.Or(checkValues(t.Unread, all), Check(t.Variables, ranks))
}

const dearestSelect = 1 << 30

// costOfSelect counts the steps that it can take to compare each variable's ranks with each frame's.
func (t Table) costOfSelect() int {
	ofFrames, ofValues := 0, 0
	for _, frame := range t.Frames {
		ofFrames += frame.Ranks.Runs()
	}
	for _, v := range t.Variables {
		ofValues += runsOf(v.Values)
	}
	return ofFrames*len(t.Variables) + ofValues*len(t.Frames)
}

var errTooLarge = errors.New("there is more than is ever read")

// Check reports whether these could be variables of a job with so many ranks.
func Check(list []Variable, ranks int) error {
	if len(list) > mostVariables {
		return errTooLarge
	}
	all := rankset.Range(0, ranks-1)
	for _, v := range list {
		tooLong := len(v.Name)+len(v.Type)+len(v.Function)+len(v.File)+len(v.Site) > 4*longestText
		if tooLong || len(v.UsedIn) > mostUsers || len(v.Sites) > mostSites {
			return errTooLarge
		}
		if err := checkValues(v.Values, all); err != nil {
			return err
		}
	}
	return nil
}

func checkValues(values []Value, all rankset.Set) error {
	if len(values) > mostValues+kindsOfValue {
		return errTooLarge
	}
	counted := 0
	for _, value := range values {
		if value.Ranks.Empty() || !value.Ranks.Minus(all).Empty() {
			return fmt.Errorf("a value lies outside the job's %d ranks", all.Len())
		}
		if len(value.Text) > longestText || value.Spread != nil && !value.Spread.isSound() {
			return errTooLarge
		}
		counted += value.Ranks.Len()
	}
	if counted != ranksOf(values).Len() {
		return errors.New("a rank has two values for one variable")
	}
	return nil
}
