// Unhang is a debugger for MPI programs that hang or misbehave only sometimes.
package main

import (
	"os"

	"unhang/controller/agent"
	"unhang/ui/cli"
)

func main() {
	// The agents are this binary too, in processes of their own.
	if len(os.Args) > 1 && os.Args[1] == agent.Command {
		agent.Main(os.Args[2:])
		return
	}
	os.Exit(cli.Main(os.Args[1:]))
}
