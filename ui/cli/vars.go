package cli

import (
	"github.com/spf13/cobra"

	"unhang/ui/report"
)

func varsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "vars [SESSION [NAME...]]",
		Short: "Compare the ranks' variables, those that differ first",
		Long: `Prints the arguments, locals and used globals of your own frames, as they were at the hang,
crash or stop. Ranks with equal values are merged. A NAME also selects its members.`,
		Example: "  unhang vars\n  unhang vars hang.unhang iter residual --frame solve",
	}
	var options report.VariableOptions
	number, asJSON := jobFlag(command), jsonFlag(command)
	command.Flags().StringVar(&options.Function, "frame", "", "only the variables of this `function`")
	command.Flags().Var(ranksValue(&options.Ranks), "rank", "only these ranks")
	command.Flags().BoolVar(&options.InFull, "each-value", false, "list every stored value, where many would show as a range")
	command.RunE = func(_ *cobra.Command, arguments []string) error {
		s, err := openSession(firstOf(arguments))
		if err != nil {
			return err
		}
		defer s.Close()
		options.Names = arguments[min(1, len(arguments)):]
		result, err := report.VariablesOf(s, *number, options)
		if err != nil {
			return err
		}
		return show(result, *asJSON)
	}
	return command
}
