package tui

import (
	"slices"
	"strings"

	"unhang/ui/tui/panes"
)

// The screens' names, as `:screen` takes them and a saved place keeps them.
const (
	overviewScreen = "overview"
	hangScreen     = "hang"
	replayScreen   = "replay"
	sessionsScreen = "sessions"
	analysisScreen = "analysis"
)

// screen is an arrangement of panes.
type screen struct {
	name          string
	narrow, roomy layout
	focus         panes.Pane
	raised        []panes.Pane  // those that had the focus, the latest last
	pointer       panes.Pointer // the one that the source pane follows
}

// views is the screens, and where the current one's panes are.
type views struct {
	screens  []*screen
	screen   *screen
	zoomed   bool
	placed   []placedSlot // in the last frame
	sessions *panes.Sessions
	stepTabs stepTabs
}

// newViews is where a pane gets its place. Panes that share a slot are its tabs.
func newViews(sessions *panes.Sessions) views {
	var (
		rankMap, ranks, watchdog, output = &panes.RankMap{}, &panes.Ranks{}, &panes.Watchdog{}, &panes.Output{}
		tree, source, queues, waits      = &panes.Tree{}, &panes.Source{}, &panes.Queues{}, &panes.Waits{}
		order, message, diagram, marks   = &panes.Order{}, &panes.Selected{}, &panes.Diagram{}, &panes.Marks{}
		findings                         = &panes.Findings{Tree: tree}
	)
	atHang, atStop := &panes.Variables{Tree: tree}, &panes.Variables{}
	races := &panes.Races{}
	calls := &panes.Calls{}
	analyses := rows(1, slot(5, races, &panes.Diff{}, &panes.Outliers{}, &panes.Trace{}, &panes.Files{}), slot(2, source))
	overview := rows(1, snug(25, watchdog), snug(30, rankMap), snug(40, ranks), slot(1, output))
	screens := []*screen{
		{name: overviewScreen, focus: ranks, narrow: overview, roomy: overview},
		{
			name: hangScreen, focus: tree, pointer: tree,
			narrow: rows(1, snug(29, findings), slot(3, tree), slot(2, source, queues, waits, atHang)),
			roomy: rows(1, snug(30, findings),
				columns(3, slot(2, tree), rows(3, slot(1, source), snug(50, atHang))),
				columns(2, slot(2, waits), slot(3, queues))),
		},
		{
			name: replayScreen, focus: order, pointer: order,
			narrow: rows(1, slot(4, order, calls, diagram), snug(30, message), slot(3, source, ranks, output, marks, atStop)),
			roomy: rows(1, slot(2, order, calls),
				columns(3, slot(2, diagram, ranks, output, marks, atStop), rows(3, snug(50, message), slot(1, source)))),
		},
		{name: sessionsScreen, focus: sessions, narrow: slot(1, sessions), roomy: slot(1, sessions)},
		{name: analysisScreen, focus: races, narrow: analyses, roomy: analyses},
	}
	replay := screens[slices.IndexFunc(screens, func(s *screen) bool { return s.name == replayScreen })]
	message.FollowsCalls = func() bool { return replay.pointer == calls }
	return views{screens: screens, screen: screens[0], sessions: sessions, stepTabs: stepTabs{replay, order, calls}}
}

// show goes to a screen, and reports whether there is one of that name.
func (m *model) show(name string) bool {
	at := slices.IndexFunc(m.screens, func(s *screen) bool { return s.name == name })
	if at < 0 {
		return false
	}
	m.screen, m.zoomed, m.scene.Search = m.screens[at], false, ""
	m.focus(m.screen.focus)
	if name == sessionsScreen {
		m.sessions.Visit++
		return true
	}
	if m.scene.Screen = name; (name == replayScreen || name == analysisScreen) && m.scene.Running() {
		m.refreshRecord()
	}
	return true
}

// raise brings a pane to the front of its tabs.
func (s *screen) raise(pane panes.Pane) {
	s.raised = append(slices.DeleteFunc(s.raised, func(other panes.Pane) bool { return other == pane }), pane)
}

func (v *views) focus(pane panes.Pane) {
	v.screen.focus = pane
	v.screen.raise(pane)
	if pointer, points := pane.(panes.Pointer); points {
		v.screen.pointer = pointer
	}
}

func (m *model) layout() layout {
	const roomyWidth, roomyHeight = 110, 28
	if m.width >= roomyWidth && m.height >= roomyHeight {
		return m.screen.roomy
	}
	return m.screen.narrow
}

func (m *model) cycleFocus(by int) {
	all := m.layout().panes()
	m.focus(all[(slices.Index(all, m.screen.focus)+by+len(all))%len(all)])
}

// focusNamed prefers the current screen. It reports whether any has the pane.
func (m *model) focusNamed(name string) bool {
	for _, screen := range append([]*screen{m.screen}, m.screens...) {
		for _, pane := range screen.narrow.panes() {
			if strings.EqualFold(pane.Name(), name) {
				if screen != m.screen {
					m.show(screen.name)
				}
				m.focus(pane)
				return true
			}
		}
	}
	return false
}
