// Unhang is a debugger for MPI programs that hang or misbehave only sometimes.
package main

import (
	"os"

	"unhang/ui/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
