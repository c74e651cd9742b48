package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"unhang/internal/record"
	"unhang/internal/wording"
)

const numberedLine = 100 // bytes

// printNumbers stores the lines with the numbers in a range, through a writer of their own.
func printNumbers(t *testing.T, dir Dir, limit int64, from, to int) {
	t.Helper()
	w, err := dir.CreateOutput(limit)
	for n := from; n < to && err == nil; n++ {
		err = w.Append(record.Stdout, fmt.Appendf(nil, "%0*d\n", numberedLine-1, n))
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
}

func emptySession(t *testing.T) Dir {
	t.Helper()
	dir, err := Create(filepath.Join(t.TempDir(), "s"), record.Manifest{Outcome: record.Finished})
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func opened(t *testing.T, path string) *Session {
	t.Helper()
	s, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// checkEnds demands that each of the lines is shown in its place, or counted by a note there. It returns the notes.
func checkEnds(t *testing.T, s *Session, limit int64, printed int) (notes int) {
	t.Helper()
	lines, err := s.OutputEnds(limit)
	if err != nil {
		t.Fatal(err)
	}
	next := 0
	for i, line := range lines {
		if line.Stream == record.Stderr {
			missing := printed - len(lines) + 1
			want := "[unhang: " + wording.Size(int64(missing*numberedLine)) + " of output left out here]"
			if line.Text != want || i == 0 || i == len(lines)-1 {
				t.Fatalf("line %d of %d is %q, want %q between others", i, len(lines), line.Text, want)
			}
			next += missing
			notes++
			continue
		}
		if n, _ := strconv.Atoi(line.Text); n != next {
			t.Fatalf("of %d lines, number %d is shown in place of %d", printed, n, next)
		}
		next++
	}
	if next != printed {
		t.Fatalf("%d of %d lines are accounted for", next, printed)
	}
	return notes
}

func TestLongOutputKeepsItsStartAndEnd(t *testing.T) {
	const limit = 3000
	for printed, notes := range map[int]int{0: 0, 5: 0, 15: 0, 25: 0, 35: 1, 1000: 1} {
		dir := emptySession(t)
		before := Size(string(dir))
		printNumbers(t, dir, limit, 0, printed)
		if stored := Size(string(dir)) - before; stored > limit+4*numberedLine {
			t.Errorf("%d lines take %d bytes", printed, stored)
		}
		s := opened(t, string(dir))
		if got := checkEnds(t, s, 1<<20, printed); got != notes {
			t.Errorf("%d lines have %d notes", printed, got)
		}
		checkEnds(t, s, 8*numberedLine, printed)
		tail, err := s.Output(1 << 20)
		if err != nil || printed > 0 && tail[0].Text != fmt.Sprintf("%0*d", numberedLine-1, printed-len(tail)) {
			t.Errorf("the tail of %d lines has a gap: %v, %v", printed, tail, err)
		}
		if err := dir.Remove(); err != nil {
			t.Error(err)
		}
	}
}

func TestOutputGoesOnAfterAWriterWasKilled(t *testing.T) {
	dir := emptySession(t)
	printNumbers(t, dir, 3000, 0, 56)
	info, err := os.Stat(dir.path(outputFile))
	if err != nil || os.Truncate(dir.path(outputFile), info.Size()-1) != nil {
		t.Fatal(err)
	}
	printNumbers(t, dir, 3000, 55, 65)
	checkEnds(t, opened(t, string(dir)), 1<<20, 65)
}

func TestSavedOutputSaysWhatIsLeftOut(t *testing.T) {
	const printed = 2 * savedOutput / numberedLine
	dir, file := emptySession(t), filepath.Join(t.TempDir(), "saved")
	printNumbers(t, dir, KeptOutput, 0, printed)
	if err := opened(t, string(dir)).Save(file, SaveOptions{}); err != nil {
		t.Fatal(err)
	}
	saved := opened(t, file)
	if notes := []int{checkEnds(t, saved, 1<<30, printed), checkEnds(t, saved, 1000, printed)}; !slices.Equal(notes, []int{1, 1}) {
		t.Errorf("there are %v notes", notes)
	}
}
