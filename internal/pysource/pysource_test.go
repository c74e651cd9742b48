package pysource

import (
	"slices"
	"testing"
)

const solver = `"""if this: were code
'it would' break"""
def solve(a,
          b={1: 2}):  # if: no
    while True:
        if (a < b and   # why
                c): break
        elif x := f(a): continue
        else: g()
        try:
            match = "\"" + \
                'for'
            assert a
        except ValueError:
            sys.exit(1)
        finally:
            h()
    for i in a[1:]:
        pass
    else:
        return
    done()
`

func TestStatements(t *testing.T) {
	f := Parse(solver)
	for line, want := range map[int]struct {
		first   int
		keyword string
	}{2: {1, ""}, 4: {3, "def"}, 7: {6, "if"}, 8: {8, "elif"}, 9: {9, ""}, 12: {11, ""}, 13: {13, "assert"}, 15: {15, "exit"}, 18: {18, "for"}} {
		if s := f.At(line); s.First != want.first || s.Keyword != want.keyword {
			t.Errorf("line %d is %+v, want %v", line, s, want)
		}
	}
	if text := f.At(6).Text; text != "if (a < b and    c): break" {
		t.Errorf("the text is %q", text)
	}
	if f.At(1).HasCode() || f.At(16).HasCode() || !f.At(9).HasCode() || f.At(23) != nil || f.At(22).Function() != f.At(3) {
		t.Error("a line is taken for what it is not")
	}
}

func TestGraph(t *testing.T) {
	f := Parse(solver)
	g := GraphOf(f.At(3))
	lineOf := func(node int) int {
		if s := g.statements[node]; s != nil && s.Inline && s.Keyword != "" {
			node = g.Next[node][0]
		}
		if g.statements[node] == nil {
			return -node
		}
		return g.statements[node].First
	}
	for line, want := range map[int][]int{
		5: {6}, 6: {18, 8}, 8: {5, 9}, 9: {10}, 13: {17, 14}, 14: {15, -Escapes}, 15: {-Escapes}, 17: {5}, 18: {19, 21}, 19: {18}, 21: {-Returns}, 22: {-Returns},
	} {
		node, _ := g.Node(f.At(line))
		var got []int
		for _, next := range g.Next[node] {
			got = append(got, lineOf(next))
		}
		if !slices.Equal(got, want) {
			t.Errorf("line %d leads to %v, want %v", line, got, want)
		}
	}
}

func TestPaths(t *testing.T) {
	for text, want := range map[string][]string{
		`if abs(self.err[i]) < 1e-6 * tol and not queue.empty():`: {"self.err[i]", "i", "tol", "queue"},
		`while opts["max"] > n or f"{x}" == mode(key=k):`:         {`opts["max"]`, "n", "k"},
		`if n > limit: n = 0`:    {"limit"},
		`if n > limit: return n`: {"n", "limit"},
	} {
		if got := Parse(text).At(1).Paths(); !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{solver, "else:\n  break\n except:\n'''", "match a:\n  case 1: x\n  y\ntry: \\", "if (:\n\t)):\nelse: 'a\\"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		file := Parse(source)
		graphs := map[*Statement]*Graph{}
		for _, s := range file.heads {
			if at := file.At(s.Last); at != s && at.Parent != s {
				t.Fatalf("line %d is not found", s.Last)
			}
			s.Paths()
			if graphs[s.Function()] == nil {
				graphs[s.Function()] = GraphOf(s.Function())
			}
			if node, found := graphs[s.Function()].Node(s); found {
				graphs[s.Function()].Leads(node, nil)
			}
		}
	})
}
