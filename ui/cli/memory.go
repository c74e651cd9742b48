package cli

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"unhang/controller/protocol"
	"unhang/internal/memory"
)

// analyses are the commands that start no job and watch none, unless they are given a launch line.
var analyses = []string{"report", "order", "stats", "export", "races", "iocheck", "outliers", "diff", "trace", "extrapolate", "benchgen"}

// guardMemory runs before each command. Only one without a job may be given up half way.
func guardMemory(command *cobra.Command, _ []string) {
	memory.SteerCollector()
	hasLaunchLine := command.ArgsLenAtDash() >= 0
	if !slices.Contains(analyses, command.Name()) || hasLaunchLine {
		memory.LeaveRoomForJob()
		return
	}
	go memory.Watch("`"+command.CommandPath()+"`", func(shortage *memory.Shortage) {
		say("%v", shortage)
		os.Exit(protocol.ExitFailed)
	})
}
