package tui

import (
	"testing"

	"unhang/controller/protocol"
	"unhang/internal/mpitest"
)

func TestOneKeyLeadsFromTheSolversHangToItsLine(t *testing.T) {
	u, line := mpitest.NewUser(t), mpitest.Sites(t, "solver.c", "local < tolerance")[0]
	term := inTerminal(u)
	term.press("", "Press L for another")
	term.press("L", "[2 Hang]", "y finds out why")
	term.press("y", "Rank 0 left the loop at "+line, "· "+line+" · solve", "tolerance")
	term.Type("q")
	term.exits(protocol.ExitHung)

	term = inTerminal(u, "open")
	term.press("", "[2 Hang]", "Rank 0 left the loop at "+line, "· "+line+" · solve")
	term.Type("q")
	term.exits(0)
}

func TestOneKeyLeadsFromTheDemosHangToItsRace(t *testing.T) {
	mpitest.Thorough(t)
	line := mpitest.Sites(t, "tag_race.c", "/* the race */")[0]
	term := inTerminal(mpitest.NewUser(t), "demo")
	term.press("", "[2 Hang]", "y finds out why")
	term.press("y", "Finding out why")
	term.press("", "stored · hung", "In good runs it takes", "· "+line+" · exchange")
	term.Type("q")
	term.exits(protocol.ExitHung)
}

func TestWhyCanBeCancelled(t *testing.T) {
	mpitest.Thorough(t)
	term := inTerminal(mpitest.NewUser(t), "demo")
	term.press("", "[2 Hang]", "y finds out why")
	term.press("y", "Finding out why (esc cancels): ")
	term.press("\x1b", "Cancelled")
	term.press("y", "Finding out why (esc cancels): ")
	term.Type("\x03")
	term.exits(protocol.ExitHung)
}
