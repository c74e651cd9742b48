package stepping

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"unhang/controller/protocol"
	"unhang/internal/pysource"
	"unhang/internal/rankset"
	"unhang/internal/store"
	"unhang/session"
	"unhang/stat"
)

var (
	// One = tells the set from a condition on the variable.
	rankWord    = regexp.MustCompile(`(?:^|\s)rank=([^=\s]\S*)`)
	conditionAt = regexp.MustCompile(`\sif\b`)
)

// NamesOnlyLine is true for a text that cannot mean the MPI calls at its line.
func NamesOnlyLine(text string) bool {
	return conditionAt.MatchString(text) || strings.HasPrefix(text, "line=") || strings.Contains(text, " line=")
}

// ParseLineBreakpoint reads "FILE:LINE [if CONDITION] [rank=SET]". "line=" may come before the file.
func ParseLineBreakpoint(text string) (b protocol.LineBreakpoint, err error) {
	if match := rankWord.FindStringSubmatch(text); match != nil {
		if b.Ranks, err = rankset.Parse(match[1]); err != nil {
			return b, fmt.Errorf("cannot break on rank=%s: %w", match[1], err)
		}
		text = strings.Replace(text, match[0], "", 1)
	}
	if at := conditionAt.FindStringIndex(text); at != nil {
		text, b.Condition = text[:at[0]], strings.Join(strings.Fields(text[at[1]:]), " ")
		if b.Condition == "" {
			return b, errors.New("`if` needs a condition, such as `iter == 689`")
		}
	}
	place := strings.TrimPrefix(strings.TrimSpace(text), "line=")
	colon := strings.LastIndexByte(place, ':')
	line, lineErr := strconv.ParseUint(place[colon+1:], 10, 31)
	if colon < 1 || lineErr != nil || line == 0 {
		return b, fmt.Errorf("%q is no line; write FILE:LINE [if CONDITION] [rank=SET], such as `solver.c:42 if iter == 689`", place)
	}
	b.File = place[:colon]
	b.Line = int(line)
	_, err = b.ParseCondition()
	return b, err
}

// CheckLineBreakpoint says why a breakpoint could never fire in a replay of a job, if that is so.
// live is the answer of the job's processes. Without any, it goes by the files that the record names. The job may be nil.
func CheckLineBreakpoint(job *session.Job, b protocol.LineBreakpoint, live protocol.LineCheck) error {
	switch {
	case !stat.CanTrace:
		return stat.ErrCannotTrace
	case job != nil && comesBeforeInit(job, b):
		return errors.New("it comes before MPI_Init, and a replay can be held only from there on; choose a later line")
	case live.Problem != "":
		return errors.New(live.Problem)
	case live.Checked:
		return nil
	case job == nil:
		return errors.New("no program is known yet; set it once the job has called MPI_Init")
	case b.IsInScript():
		return checkInScripts(job, b)
	}
	paths := slices.Clone(job.Programs)
	for _, build := range job.Builds {
		paths = append(paths, build.Path)
	}
	sampler := stat.NewSampler()
	binaries := sampler.OpenBinaries(paths...)
	if len(binaries) == 0 {
		return errors.New("the program cannot be read here; set the breakpoint once r has started a replay")
	}
	err := sampler.CheckBreakpoint(binaries, b.LineBreakpoint)
	if errors.Is(err, stat.ErrUnknownFile) {
		return fmt.Errorf("%w; if it is a library's, set the breakpoint once r has started a replay", err)
	}
	return err
}

func checkInScripts(job *session.Job, b protocol.LineBreakpoint) error {
	definitions, err := job.Definitions()
	if err != nil {
		return err
	}
	var known []stat.Frame
	for _, id := range slices.Sorted(maps.Keys(definitions.Sites)) {
		known = append(known, definitions.Sites[id].WholePath()...)
	}
	return stat.NewSampler().CheckScriptBreakpoint(known, nil, b.LineBreakpoint)
}

// isAtTopOfScript is false for a line in a function.
func isAtTopOfScript(file string, line int) bool {
	source, err := pysource.Read(file)
	return err == nil && source.At(line) != nil && source.At(line).Function() == source.Module
}

// comesBeforeInit knows only of the main program's lines. Any other function may be called again later.
func comesBeforeInit(job *session.Job, b protocol.LineBreakpoint) bool {
	definitions, err := job.Definitions()
	if err != nil {
		return false
	}
	rank := 0
	if !b.Ranks.Empty() {
		rank = b.Ranks.First()
	}
	for call, err := range store.JobOf(job).CallsFrom(rank, 1) {
		path := definitions.Sites[call.Site].WholePath()
		main := slices.IndexFunc(path, stat.Frame.Own)
		if err != nil || call.Operation != 1 || main < 0 {
			return false
		}
		if path[main].IsScript() {
			return b.IsIn(path[main].File) && b.Line <= path[main].Line && isAtTopOfScript(path[main].File, b.Line)
		}
		return b.IsIn(path[main].File) && path[main].FunctionLine > 0 && path[main].FunctionLine <= b.Line && b.Line <= path[main].Line
	}
	return false
}
