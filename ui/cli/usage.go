package cli

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"unhang/internal/catalog"
	"unhang/internal/plain"
)

func refuseUnknownCommand(root *cobra.Command, words []string) error {
	if len(words) == 0 {
		return nil
	}
	root.SuggestionsMinimumDistance = 2
	remedy := "see `unhang --help`"
	if _, err := exec.LookPath(words[0]); err == nil || root.ArgsLenAtDash() == 0 {
		remedy = "to record a job, write " + plain.Command(append([]string{"unhang", "run", "--"}, words...)...)
	}
	if similar := root.SuggestionsFor(words[0]); len(similar) > 0 && root.ArgsLenAtDash() != 0 {
		remedy = "did you mean " + strings.Join(similar, " or ") + "? If not, " + remedy
	}
	return fmt.Errorf("unknown command %q; %s", words[0], remedy)
}

func explainFlagError(command *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && strings.Contains(invalid.GetFlag().Value.Type(), "int") {
		err = fmt.Errorf("--%s takes one whole number, not %q", invalid.GetFlag().Name, invalid.GetValue())
	}
	if _, unknown := errors.AsType[*pflag.NotExistError](err); unknown && strings.Contains(command.Use, "-- LAUNCH") {
		err = fmt.Errorf("%w; a launch line goes after --", err)
	}
	return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
}

// addCompletions offers the user's sessions by name wherever one is wanted, and files where no name fits.
func addCompletions(root *cobra.Command) {
	for _, command := range root.Commands() {
		if strings.Contains(command.Use, "SESSION") {
			command.ValidArgsFunction = completeSession
		}
	}
}

func completeSession(_ *cobra.Command, _ []string, start string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, listed := range catalog.List() {
		if start != "" && strings.HasPrefix(listed.Name, start) && listed.Name == plain.Text(listed.Name) {
			names = append(names, cobra.CompletionWithDesc(listed.Name, string(listed.Outcome)))
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}

// addCobrasCommands adds help and completion, with the examples that they lack.
func addCobrasCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for path, example := range map[string]string{
		"help":                  "unhang help replay",
		"completion":            "source <(unhang completion bash)",
		"completion bash":       "source <(unhang completion bash)",
		"completion zsh":        "source <(unhang completion zsh)",
		"completion fish":       "unhang completion fish | source",
		"completion powershell": "unhang completion powershell | Out-String | Invoke-Expression",
	} {
		command, _, _ := root.Find(strings.Fields(path))
		command.Example = "  " + example
	}
}

func atMostOne(what string) cobra.PositionalArgs {
	return func(command *cobra.Command, arguments []string) error {
		if len(arguments) > 1 {
			return fmt.Errorf("`%s` takes one %s, not %d; see `%[1]s --help`", command.CommandPath(), what, len(arguments))
		}
		return nil
	}
}
