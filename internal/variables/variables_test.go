package variables

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"

	"unhang/internal/rankset"
	"unhang/stat"
)

// frame is a made-up one. A variable is "name=value"; a name in capitals is a global.
type frame struct {
	function  string
	line      int
	variables []string
}

func stackOf(frames ...frame) (stack stat.Stack) {
	for i, f := range frames {
		stack.Frames = append(stack.Frames, stat.Frame{Function: f.function, File: "/src/solver.c", Line: f.line})
		read := stat.FrameVariables{Frame: i}
		for _, text := range f.variables {
			name, value, _ := strings.Cut(text, "=")
			variable := stat.Variable{Name: name, Type: "int", Role: stat.Local, Value: value, NaN: strings.Contains(value, "NaN"), Missing: value == "optimised away"}
			if name == strings.ToUpper(name) {
				variable.Role = stat.Global
			}
			read.Variables = append(read.Variables, variable)
		}
		stack.Variables = append(stack.Variables, read)
	}
	return stack
}

func samplesOf(ranks int, frames func(rank int) []frame) (samples []stat.Sample) {
	for rank := range ranks {
		samples = append(samples, stat.Sample{Rank: rank, Threads: []stat.Stack{stackOf(frames(rank)...)}})
	}
	return samples
}

func set(name string, value any) string { return fmt.Sprint(name, "=", value) }

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// solver has rank 0 leave its loop a round early.
func solver(rank int) []frame {
	return []frame{
		{"main", 40, []string{"size=4", set("rank", rank), set("TOTAL", 7)}},
		{"solve", either(rank == 0, 27, 21), []string{
			"gone=optimised away", "tol=1e-06", set("left", (rank+3)%4), set("first", 1000+250*rank), set("local", 0.5/float64(rank+1)),
			set("colour", rank/2), set("iter", either(rank == 0, 689, 690)), set("step", either(rank == 0, "optimised away", "3")),
			set("norm", either(rank == 2, "NaN", "1.5")), set("this->n", 5), set("TOTAL", 7),
		}},
	}
}

func checkLines(t *testing.T, got []string, want string) {
	t.Helper()
	if text := "\n" + strings.Join(got, "\n"); text != want {
		t.Errorf("got:%s\nwant:%s", text, want)
	}
}

func TestWhatSetsTheSuspectApartComesFirst(t *testing.T) {
	selected := Of(samplesOf(4, solver)).Select(Query{Suspects: rankset.Of(0)})
	checkLines(t, Lines(selected, rankset.Of(0)), `
norm     1.5 [0-1,3]  NaN [2]  <- NaN
iter     689 [0]  690 [1-3]
colour   0 [0-1]  1 [2-3]
local    0.5 [0]  0.25 [1]  0.16666666666666666 [2]  0.125 [3]
left     3 [0]  0 [1]  1 [2]  2 [3]
first    1000 [0]  1250 [1]  1500 [2]  1750 [3]
rank     0 [0]  1 [1]  2 [2]  3 [3]
step     optimised away [0]  3 [1-3]
tol      1e-06 [0-3]
this->n  5 [0-3]
TOTAL    7 [0-3]
size     4 [0-3]
gone     optimised away [0-3]`)
	iter := selected[1]
	if iter.Site != "solver.c:27" || iter.Heading() != "solve at solver.c:27 [0], solver.c:21 [1-3]" {
		t.Errorf("iter is in %s, at %s", iter.Heading(), iter.Site)
	}
	if telling := namesOf(Telling(selected, 9)); !slices.Equal(telling, []string{"colour", "iter", "local", "norm"}) {
		t.Errorf("a summary has %s", telling)
	}
}

func TestPointersThatTheSameRanksLackShareOneLineOfASummary(t *testing.T) {
	table := Of(samplesOf(4, func(rank int) []frame {
		freedOn := func(some int) string { return either(rank == some, "null", "not null") }
		read := []string{set("ksp", freedOn(0)), set("x", freedOn(0)), set("b", freedOn(0)), set("halo", freedOn(2)), set("its", either(rank == 0, 7, 8))}
		return []frame{{"main", 9, read}}
	}))
	checkLines(t, Lines(Telling(table.Select(Query{Suspects: rankset.Of(0)}), 3), rankset.Of(0)), `
ksp   null [0]  not null [1-3]
its   7 [0]  8 [1-3]
halo  not null [0-1,3]  null [2]`)
}

func TestVariablesThatWereLateAreNotBlamedOnTheCompiler(t *testing.T) {
	samples := samplesOf(1, func(int) []frame { return []frame{{"main", 9, nil}} })
	samples[0].Unread = "it took too long"
	if why := Of(samples).WhyNone(Query{}); why != "rank 0 could not be read: it took too long" {
		t.Error(why)
	}
}

