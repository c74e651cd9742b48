package parting

// How says what the odd ranks did.
type How uint8

// The ways to deviate.
const (
	WentElsewhere How = iota // no more is known
	Skipped                  // Count calls, which the others made
	Added                    // Count calls, and then took up the others' course
	LeftLoop                 // that the others went on with
	StayedInLoop             // that the others left
)

// Deviation is what the odd ranks did, as far as the rounds before and after tell.
type Deviation struct {
	How How
	// Count is in calls, or for a loop in its rounds. It is 0 where the job did not get far enough to tell.
	Count int
	// Passes is how many rounds of that loop all had made together.
	Passes int
}

const longestLoop = 512 // in collectives

func deviationOf(p *Parting) Deviation {
	odd, usual := p.Odd.Way, p.Usual.Way
	switch {
	case p.oddRounds == 0:
		if length := loopOf(usual, p.Round, p.usualRounds); length > 0 {
			return Deviation{LeftLoop, p.usualRounds / length, passesBefore(usual, p.Round, length)}
		}
		return Deviation{How: Skipped, Count: p.usualRounds}
	case p.usualRounds == 0:
		if length := loopOf(odd, p.Round, p.oddRounds); length > 0 {
			return Deviation{StayedInLoop, p.oddRounds / length, passesBefore(odd, p.Round, length)}
		}
		return Deviation{How: Added, Count: p.oddRounds}
	case odd.At(p.Round).Line == usual.At(p.Round).Line:
		return Deviation{}
	}
	return deviationByHistory(odd, usual, p.Round)
}

// deviationByHistory is for ways that end before they could meet again.
func deviationByHistory(odd, usual *Way, round int) Deviation {
	usualLoop, oddLoop := roundsSince(usual, round), roundsSince(odd, round)
	switch {
	case usualLoop > 0 && 0 < oddLoop && oddLoop < usualLoop:
		return Deviation{How: Skipped, Count: usualLoop - oddLoop}
	case usualLoop > 0 && oddLoop != usualLoop:
		return Deviation{How: LeftLoop, Passes: passesBefore(usual, round, usualLoop)}
	case oddLoop > 0 && usualLoop == 0:
		return Deviation{How: StayedInLoop, Passes: passesBefore(odd, round, oddLoop)}
	}
	return Deviation{}
}

// roundsSince says how many rounds earlier the way was last at the line of a round, or 0.
func roundsSince(way *Way, round int) int {
	for back := 1; back <= min(round, longestLoop); back++ {
		if way.At(round-back).Line == way.At(round).Line {
			return back
		}
	}
	return 0
}

// loopOf returns the length of the loop of which some rounds are further whole passes, or 0.
func loopOf(way *Way, from, rounds int) int {
	length := roundsSince(way, from)
	if length == 0 || rounds%length != 0 {
		return 0
	}
	for round := from; round < from+rounds; round++ {
		if way.At(round).Line != way.At(round-length).Line {
			return 0
		}
	}
	return length
}

func passesBefore(way *Way, round, length int) int {
	first := round - length
	for first > 0 && way.At(first-1).Line == way.At(first-1+length).Line {
		first--
	}
	return (round - first) / length
}

// breaksHabit reports whether the way has never before gone from its previous line to that of the round.
func breaksHabit(way *Way, round int) bool {
	const longestLook = 1 << 16
	if round == 0 {
		return true
	}
	from, to := way.At(round-1).Line, way.At(round).Line
	for earlier := round - 1; earlier > max(0, round-longestLook); earlier-- {
		if way.At(earlier).Line == to && way.At(earlier-1).Line == from {
			return false
		}
	}
	return true
}
