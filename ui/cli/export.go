package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"unhang/internal/newfile"
	"unhang/session"
	"unhang/stat"
	"unhang/ui/export"
)

type exporter func(w io.Writer, s *session.Session, job *session.Job, options stat.Options) error

var exporters = map[string]exporter{
	"dot":    ofStacks(stat.WriteDot),
	"folded": ofStacks(stat.WriteFolded),
	"pprof":  ofStacks(stat.WritePprof),
	"html":   export.HTML,
	"perfetto": func(w io.Writer, _ *session.Session, job *session.Job, _ stat.Options) error {
		return export.Perfetto(w, job)
	},
}

func ofStacks(write func(io.Writer, [][]stat.Sample, stat.Options) error) exporter {
	return func(w io.Writer, _ *session.Session, job *session.Job, options stat.Options) error {
		moment, err := job.Moment()
		if err != nil {
			return err
		}
		if len(moment.Samples) == 0 {
			return errors.New("this job has no stacks, because it finished or was killed before it could be sampled; `unhang replay --batch --until RANK:N -o DIR` takes some")
		}
		return write(w, moment.Samples, options)
	}
}

func exportCommand() *cobra.Command {
	formats := strings.Join(slices.Sorted(maps.Keys(exporters)), ", ")
	command := &cobra.Command{
		Use:     "export [SESSION] --format FORMAT -o FILE",
		Short:   "Write a session for other tools and for colleagues",
		Example: "  unhang export --format dot -o tree.dot",
	}
	var options stat.Options
	format := command.Flags().String("format", "", "one of "+formats+" (default: the file's extension, if it is one of these)")
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(slices.Sorted(maps.Keys(exporters)), cobra.ShellCompDirectiveNoFileComp))
	target := command.Flags().StringP("output", "o", "-", "the `file` to write, or - for standard output")
	force := command.Flags().BoolP("force", "f", false, "replace the file if it exists")
	number := jobFlag(command)
	treeFlags(command, &options)
	return onSession(command, func(s *session.Session) error {
		exporter := exporters[cmp.Or(*format, strings.TrimPrefix(filepath.Ext(*target), "."))]
		if exporter == nil && *format == "" {
			return fmt.Errorf("say what to write with --format: one of %s", formats)
		} else if exporter == nil {
			return fmt.Errorf("--format %q is none that can be written; choose one of %s", *format, formats)
		}
		job, err := s.Job(*number)
		if err != nil {
			return err
		}
		write := func(w io.Writer) error {
			buffered := bufio.NewWriter(w)
			return errors.Join(exporter(buffered, s, job, options), buffered.Flush())
		}
		toOutput := *target == "-" || *target == "/dev/stdout"
		if !toOutput || !isTerminal(os.Stdout) {
			defer showProgress(s, "exporting")()
		}
		if toOutput {
			return write(os.Stdout)
		}
		return explainExisting(*target, newfile.Write(*target, *force, write))
	})
}
