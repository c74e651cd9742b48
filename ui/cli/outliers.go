package cli

import "github.com/spf13/cobra"

func outlierCommands() []*cobra.Command { return nil }
