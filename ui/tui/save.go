package tui

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"unhang/controller"
	"unhang/controller/stepping"
	"unhang/internal/store"
	"unhang/session"
)

const savedExtension = ".unhang"

// rememberPosition puts a stopped replay's position into the place.
func (m *model) rememberPosition() {
	if s := &m.scene; m.steerable() && len(s.Ranks) > 0 {
		s.Position, s.Calls = stepping.Current(s.Ranks), nil
		if m.steps.ByCalls {
			s.Calls = stepping.CurrentCalls(s.Ranks)
		}
	} else if s.Replay {
		s.Position, s.Calls = nil, nil
	}
}

func (m *model) view() json.RawMessage {
	place := m.scene.Place
	if record := m.scene.Record; record != nil && record.Job != nil {
		place.Job = record.Job.Number
	}
	view, _ := json.Marshal(place) // a place is plain data
	return view
}

// keepPlace returns a function that stores the current place, if the session is a directory.
func (m *model) keepPlace() func() {
	path := m.sessionPath()
	if m.scene.Screen == overviewScreen && m.scene.Live != nil {
		m.scene.Screen = "" // where a run starts is no choice of the user's
	}
	view := m.view()
	return func() {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			_ = store.Dir(path).WriteView(view) // it may be someone else's
		}
	}
}

func expandHome(path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}

// saveTarget is remembered, so that saving again does not put values into a file that was meant to have none.
type saveTarget struct {
	file     string
	noValues bool
}

func parseSaveTarget(arguments string) (target saveTarget) {
	const flag = " --no-values "
	before, after, found := strings.Cut(" "+arguments+" ", flag)
	return saveTarget{file: expandHome(strings.TrimSpace(before + " " + after)), noValues: found}
}

func (m *model) save(arguments string) error {
	path := m.sessionPath()
	if path == "" {
		return errors.New("there is no session to save")
	}
	name := strings.TrimSuffix(filepath.Base(path), savedExtension) + savedExtension
	target := parseSaveTarget(arguments)
	if strings.HasPrefix(target.file, "--") {
		return fmt.Errorf("save has no option %s; it takes --no-values and a file", target.file)
	}
	if target.file == "" {
		target = saveTarget{file: cmp.Or(m.savedTo.file, name), noValues: target.noValues || m.savedTo.noValues}
	}
	m.saveTo(target, false)
	return nil
}

func (m *model) saveTo(target saveTarget, overwrite bool) {
	m.rememberPosition()
	path, run, keepPlace := m.sessionPath(), m.run, m.keepPlace()
	options := session.SaveOptions{Overwrite: overwrite, NoValues: target.noValues, View: m.view()}
	m.say("Saving…")
	m.background(func() change {
		keepPlace()
		var flushErr error
		if run != nil {
			flushErr = run.Flush()
		}
		var warning, note string
		s, err := session.Open(path)
		if err == nil {
			warning = controller.WarnOfFlush(s, flushErr)
			note = controller.NoteOnValues(s, options)
			err = s.Save(target.file, options)
			s.Close()
		}
		return func() {
			switch m.said = nil; {
			case errors.Is(err, fs.ErrExist):
				m.confirm("Overwrite the file?", target.file+" exists. :save FILE saves under another name.", "overwrite", func() { m.saveTo(target, true) })
			case err != nil:
				m.complain(err)
			case warning != "":
				m.savedTo = target
				m.complain(fmt.Errorf("saved to %s, but %s", target.file, warning))
			default:
				m.savedTo = target
				m.say("%s", strings.TrimSuffix("Saved to "+target.file+"; "+note, "; "))
			}
		}
	})
}
