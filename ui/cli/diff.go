package cli

import "github.com/spf13/cobra"

func diffCommands() []*cobra.Command { return nil }
