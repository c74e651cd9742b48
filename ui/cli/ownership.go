package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"unhang/internal/store"
	"unhang/stat"
	"unhang/watchdog"
)

// showSites are the commands that record or show places in the program.
var showSites = strings.Fields("run replay attach open report order stats export races hunt diff outliers trace iocheck")

// addOwnershipFlags lets the user say whose code is whose.
func addOwnershipFlags(root *cobra.Command) {
	for _, command := range root.Commands() {
		if !slices.Contains(showSites, command.Name()) {
			continue
		}
		var flags stat.Ownership
		command.Flags().StringSliceVar(&flags.Own, "own", nil, "count these `paths` as your own code: directories, source files or binaries")
		command.Flags().StringSliceVar(&flags.Libraries, "library", nil, "count these `paths` as libraries, which are named by the function that you call")
		command.PreRun = func(command *cobra.Command, _ []string) {
			store.SetOwnership(resolved(configuredOwnership(command)).Then(resolved(flags)))
		}
	}
}

func configuredOwnership(command *cobra.Command) stat.Ownership {
	path, lacksFlag := command.Flags().GetString("config")
	config, err := watchdog.Load(path, nil)
	if err != nil && lacksFlag != nil { // a command with --config fails on the file by itself
		say("warning: %v", err)
	}
	return config.Ownership
}

func resolved(o stat.Ownership) stat.Ownership {
	return stat.Ownership{Own: resolvePatterns(o.Own), Libraries: resolvePatterns(o.Libraries)}
}

// resolvePatterns makes "." and "../lib" absolute. It also follows links, since a binary is known by its real path.
func resolvePatterns(patterns []string) (all []string) {
	for _, pattern := range patterns {
		first, _, _ := strings.Cut(pattern, "/")
		if directory, err := os.Getwd(); err == nil && (first == "." || first == "..") {
			pattern = filepath.Join(directory, pattern)
		}
		if pattern == "" {
			continue
		}
		all = append(all, filepath.Clean(pattern))
		if real, err := filepath.EvalSymlinks(pattern); err == nil && filepath.IsAbs(pattern) && real != filepath.Clean(pattern) {
			all = append(all, real)
		}
	}
	return all
}
