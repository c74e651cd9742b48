package variables

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"unhang/internal/rankset"
	"unhang/internal/statement"
)

// Query says which variables are wanted. Its zero value asks for all.
type Query struct {
	// Names also select their members. One may leave out "this->", "self." and its namespace or module.
	Names []string
	// Function may leave out its class, namespace or module.
	Function string
	Ranks    rankset.Set
	// Suspects only change the order: what sets them apart comes first.
	Suspects rankset.Set
}

// Select returns variables with their sites. Those that differ come first, and of those the most telling.
func (t Table) Select(query Query) []Variable { return t.selectFrom(t.framesOf(query), query) }

// In is Select for one call of a function, at whatever line.
func (t Table) In(frame Frame, query Query) []Variable {
	same := slices.DeleteFunc(slices.Clone(t.Frames), func(other Frame) bool { return other.call() != frame.call() })
	return t.selectFrom(map[functionKey][]Frame{{frame.Function, frame.File}: same}, query)
}

func (t Table) selectFrom(frames map[functionKey][]Frame, query Query) []Variable {
	var found []candidate
	for _, variable := range t.Variables {
		if len(query.Names) > 0 && !slices.ContainsFunc(query.Names, variable.isCalled) {
			continue
		}
		variable.Values = valuesOn(variable.Values, query.Ranks)
		if placed, isThere := place(variable, frames, query.Suspects); isThere {
			found = append(found, placed)
		}
	}
	slices.SortStableFunc(found, compareCandidates)
	selected := make([]Variable, len(found))
	for i := range found {
		selected[i] = found[i].Variable
	}
	return selected
}

// functionKey is a function, at any depth of a recursion.
type functionKey struct{ function, file string }

func (t Table) framesOf(query Query) map[functionKey][]Frame {
	// A full name means only that function, even if it is also the end of another's.
	isFullName := slices.ContainsFunc(t.Frames, func(frame Frame) bool { return frame.Function == query.Function })
	frames := map[functionKey][]Frame{}
	for _, frame := range t.Frames {
		wanted := query.Function == "" || frame.Function == query.Function || !isFullName && frame.isCalled(query.Function)
		if wanted {
			key := functionKey{frame.Function, frame.File}
			frames[key] = append(frames[key], frame)
		}
	}
	return frames
}

var (
	// What a function's name has beside the name itself: template arguments, parameters, and the suffixes of compilers.
	decoration = regexp.MustCompile(`[<(\[].*|\._omp_fn.*|\.omp_outlined.*`)
)

func (f Frame) isCalled(name string) bool {
	bare := decoration.ReplaceAllString(f.Function, "")
	if statement.IsFortran(f.File) {
		bare, name = strings.ToLower(bare), strings.ToLower(name)
	}
	endsSo := func(function string) bool {
		return function == name || strings.HasSuffix(function, "::"+name) || strings.HasSuffix(function, "."+name)
	}
	return endsSo(bare) || endsSo(f.Function)
}

func (v Variable) isCalled(name string) bool {
	own := v.Name
	if statement.IsFortran(v.File) {
		own, name = strings.ToLower(own), strings.ToLower(name)
	}
	spellings := []string{own, strings.TrimPrefix(own, "this->"), strings.TrimPrefix(own, "self.")}
	if at := strings.LastIndex(own, "::"); at >= 0 {
		spellings = append(spellings, own[at+len("::"):])
	}
	return slices.ContainsFunc(spellings, func(spelling string) bool {
		rest, startsSo := strings.CutPrefix(spelling, name)
		return startsSo && (rest == "" || strings.ContainsAny(rest[:1], ".-%[("))
	})
}

// valuesOn returns all values for the empty set.
func valuesOn(values []Value, ranks rankset.Set) (found []Value) {
	if ranks.Empty() {
		return values
	}
	for _, value := range values {
		value.Ranks = value.Ranks.Intersect(ranks)
		if value.Ranks.Empty() {
			continue
		}
		if value.Spread != nil {
			value.Spread = value.Spread.only(value.Ranks)
		}
		found = append(found, value)
	}
	sortByRank(found)
	return found
}

// place gives a variable its function and sites. It reports whether the variable is in any of the frames.
func place(v Variable, frames map[functionKey][]Frame, suspects rankset.Set) (placed candidate, isThere bool) {
	ranks := ranksOf(v.Values)
	homes := v.homes(frames, ranks)
	if len(homes) == 0 {
		return placed, false
	}
	aloof := func(frame Frame) int { return asNumber(!overlap(suspects, frame.Ranks)) }
	chief := slices.MinFunc(homes, func(a, b Frame) int {
		return cmp.Or(aloof(a)-aloof(b), a.Level-b.Level, a.Ranks.First()-b.Ranks.First())
	})
	v.Function, v.Depth, v.Site, v.Sites = chief.Function, chief.Depth, chief.site(), nil
	for _, frame := range homes {
		if frame.call() == chief.call() && len(v.Sites) < mostSites {
			v.Sites = append(v.Sites, Site{Site: frame.site(), Ranks: frame.Ranks})
		}
	}
	slices.SortStableFunc(v.Sites, func(a, b Site) int { return a.Ranks.First() - b.Ranks.First() })
	return candidate{Variable: v, interest: interestIn(v, suspects), aloof: aloof(chief), level: chief.Level}, true
}

// homes returns the frames in which some ranks have the variable, with only those ranks.
func (v Variable) homes(frames map[functionKey][]Frame, ranks rankset.Set) (homes []Frame) {
	isGlobal, functions := len(v.UsedIn) > 0, v.UsedIn
	if !isGlobal {
		functions = []string{v.Function}
	}
	for _, function := range functions {
		for _, frame := range frames[functionKey{function, v.File}] {
			if !isGlobal && frame.Depth != v.Depth {
				continue
			}
			frame.Ranks = frame.Ranks.Intersect(ranks)
			if !frame.Ranks.Empty() {
				homes = append(homes, frame)
			}
		}
	}
	return homes
}

func asNumber(is bool) int {
	if is {
		return 1
	}
	return 0
}
