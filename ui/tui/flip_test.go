package tui

import (
	"testing"

	"unhang/controller/protocol"
	"unhang/internal/mpitest"
)

func TestRacesPaneLeadsToTheReceive(t *testing.T) {
	d := farm(t)
	d.press("5", "Races", "farm.c:8 MPI_Recv · 6 races · messages of one kind", "0:1", "could have matched ranks 2-3", "F flip", "▶ 8")
	d.press("/0:4\r\r", "[3 Replay]", "Receive · 0:4", "F flips")
	d.press("F", "Whose message shall 0:4 take?", "1  rank 1", "2  rank 3")
	d.press("n:goto 0:3\rF", "0:3 cannot be flipped")
	d.press(":flip 1:1=2\r", "No flip", "no wildcard")
}

func TestOneKeyFlipsAReceive(t *testing.T) {
	u := mpitest.NewUser(t)
	u.Unhang("run", "-t", "1", "-o", "good", "--", mpitest.OpenMPI.Launch(4, mpitest.OpenMPI.Build(t, "races.c"), "waitall")).Exits(0)
	term := inTerminal(u, "open", "good")
	term.press("", "stored")
	term.press(":goto 2:1\r", "could also have matched rank 0")
	term.press("F", "[2 Hang]", "record · HUNG", "MPI_Waitall")
	term.Type("\x03")
	term.exits(protocol.ExitHung)
}
