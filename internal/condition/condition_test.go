package condition

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

var values = map[string]string{
	"iter": "689", "i": "2", "a": "0.002", "x": "NaN", "big": "9007199254740993", "done": "0", "size": "13",
	"v[3]": "-7", "m(2,3)": "5", "t%x": "1.5", "p->next.n": "4", "*p": "8", "ns::count": "1", `d["k"]`: "3",
}

var errGone = errors.New("optimised away")

func read(path string) (string, error) {
	if value, known := values[path]; known {
		return value, nil
	}
	return "", errGone
}

var truths = map[string]map[string]bool{
	"a.c": {
		"iter == 689": true, "a > 1e-3 && i != 0": true, "x != x": true, "x == x || x < 1 || x >= 1": false, "isnan(x)": true,
		"big == 9007199254740992": false, "iter%size == 0": true, "iter / 2 == 344": true, "1 + 2 * 3 - 4 - 1 == 2": true,
		"!done": true, "!i == 1": false, "-i < -1": true, "(i || done) && done": false, "a < .5f": true, "i == 0x2": true,
		"fabs(v[i + 1]) == 7": true, "p->next.n * *p == 32": true, "ns::count == true": true,
		"done && gone": false, "i || gone": true,
	},
	"a.F90": {
		"iter .EQ. 689": true, "689.eq.iter.and.i.gt.1": true, "iter /= 689": false, "a .lt. 2.5d-3 .or. done": true,
		".not. i == 1": true, ".not. done .and. done": false, "m(i, i+1) .ge. 5": true, "t%x == 1.5_dp": true, "mod(iter, 13) .le. 0": true,
	},
	"a.py": {`d["k"] == 3 and not done`: true, "done == True or False": false},
}

func TestHolds(t *testing.T) {
	for file, conditions := range truths {
		for text, want := range conditions {
			c, err := Parse(file, text)
			if err != nil {
				t.Errorf("%s: %v", text, err)
			} else if got, err := c.Holds(read); got != want || err != nil {
				t.Errorf("%s is %v, %v", text, got, err)
			}
		}
	}
}

func TestValueThatCannotBeHad(t *testing.T) {
	for text, want := range map[string]string{"i > 0 && !gone": "optimised away", "v[gone]": "optimised away", "i % done": "by zero", "v[a]": "no whole number"} {
		c, _ := Parse("a.c", text)
		if holds, err := c.Holds(read); holds || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s is %v, %v", text, holds, err)
		}
	}
}

func TestNames(t *testing.T) {
	c, _ := Parse("a.c", "abs(p->x[i]) > ns::tol && i")
	if got := c.Names(); !slices.Equal(got, []string{"p", "i", "ns::tol"}) {
		t.Error(got)
	}
}

func TestMalformedSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		"": "ends where a number", "i = 3": "write ==", "i ==": "ends where a number", "(i": "where ) should", "i j": "has j where an operator",
		"f(i)": "cannot call f", "1 < i < 3": "chains", "i & 1": "cannot read", "v[1": "where ] should", "p->1": "a name", "1e999": "no number",
		strings.Repeat("(", 600): "longer than",
	} {
		if _, err := Parse("a.c", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for file, conditions := range truths {
		for text := range conditions {
			f.Add(file, text)
		}
	}
	f.Fuzz(func(t *testing.T, file, text string) {
		c, err := Parse(file, text)
		if err != nil {
			return
		}
		holds, err := c.Holds(read)
		if opposite, parseErr := Parse(file, "!("+text+")"); parseErr == nil && err == nil {
			if other, _ := opposite.Holds(read); other == holds {
				t.Errorf("%q and its opposite are both %v", text, holds)
			}
		}
	})
}
