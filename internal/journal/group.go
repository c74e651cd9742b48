package journal

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
)

// Group is a list of world ranks. Outside memory it is runs of equal steps, since most groups are regular and some are huge.
type Group []int32

// MostRanks is the size of the largest job.
const MostRanks = 1 << 24

var errGroup = errors.New("a group of ranks is damaged")

// Runs has, for each run of a Group, its first member, its step and its length.
type Runs [][3]int32

// Runs returns the group's short form.
func (g Group) Runs() (runs Runs) {
	for start := 0; start < len(g); {
		end, step := start+1, int32(1)
		if end < len(g) {
			step = g[end] - g[start]
		}
		for end < len(g) && g[end]-g[end-1] == step {
			end++
		}
		runs, start = append(runs, [3]int32{g[start], step, int32(end - start)}), end
	}
	return runs
}

// Group is the inverse of Group.Runs.
func (runs Runs) Group() (g Group, err error) {
	size := 0
	for _, run := range runs {
		if size += int(run[2]); run[2] < 1 || size > MostRanks {
			return nil, errGroup
		}
	}
	g = slices.Grow(g, size)
	for _, run := range runs {
		for i := range run[2] {
			g = append(g, run[0]+i*run[1])
		}
	}
	return g, nil
}

// MarshalJSON writes the runs.
func (g Group) MarshalJSON() ([]byte, error) { return json.Marshal(g.Runs()) }

// UnmarshalJSON reads the runs.
func (g *Group) UnmarshalJSON(text []byte) (err error) {
	var runs Runs
	if err = json.Unmarshal(text, &runs); err == nil {
		*g, err = runs.Group()
	}
	return err
}

// MarshalBinary writes the runs, for encoding/gob.
func (g Group) MarshalBinary() ([]byte, error) {
	return binary.Append(nil, binary.LittleEndian, g.Runs())
}

// UnmarshalBinary reads the runs.
func (g *Group) UnmarshalBinary(data []byte) (err error) {
	const runSize = 12
	runs := make(Runs, len(data)/runSize)
	if _, err = binary.Decode(data, binary.LittleEndian, runs); err == nil {
		*g, err = runs.Group()
	}
	return err
}