func TestQueries(t *testing.T) {
	table := Of(samplesOf(4, solver))
	for _, c := range []struct {
		query Query
		want  string
	}{
		{Query{Names: []string{"n"}}, "this->n  5 [0-3]"},
		{Query{Names: []string{"this"}}, "this->n  5 [0-3]"},
		{Query{Names: []string{"TOTAL"}, Function: "main"}, "TOTAL  7 [0-3]"},
		{Query{Names: []string{"iter"}, Ranks: rankset.Of(1, 3)}, "iter  690 [1,3]"},
		{Query{Names: []string{"it"}, Function: "main"}, "there is no variable it in main; there are TOTAL, rank, size"},
		{Query{Function: "olve"}, `no rank is in a function "olve" of yours; they are in main, solve`},
	} {
		got := strings.Join(Lines(table.Select(c.query), rankset.Set{}), "\n")
		if got == "" {
			got = table.WhyNone(c.query)
		}
		if got != c.want {
			t.Errorf("%+v gives %q", c.query, got)
		}
	}
	bare := Of(samplesOf(2, func(int) []frame { return []frame{{function: "main"}} }))
	if why := bare.WhyNone(Query{}); !strings.Contains(why, "no debug information") {
		t.Error(why)
	}
}

func TestGlobalsAreComparedAcrossFunctionsAndRecursionsByDepth(t *testing.T) {
	table := Of(samplesOf(2, func(rank int) []frame {
		return []frame{{"walk", 3, []string{"n=20"}}, {"walk", 3, []string{set("n", 10+rank)}}, {either(rank == 0, "a", "b"), 9, []string{set("STEP", 50+rank)}}}
	}))
	checkLines(t, Lines(table.Select(Query{}), rankset.Set{}), `
STEP  50 [0]  51 [1]
n     10 [0]  11 [1]
n     20 [0-1]`)
	checkLines(t, Lines(table.In(Frame{Function: "walk", File: "/src/solver.c"}, Query{}), rankset.Set{}), "\nn  20 [0-1]")
}

func TestTheThreadInMPISpeaksForItsRank(t *testing.T) {
	caller := stackOf(frame{"work", 8, []string{"id=1"}})
	caller.Frames = append(caller.Frames, stat.Frame{Function: "MPI_Recv", Kind: stat.MPI})
	table := Of([]stat.Sample{{Threads: []stat.Stack{stackOf(frame{"work", 5, []string{"id=0"}}), caller}}, {Rank: 1, Problem: "ptrace was refused"}})
	checkLines(t, slices.Concat(Lines(table.Select(Query{}), rankset.Set{}), table.Notes()), `
id  1 [0]
rank 1 could not be read: ptrace was refused`)
}

func TestManyNumbersShowAsARange(t *testing.T) {
	table := Of(samplesOf(10, func(rank int) []frame {
		return []frame{{"f", 1, []string{set("x", either(rank == 8, "NaN", fmt.Sprint(rank, ".5")))}}}
	}))
	line := Lines(table.Select(Query{}), rankset.Of(9))[0]
	if want := "x  NaN [8]  9.5 [9]  0.5 to 7.5 ▁▂▃▄▅▆▇█ [0-7]  <- NaN"; line != want {
		t.Errorf("got %s", line)
	}
	if each := LinesInFull(table.Select(Query{})); each[8] != "   NaN [8]  <- NaN" || each[9] != "   9.5 [9]" {
		t.Errorf("a value a line gives %q", each)
	}
	t.Setenv("LC_ALL", "C")
	if ascii := InLocale(line); !strings.Contains(ascii, "7.5 _.:-=+*# [") {
		t.Error(ascii)
	}
}

// inTree merges samples as the agents of a large job do.
func inTree(samples []stat.Sample, perHost int) Table {
	var tables []Table
	for host := range slices.Chunk(samples, perHost) {
		tables = append(tables, Of(host).Brief())
	}
	for len(tables) > 1 {
		var parents []Table
		for children := range slices.Chunk(tables, 8) {
			parents = append(parents, Merge(children...).Brief())
		}
		tables = parents
	}
	return tables[0]
}

func TestALargeJobCostsWhatItsBehavioursDo(t *testing.T) {
	const suspect = 777
	sizes := map[int]int{}
	for _, ranks := range []int{2048, 16384} {
		table := inTree(samplesOf(ranks, func(rank int) []frame {
			return []frame{{"solve", either(rank == suspect, 27, 21), []string{
				set("rank", rank), set("parity", rank%2), set("local", 1/float64(rank+1)), set("name", fmt.Sprintf(`"out%d"`, rank)),
				set("iter", either(rank == suspect, 689, 690)), set("norm", either(rank == 1500, "NaN", fmt.Sprint(rank, ".25"))),
			}}}
		}), 64)
		text, _ := json.Marshal(table)
		sizes[ranks] = len(text)
		shown := strings.Join(Lines(table.Select(Query{Suspects: rankset.Of(suspect)}), rankset.Of(suspect)), "\n")
		for _, want := range []string{"NaN [1500]", "777.25 [777]", fmt.Sprintf("690 [0-776,778-%d]  689 [777]", ranks-1), fmt.Sprintf("0 to %d ▁", ranks-1)} {
			if !strings.Contains(shown, want) {
				t.Errorf("want %q in\n%s", want, shown)
			}
		}
	}
	if sizes[16384] > sizes[2048]*5/4 {
		t.Errorf("the bytes by ranks are %v", sizes)
	}
}

