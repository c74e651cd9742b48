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

// debug hands the terminal to gdb. Quitting gdb detaches, so the rank is as it was.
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
		Terminal: rand.Text(), Rank: s.Rank, Env: []string{"UNHANG_SELECT=" + selectSite, "UNHANG_SITE=" + s.Ranks[s.Rank].Site, "TERM=" + os.Getenv("TERM")},
		Command: []string{"gdb", "-q",
			"-iex", "set confirm off", "-iex", "set pagination off", "-iex", "set print thread-events off", "-iex", "set debuginfod enabled off",
			"-ex", `python import os; exec(os.environ["UNHANG_SELECT"])`,
			"-ex", fmt.Sprintf(`echo \nThis is rank %d. Quit gdb to return to unhang.\n\n`, s.Rank), "-ex", "frame"},
	}}
	m.commands = append(m.commands, tea.Exec(gdb, func(err error) tea.Msg {
		return change(func() {
			m.commands = append(m.commands, tea.EnableMouseCellMotion) // Bubble Tea does not restore it
			m.say("Back from gdb.")
			m.complain(err)
		})
	}))
	return nil
}
