package acceptance

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"unhang/analysis/iocheck"
	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/session"
)

type ioReport struct {
	Accesses, Conflicts int
	Unsynchronized      []ioFinding
	Files               []struct{ Path string }
	Limits              []string
}

type ioFinding struct {
	Kind, File, Ranks, Fix string
	Sites                  []string
	Pairs, Offset, Length  int
	Example                []struct{ Function, HDF5 string }
}

func ioReportOf(u *User, arguments ...any) (r ioReport) {
	u.T.Helper()
	result := u.Unhang(append([]any{"iocheck", "--json"}, arguments...)...)
	if err := json.Unmarshal([]byte(result.Stdout), &r); err != nil || r.Unsynchronized == nil {
		u.T.Fatalf("%v in the output of %s", err, result)
	}
	result.Exits(min(1, len(r.Unsynchronized)))
	return r
}

// about returns the first finding in a file, or none.
func (r ioReport) about(name string) ioFinding {
	if i := slices.IndexFunc(r.Unsynchronized, func(f ioFinding) bool { return filepath.Base(f.File) == name }); i >= 0 {
		return r.Unsynchronized[i]
	}
	return ioFinding{}
}

// satisfiedModels says what the first word of a file's name means in the programs file_races.*.
var satisfiedModels = map[string]string{
	"none": "", "posix": "posix", "commit": "posix commit", "session": "posix session mpi-io", "mpiio": "posix commit mpi-io",
	"atomic": "posix mpi-io", "all": "posix commit session mpi-io",
}

// checkVerdicts holds each model's verdict on each file against the file's name, and returns the report for posix.
func checkVerdicts(u *User, leastCases int, launch []string, flags ...string) ioReport {
	u.T.Helper()
	u.Unhang("run", "-t", "60", "--trace-io", flags, "--", launch).Exits(0)
	for _, model := range iocheck.Models {
		r, cases := ioReportOf(u, "--model", model), 0
		for _, file := range r.Files {
			name := filepath.Base(file.Path)
			word, _, _ := strings.Cut(name, "_")
			satisfied, isCase := satisfiedModels[word]
			if isCase {
				cases++
			}
			if finding := r.about(name); (finding.Pairs == 0) != (!isCase || strings.Contains(satisfied, string(model))) {
				u.T.Errorf("%s under %s: %+v", name, model, finding)
			}
		}
		if cases < leastCases {
			u.T.Errorf("only %d of %d cases were traced: %v", cases, leastCases, r.Files)
		}
	}
	return ioReportOf(u)
}

func checkSites(t *testing.T, finding ioFinding, program, first, second string) {
	t.Helper()
	if want := []string{Sites(t, program, first)[0], Sites(t, program, second)[0]}; !slices.Equal(finding.Sites, want) {
		t.Errorf("want the sites %q in %+v", want, finding)
	}
}

func TestIOCheckJudgesEachLayerAndModel(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		const program = "file_races.c"
		r := checkVerdicts(u, 49, mpi.Launch(3, mpi.Build(t, program)))
		checkSites(t, r.about("none_by_time"), program, "/* the write", "/* the read")
		checkSites(t, r.about("none_still_buffered"), program, "/* the print", "/* the fread")
		checkSites(t, r.about("none_collective"), program, "/* the collective write", "/* the independent read")
		if f := r.about("none_by_time"); f.Kind != "read-write" || f.Ranks != "0-1" || f.Offset != 1050 || f.Length != 50 || f.Pairs != 1 {
			t.Errorf("found %+v", f)
		}
		if f := r.about("none_views_overlap"); f.Kind != "write-write" || f.Ranks != "0-2" || f.Pairs != 29 {
			t.Errorf("found %+v", f)
		}
		u.Unhang("iocheck").Exits(1).Says("flush or close the stream on rank 0", "wait for the request on rank 0", "stdio at the program's exit", "calls MPI_Alltoallv,",
			"mmap at "+Sites(t, program, "/* the mapping")[0])
		u.Unhang("iocheck", "--model", "mpi-io").Exits(1).Says("call MPI_File_sync, then pass a barrier")
	})
}

func TestIOCheckFollowsTheStreamsOfOtherLanguages(t *testing.T) {
	t.Parallel()
	t.Run("C++", func(t *testing.T) {
		r := checkVerdicts(NewUser(t), 3, OpenMPI.Launch(3, OpenMPI.Build(t, "file_races.cpp")))
		checkSites(t, r.about("none_still_buffered"), "file_races.cpp", "// the write", "// the read")
	})
	// With --io-timeout, a second library stands between the program and the tracer.
	for _, flags := range [][]string{{"--batch"}, {"--io-timeout=60", "--call-paths"}} {
		t.Run("Fortran"+flags[0], func(t *testing.T) {
			r := checkVerdicts(NewUser(t), 6, OpenMPI.Launch(3, OpenMPI.Build(t, "file_races.F90")), flags...)
			checkSites(t, r.about("none_still_buffered"), "file_races.F90", "! the write", "! the read")
			checkSites(t, r.about("none_mpi_io"), "file_races.F90", "! the MPI write", "! the MPI write")
		})
	}
	t.Run("Python", func(t *testing.T) {
		r := checkVerdicts(NewUser(t), 2, OpenMPI.Launch(2, OpenMPI.Python(), Source("file_races.py")))
		checkSites(t, r.about("none_unordered"), "file_races.py", "# the write", "# the read")
	})
}

