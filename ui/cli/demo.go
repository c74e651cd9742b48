package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"unhang/controller"
	"unhang/controller/launch"
	"unhang/demo"
)

func demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "demo [NAME]",
		Short:   "Build an example program and run it, by default one that hangs by a race",
		Example: "  unhang demo\n  unhang demo solver",
		Args:    atMostOne("name"),
	}
	command.Long = command.Short + ".\n\nNames:"
	for _, each := range demo.All {
		command.Long += fmt.Sprintf("\n  %-20s %s", each.Name, each.Shows)
		command.ValidArgs = append(command.ValidArgs, each.Name)
	}
	f := newJobFlags(command, "among those of `unhang list`")
	command.RunE = func(_ *cobra.Command, arguments []string) error {
		if err := prepareDemo(firstOf(arguments), &f.options); err != nil {
			return err
		}
		return f.start()
	}
	return command
}

func prepareDemo(name string, options *controller.Options) error {
	const timeout = 2 * time.Second
	chosen, err := demo.Find(name)
	if err != nil {
		return err
	}
	cache, err := launch.CacheDir()
	if err != nil {
		return err
	}
	job, err := chosen.Build(cache, options.MPICC)
	options.Launch, options.ReplayLaunch, options.Env, options.Directory = job.Launch, job.ReplayLaunch, job.Env, job.Directory
	options.Timeout = cmp.Or(options.Timeout, timeout)
	return err
}

func demoNamed(name string) (options controller.Options, err error) {
	options.CallPaths = true
	err = prepareDemo(name, &options)
	return options, err
}
