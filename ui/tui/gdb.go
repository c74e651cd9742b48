package tui

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"unhang/controller/protocol"

	tea "github.com/charmbracelet/bubbletea"
)

// selectSite is Python for gdb. It selects the frame at $UNHANG_SITE, else the
// innermost that is not in a shared library. The site is the job's text, so it is never part of the code.
const selectSite = `
import os
def frames():
    for thread in sorted(gdb.selected_inferior().threads(), key=lambda thread: thread.num):
        thread.switch()
        frame = gdb.newest_frame()
        while frame:
            yield frame
            frame = frame.older()
def at_site(frame):
    place = frame.find_sal()
    return place.symtab and "%s:%d" % (os.path.basename(place.symtab.filename), place.line) == os.environ["UNHANG_SITE"]
def in_program(frame):
    return not gdb.solib_name(frame.pc())
for wanted in at_site, in_program, bool:
    found = next(filter(wanted, frames()), None)
    if found:
        found.select()
        break
`

// stepInOwnFrame is more Python for gdb, whose next and step go by the innermost frame. In an MPI call that is not the user's,
// so they first finish the call. If that ends the line too, the step is over.
const stepInOwnFrame = `
def caller_of_mpi():
    frame, in_shim = gdb.newest_frame(), False
    while frame and not (at_site(frame) or in_program(frame)):
        in_shim = in_shim or "libunhang" in (gdb.solib_name(frame.pc()) or "")
        frame = frame.older()
    return frame if in_shim else None
def finish_quietly():
    try:
        gdb.execute("with suppress-cli-notifications -- finish", to_string=True)
    except gdb.error:  # before gdb 12
        gdb.execute("finish", to_string=True)
class FinishCall(gdb.Command):
    """Finish the MPI call that the thread is in."""
    def invoke(self, argument, from_tty):
        caller = caller_of_mpi()
        if not caller:
            return
        line, resume = caller.find_sal().line, caller.pc()
        caller.newer().select()
        finish_quietly()
        now = gdb.newest_frame()
        if now.pc() != resume or now.find_sal().line != line:
            raise gdb.GdbError(gdb.execute("frame", to_string=True).rstrip())  # only an error cancels the step
gdb.execute("handle SIGSTOP nostop noprint nopass", to_string=True)  # the agent lends the rank suspended
FinishCall("finish-mpi-call", gdb.COMMAND_RUNNING)
for command in "next", "step":
    gdb.execute("define hook-%s\nfinish-mpi-call\nend" % command)
`

// debug hands the terminal to gdb. In a replay that can go on, gdb may run the rank, which then stays where gdb leaves it.
func (m *model) debug(string) error {
	s := &m.scene
	switch {
	case !s.Running():
		return errNoJob
	case !m.atRest() && !m.attached():
		return errors.New("gdb needs a job that is stopped or hangs")
	case s.Rank >= len(s.Ranks) || s.Ranks[s.Rank].Phase == protocol.Unknown && s.Ranks[s.Rank].PID == 0 || s.Ranks[s.Rank].Phase >= protocol.Exited:
		return fmt.Errorf("rank %d has no process", s.Rank)
	}
	gdb := &remoteCommand{ctx: m.ctx, run: m.run, start: protocol.Keys{
		Terminal: rand.Text(), Rank: s.Rank, RunsRank: m.steerable(),
		Env: []string{"UNHANG_SELECT=" + selectSite + stepInOwnFrame, "UNHANG_SITE=" + s.Ranks[s.Rank].Site, "TERM=" + os.Getenv("TERM")},
		Command: []string{"gdb", "-q",
			"-iex", "set confirm off", "-iex", "set pagination off", "-iex", "set print thread-events off", "-iex", "set debuginfod enabled off",
			"-ex", `python import os; exec(os.environ["UNHANG_SELECT"])`,
			"-ex", fmt.Sprintf(`echo \nThis is rank %d. Quit gdb to return to unhang.\n\n`, s.Rank), "-ex", "frame"},
	}}
	m.commands = append(m.commands, tea.Exec(gdb, func(err error) tea.Msg {
		return change(func() {
			m.commands = append(m.commands, tea.EnableMouseCellMotion) // Bubble Tea does not restore it
			if m.steerable() {
				m.complain(m.pause("")) // the controller learns where the rank is now
			}
			m.say("Back from gdb.")
			m.complain(err)
		})
	}))
	return nil
}