// Whatever is folded on the way, each rank ends up with its own value or within a range that holds it.
func TestMergingNeverMisplacesAValue(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		ranks, kinds := 1+random.IntN(400), 1+random.IntN(200)
		truth := make([]string, ranks)
		samples := samplesOf(ranks, func(rank int) []frame {
			truth[rank] = fmt.Sprint(random.IntN(kinds) - 50)
			if random.IntN(20) == 0 {
				truth[rank] = []string{"NaN", "+Inf", "optimised away", `"text"`, "1e+308", "-1e+308"}[random.IntN(6)]
			}
			return []frame{{"f", 1 + random.IntN(3), []string{set("x", truth[rank])}}}
		})
		if ranks <= mostValues && !reflect.DeepEqual(Merge(Of(samples[:ranks/2]), Of(samples[ranks/2:])), Of(samples)) {
			t.Fatalf("seed %d: two hosts give another table than one", seed)
		}
		random.Shuffle(ranks, func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
		table := inTree(samples, 1+random.IntN(64))
		x := table.Select(Query{})[0]
		if err := table.Check(ranks); err != nil || ranksOf(x.Values).Len() != ranks || x.Text() == "" {
			t.Fatalf("seed %d: %v in %+v", seed, err, x)
		}
		for _, value := range x.Values {
			for rank := range value.Ranks.All() {
				if !standsFor(value, truth[rank]) {
					t.Fatalf("seed %d: rank %d has %s, not %s", seed, rank, truth[rank], value.Text)
				}
			}
		}
	}
}

func standsFor(value Value, text string) bool {
	switch {
	case value.Spread == nil:
		return value.Text == text
	case value.isNumeric():
		return Value{Text: text}.isNumeric() && compareNumbers(value.Spread.Least, text) <= 0 && compareNumbers(text, value.Spread.Greatest) <= 0
	}
	return value.NaN == (text == "NaN") && value.Absent == (text == "optimised away")
}

func FuzzStoredTable(f *testing.F) {
	const ranks = 300
	for _, table := range []Table{Of(samplesOf(4, solver)), inTree(samplesOf(ranks, solver), 100)} {
		text, _ := json.Marshal(table)
		f.Add(text)
	}
	f.Add([]byte(`{"frames":[{"function":"\u001b[2J","ranks":"0"}],"variables":[{"name":"\n","function":"\u001b[2J","values":[{"value":"\r","ranks":"0","nan":true}]}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var table Table
		if json.Unmarshal(text, &table) != nil || table.Check(ranks) != nil {
			return
		}
		for _, query := range []Query{{}, {Names: []string{"iter"}, Function: "solve", Ranks: rankset.Range(1, 99), Suspects: rankset.Of(1)}} {
			selected := Merge(table, table).Brief().Select(query)
			shown := slices.Concat(Lines(selected, query.Suspects), LinesInFull(selected), table.Notes(), []string{table.WhyNone(query)})
			for _, group := range ByFunction(selected) {
				shown = append(shown, group[0].Heading())
			}
			if all := strings.Join(shown, ""); strings.ContainsFunc(all, unicode.IsControl) {
				t.Errorf("%q can act on a terminal", all)
			}
		}
	})
}

func TestImpossibleTablesAreRefused(t *testing.T) {
	for _, values := range []string{
		`{"value":"1","ranks":"0-2000000000"}`,
		`{"value":"1","ranks":""}`,
		`{"value":"1","ranks":"0-1"},{"value":"2","ranks":"1"}`,
		`{"value":"1","ranks":"0-1","spread":{"shift":-1}}`,
		`{"value":"` + strings.Repeat("x", 1<<20) + `","ranks":"0"}`,
	} {
		var table Table
		if err := json.Unmarshal([]byte(`{"variables":[{"values":[`+values+`]}]}`), &table); err != nil || table.Check(4) == nil {
			t.Errorf("%.80s passes (%v)", values, err)
		}
	}
}

// BenchmarkMerge is the agent's part for a host of 64 ranks with 200 variables, half of which differ on each.
func BenchmarkMerge(b *testing.B) {
	samples := samplesOf(64, func(rank int) []frame {
		solve := frame{function: "solve", line: 21}
		for i := range 200 {
			solve.variables = append(solve.variables, set(fmt.Sprint("x", i), i%2*rank))
		}
		return []frame{solve}
	})
	for b.Loop() {
		Of(samples)
	}
}