func TestTracedViewsCoverTheBytesThatMPIWrote(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		views, miswritten := 150, ""
		if mpi.Spins {
			// Without unhang too, MPICH 4.0 writes other bytes than Open MPI through one view, and hangs in a later.
			views, miswritten = 50, "view9"
		}
		u.Unhang("run", "-t", "60", "--trace-io", "-o", "s", "--", mpi.Launch(1, mpi.Build(t, "file_views.c"), views)).Exits(0)
		s, err := session.Open(u.Path("s"))
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		result, err := iocheck.Of(s, s.Jobs[0], iocheck.POSIX)
		if err != nil {
			t.Fatal(err)
		}
		// conda-forge's libraries also read a file of their own.
		files := slices.DeleteFunc(result.Files, func(file *iocheck.File) bool { return filepath.Dir(file.Path) != u.Path("") })
		if len(files) != views {
			t.Fatalf("%d files for %d views", len(files), views)
		}
		for _, file := range files {
			data, _ := os.ReadFile(file.Path)
			agrees := file.Size <= int64(len(data))
			for at, value := range data {
				next, found := file.Written[0].From(int64(at))
				agrees = agrees && (found && next.Start <= int64(at)) == (value != 0)
			}
			if !agrees && filepath.Base(file.Path) != miswritten {
				t.Errorf("%s has other bytes than %v", file.Path, *file.Written[0])
			}
		}
	})
}

func TestReplayAddsTheAccessesThatARecordLacks(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-t", "60", "-o", "plain", "--", OpenMPI.Launch(3, OpenMPI.Build(t, "file_races.c"), "none_against_message")).Exits(0)
	u.Unhang("iocheck", "plain").Exits(125).Says("run --trace-io", "replay SESSION --trace-io -o DIR")
	// Tracing must not blind the guard of the record's results.
	u.Unhang("replay", "plain", "--trace-io", "-o", "refused").Exits(125).Says("none_against_message")
	u.Unhang("replay", "plain", "--trace-io", "--yes", "-o", "traced").Exits(0)
	u.Unhang("replay", "traced", "--yes").Exits(0)
	u.Unhang("save", "traced", "-o", "whole.unhang").Exits(0)
	if r := ioReportOf(u, "whole.unhang"); r.Conflicts != 1 || r.about("none_against_message").Pairs != 1 {
		t.Errorf("found %+v", r)
	}
	u.Unhang("save", "traced", "--order-only", "-o", "order.unhang").Exits(0)
	u.Unhang("iocheck", "order.unhang").Exits(125).Says("--order-only")
	u.Unhang("iocheck", "traced", "--model", "nfs").Exits(125).Says("posix, commit, session or mpi-io")
}

func TestIOCheckRaisesNoAlarmOnTheTailOfAJournal(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-t", "60", "--trace-io", "--journal-limit", "64K", "--", OpenMPI.Launch(3, OpenMPI.Build(t, "file_rounds.c"), 10000, 1)).Exits(0)
	if r := ioReportOf(u); len(r.Unsynchronized) > 0 || r.Conflicts == 0 || r.Accesses >= 60000 || !strings.Contains(r.Limits[0], "--journal-limit") {
		t.Errorf("found %+v", r)
	}
}

// BenchmarkIOCheck times the command on a real job of 64 ranks and 1,024,000 accesses.
func BenchmarkIOCheck(b *testing.B) {
	u := NewUser(b)
	u.Unhang("run", "-t", "120", "--trace-io", "--", OpenMPI.Launch(64, OpenMPI.Build(b, "file_rounds.c"), 100, 80)).Exits(0)
	for b.Loop() {
		u.Unhang("iocheck").Exits(0).Says("1024000 accesses", "all are synchronized")
	}
}

// BenchmarkTraceIO compares one rank's million calls of 64 bytes without unhang, recorded, and traced.
func BenchmarkTraceIO(b *testing.B) {
	u, launch := NewUser(b), OpenMPI.Launch(1, OpenMPI.Build(b, "file_rounds.c"), 100, 5000)
	ways := map[string][]string{"plain": launch, "recorded": Words(Binary(b), "run", "--", launch), "traced": Words(Binary(b), "run", "--trace-io", "--", launch)}
	best := map[string]time.Duration{}
	for range 4 {
		for way, words := range ways {
			start := time.Now()
			u.Exec(words).Exits(0)
			best[way] = min(time.Since(start), cmp.Or(best[way], time.Hour))
		}
	}
	for way, took := range best {
		b.ReportMetric(took.Seconds(), way+"-s")
	}
}
