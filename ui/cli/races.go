package cli

import (
	"github.com/spf13/cobra"

	"unhang/controller"
)

func raceCommands() []*cobra.Command { return nil }

func flipFlag(command *cobra.Command, replay *controller.Replay) {
	command.Flags().StringVar(&replay.Flip.Text, "flip", "", "give receive `RANK:N=SENDER` that sender's message, run free from there, and record a new session")
}
