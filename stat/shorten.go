package stat

import "slices"

// leftOut stands for the frames of a library between its entry and the user's code that it calls back.
const leftOut = "..."

// shorten keeps of each way from the user's code through a library only the function that the user called.
// A way that ends in the library keeps its other frames too, since it can be folded.
func shorten(steps []step) []step {
	var short []step
	for len(steps) > 0 {
		own := slices.IndexFunc(steps, step.Own)
		switch {
		case own == 0:
			short, steps = append(short, steps[0]), steps[1:]
		case own > 0:
			short, steps = append(short, shortenWayBack(steps[:own])...), steps[own:]
		case len(short) > 0:
			return append(short, fromEntry(steps)...)
		default:
			return steps // none is the user's
		}
	}
	return short
}

func shortenWayBack(way []step) []step {
	if slices.ContainsFunc(way, func(s step) bool { return s.call || s.isSignal() }) {
		return way
	}
	if way = fromEntry(way); len(way) <= 2 {
		return way
	}
	return []step{way[0], {Frame: Frame{Function: leftOut, Kind: System}}}
}

// fromEntry starts a way at the library's first function that has a name, wherever in that function a rank is.
func fromEntry(way []step) []step {
	entry := slices.IndexFunc(way, func(s step) bool { return s.InLibrary && s.Function != "" || s.call || s.isSignal() })
	if entry < 0 || !way[entry].InLibrary {
		return way
	}
	way = slices.Clone(way[entry:])
	way[0].Frame = generalize(way[0].Frame, true)
	way[0].Function = functionOfPackage(way[0].Frame)
	return way
}
