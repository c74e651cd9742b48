package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"unhang/controller"
)

// allShared is what --stage-libs means without a value.
const allShared = "shared"

type stagingValue struct{ *controller.Staging }

func (v stagingValue) Type() string   { return "prefixes" }
func (v stagingValue) String() string { return strings.Join(v.Prefixes, ",") }

func (v stagingValue) Set(text string) error {
	if v.On = true; text != allShared {
		v.Prefixes = append(v.Prefixes, strings.Split(text, ",")...)
	}
	return nil
}

func stagingFlags(command *cobra.Command, staging *controller.Staging) {
	flags := command.Flags()
	flags.VarPF(stagingValue{staging}, "stage-libs", "",
		"read libraries and Python modules once per job, not once per rank: those on shared file systems, or below `PREFIX,...`").NoOptDefVal = allShared
	flags.Var(sizeValue(&staging.Limit), "stage-limit", "for --stage-libs, the size of each host's cache (default: 2G)")
}
