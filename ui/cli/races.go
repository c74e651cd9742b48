package cli

import (
	"github.com/spf13/cobra"

	"unhang/controller"
)

func raceCommands() []*cobra.Command { return nil }

func flipFlag(command *cobra.Command, replay *controller.Replay) {}
