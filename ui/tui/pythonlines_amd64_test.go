package tui

import (
	"testing"

	"unhang/internal/mpitest"
)

func TestBreakAndStepInPython(t *testing.T) {
	const script = "testdata/relax.py"
	at, u := marks(t, script), mpitest.NewUser(t)
	u.Unhang("run", "-o", "record", "--", mpitest.OpenMPI.Launch(2, mpitest.OpenMPI.Python(), mpitest.Source(script))).Exits(0)
	term := inTerminal(u, "open", "record")
	term.press("", "stored · finished")
	refuses := func() {
		for _, refusal := range [][2]string{
			{"line=relay.py:3", "no such file"}, {at("comment"), "the next that has is " + at("inside")}, {"line=" + at("early"), "comes before MPI_Init"},
			{at("definition"), "its code begins at " + at("inside")}, {at("update") + " if setp == 3", "no variable setp"},
		} {
			term.press(":break "+refusal[0]+"\r", refusal[1])
		}
	}
	refuses()
	term.rerun("r", "replay · stopped")
	refuses()
	term.press(":break "+at("update")+" if step == 11 and rank >= 0\rc", "Stopped at "+at("update")+". Held there: ranks 0-1.", "11 [0-1]")
	term.press(">", "Stopped at "+at("inside")+".")
	term.press("<", "Stopped at "+at("reduce")+".")
	term.press("n", "Stopped at "+at("after")+".", "22001")
	term.press("u", "[2 Hang]", at("after"))
	term.press("3:clear\rc", "replay · finished")
	term.Type("q")
	term.exits(0)
}
