package session

import (
	"slices"
	"strings"
)

// upgrade fills in the facts that the first release stored only as the wording of warnings.
// Its manifests are those without a RecordEnd. The texts are that release's, and must never change.
func (m *Manifest) upgrade() {
	if m.RecordEnd != "" {
		return
	}
	m.RecordEnd = WithJob
	for _, warning := range m.Warnings {
		startsWith := func(start string) bool { return strings.HasPrefix(warning, start) }
		switch {
		case startsWith("the agent has died"):
			m.RecordEnd = AgentLost
		case startsWith("recording stopped and the job runs on"):
			m.RecordEnd = StorageFailed
		case slices.ContainsFunc([]string{"the session is incomplete: ", "the session may be wrong: "}, startsWith):
			m.SavedLosses = append(m.SavedLosses, warning)
		}
	}
}
