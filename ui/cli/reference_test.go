package cli

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var updateReference = flag.Bool("update", false, "write docs/reference.md anew")

func withDescendants(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, child := range command.Commands() {
		if !child.Hidden {
			all = append(all, withDescendants(child)...)
		}
	}
	return all
}

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	for _, command := range withDescendants(rootCommand()) {
		if !strings.Contains(command.Example, command.CommandPath()) || !strings.Contains(command.UsageString(), command.Example) {
			t.Errorf("the help of `%s` has no example of it", command.CommandPath())
		}
	}
}

const referenceHead = `# Reference

Every command and flag, as ` + "`--help`" + ` gives them. ` + "`go test ./ui/cli -run Reference -update`" + ` writes this page, and
the man page is made from it.

## unhang

%s

A SESSION is a session directory, a saved file, or a name from ` + "`unhang list`" + `. Left out, it is the latest.

` + "```\n%s\n  unhang --version\n```\n"

const referenceTail = `
## Exit status

- The job's own: ` + "`run`, `replay` or `demo`" + `, when the job ended by itself.
- 0: done, and nothing wrong was found.
- 1: ` + "`iocheck`" + ` found a conflict.
- 123: the replay diverged from the record.
- 124: the job hung, or ` + "`hunt`" + ` found a hang or a crash.
- 125: unhang could not do it, or ` + "`doctor`" + ` found something that fails.
`

func reference(root *cobra.Command) string {
	page := fmt.Sprintf(referenceHead, root.Long, root.Example)
	for _, command := range root.Commands() {
		if command.Hidden {
			continue
		}
		page += fmt.Sprintf("\n## %s\n\n", command.CommandPath())
		for paragraph := range strings.SplitSeq(strings.TrimSpace(cmp.Or(command.Long, command.Short+".")), "\n\n") {
			if strings.Contains(paragraph, "\n  ") {
				paragraph = "```\n" + paragraph + "\n```"
			}
			page += paragraph + "\n\n"
		}
		page += "```\n" + command.UseLine() + "\n"
		if flags := command.Flags().FlagUsagesWrapped(100); flags != "" {
			page += "\n" + flags
		}
		page += "\nExamples:\n" + command.Example + "\n```\n"
	}
	return page + referenceTail
}

func TestReferenceIsUpToDate(t *testing.T) {
	const path = "../../docs/reference.md"
	want := reference(rootCommand())
	if *updateReference {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Error("docs/reference.md is stale; run `go test ./ui/cli -run Reference -update`")
	}
}
