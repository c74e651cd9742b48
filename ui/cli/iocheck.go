package cli

import "github.com/spf13/cobra"

func ioCommands() []*cobra.Command { return nil }
