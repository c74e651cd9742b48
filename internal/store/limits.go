package store

import (
	"errors"
	"fmt"
	"io/fs"

	"unhang/internal/chunk"
	"unhang/internal/journal"
)

// A few bytes can claim any size, so beyond a base that every session has, what is read must be in proportion to what is stored.
const (
	maxDocument   = 1 << 30 // of one JSON file
	baseInflation = 32 << 20
	mostInflation = 256 // bytes of JSON for each stored byte
	baseRanks     = 1 << 17
	bytesPerRank  = 16 // that each further rank has stored at least

	// For the lists in JSON, once they are in memory.
	baseWeight    = 64 << 20
	weightPerByte = 4
	weightPerRank = 2 << 10

	ofStruct, ofNumber, ofRank = 160, 8, 4
)

var errInflates = errors.New("it inflates beyond what a session of its size can hold")

func inflationLimit(stored int64) int64 { return baseInflation + mostInflation*stored }

// allowance is what is left for one JSON file, or for the JSON in one file of chunks.
type allowance struct{ text, weight int64 }

func allowanceFor(ranks int) *allowance {
	return &allowance{text: baseInflation, weight: baseWeight + weightPerRank*int64(ranks)}
}

func (a *allowance) spend(text []byte) error {
	a.text -= int64(len(text))
	a.weight = a.weight + weightPerByte*int64(len(text)) - weigh(text)
	if a.weight < 0 {
		return errInflates
	}
	return nil
}

// spendOnFrames counts the frames that a call path names by their numbers as if they were text.
func (a *allowance) spendOnFrames(count int) error {
	const textPerFrame = 32
	a.text -= textPerFrame * int64(count)
	if a.text < 0 {
		return errInflates
	}
	return nil
}

// weigh estimates the memory that the lists in a JSON text will take, before any is allocated.
// Two bytes of text can make a whole struct, and a run of a journal.Group makes as many ranks as its third number says.
func weigh(text []byte) (weight int64) {
	const deepest = 10_000 // the decoder refuses more
	type level struct {
		each, commas int64 // the weight of an element; 0 in an object
		isRun        bool
		length       int64
	}
	var outer []level
	var at level
	var key []byte
	for i := 0; i < len(text) && len(outer) <= deepest; i++ {
		switch c := text[i]; {
		case c == '"':
			start := i + 1
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			key = text[start:min(i, len(text))]
		case c >= '0' && c <= '9' && at.isRun && at.commas == 2:
			at.length = min(10*at.length+int64(c-'0'), journal.MostRanks)
		case c == ',':
			weight += at.each
			at.commas += 1
		case c == '{':
			outer = append(outer, at)
			at = level{}
		case c == '[':
			outer = append(outer, at)
			at = level{each: ofStruct, isRun: at.each != 0}
			if at.isRun || string(key) == "numbers" || string(key) == "awaits" {
				at.each = ofNumber
			}
			weight += at.each
		case (c == ']' || c == '}') && len(outer) > 0:
			weight = weight + ofRank*at.length
			at = outer[len(outer)-1]
			outer = outer[:len(outer)-1]
		}
	}
	return weight
}

// checkRanks runs before anything is allocated by rank.
func (s *Session) checkRanks() error {
	var claimed int64
	for _, job := range s.Jobs {
		placed := 0
		for _, share := range job.shares {
			placed += share.ranks.Len()
		}
		claimed += int64(max(placed, job.Ranks))
		if job.Ranks < 0 || job.Ranks > journal.MostRanks {
			return fmt.Errorf("%w: job %d claims %d ranks", chunk.ErrDamaged, job.Number, job.Ranks)
		}
	}
	if claimed > baseRanks && claimed > baseRanks+s.storage.size()/bytesPerRank {
		return fmt.Errorf("%w: it claims %d ranks, and is too small to hold their record", chunk.ErrDamaged, claimed)
	}
	return nil
}

// size returns the bytes that the session stores.
func (s *storage) size() (total int64) {
	if s.archive != nil {
		return s.archiveSize
	}
	_ = fs.WalkDir(s, jobsDir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}
