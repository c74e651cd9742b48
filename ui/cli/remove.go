package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"unhang/controller"
	"unhang/controller/protocol"
	"unhang/internal/catalog"
	"unhang/internal/plain"
	"unhang/internal/store"
	"unhang/internal/wording"
	"unhang/internal/words"
)

func removeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rm SESSION...",
		Short: "Remove sessions",
		Long: `Removes each session that you name. Files that are not unhang's stay in its
directory, and so does a session whose run has not ended.`,
		Example: "  unhang rm 20260301-120000-app",
	}
	force := command.Flags().Bool("force", false, "also remove a session whose run seems to last, as on a host that went down")
	command.RunE = func(_ *cobra.Command, names []string) error {
		if len(names) == 0 {
			return errors.New("name the sessions to remove; `unhang list` shows them, and `unhang prune` removes old ones")
		}
		var result error
		for _, name := range names {
			if err := removeNamed(name, *force); err != nil {
				say("%v", err)
				result = exitStatus(protocol.ExitFailed)
			}
		}
		return result
	}
	return command
}

func removeNamed(name string, force bool) error {
	// For other commands that means the latest session, but here it is a script's variable that is not set.
	if name == "" {
		return errors.New("an empty name is no session")
	}
	path, err := catalog.Find(name)
	if err != nil {
		return err
	}
	return remove(path, force)
}

func remove(path string, force bool) error {
	switch err := controller.Remove(path, force); {
	case errors.Is(err, store.ErrOtherFiles):
		say("the session in %s is removed; %v", plain.Command(path), err)
	case errors.Is(err, controller.ErrInUse):
		return fmt.Errorf("%s stays, since %w; if you know better, `unhang rm --force` removes it", plain.Command(path), err)
	case err != nil:
		return fmt.Errorf("%s was not removed: %w", plain.Command(path), err)
	}
	return nil
}

func pruneCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "prune",
		Short: "Remove old sessions",
		Long: `Removes the sessions that are older than a time, or all but the latest few. With both
flags, a session goes only if both allow it. Those written with -o stay, and so do
those whose run has not ended.`,
		Example: "  unhang prune --older-than 30d\n  unhang prune --keep 10 --dry-run",
		Args:    cobra.NoArgs,
	}
	var age time.Duration
	flags := command.Flags()
	flags.Var(durationValue(&age), "older-than", "remove those that started longer ago than this, such as 30d")
	keep := flags.Uint16("keep", 0, "keep this many of the latest")
	dryRun := flags.Bool("dry-run", false, "only say what would be removed")
	command.RunE = func(*cobra.Command, []string) error {
		if !flags.Changed("older-than") && !flags.Changed("keep") {
			return errors.New("say which sessions to remove, as in `unhang prune --older-than 30d` or `unhang prune --keep 10`")
		}
		return prune(catalog.Prunable(catalog.List(), time.Now().Add(-age), int(*keep)), *dryRun)
	}
	return command
}

func prune(sessions []catalog.Summary, dryRun bool) (result error) {
	var count int
	var freed int64
	for _, s := range sessions {
		if s.Live {
			say("%s stays, since its run has not ended", plain.Command(s.Path))
			continue
		}
		size := store.Size(s.Path)
		if !dryRun {
			if err := remove(s.Path, false); err != nil {
				say("%v", err)
				result = exitStatus(protocol.ExitFailed)
				continue
			}
		}
		fmt.Println(plain.Text(s.Path))
		count++
		freed += size
	}
	verb := "removed"
	if dryRun {
		verb = "would remove"
	}
	say("%s %s, %s", verb, words.Count(count, "session"), wording.Size(freed))
	return result
}

// mentionSpace comes after a run. A home directory's quota is small, and its file system may be slow.
func mentionSpace() {
	const gigabyte, patience = 1_000_000_000, time.Second
	large := make(chan bool, 1)
	go func() { large <- catalog.TakesMoreThan(gigabyte) }()
	select {
	case tooLarge := <-large:
		if tooLarge {
			say("your sessions in %s take more than a gigabyte; `unhang list` shows their sizes, and `unhang prune` removes old ones", plain.Command(catalog.Home()))
		}
	case <-time.After(patience):
	}
}
