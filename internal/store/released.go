package store

import (
	"slices"
	"strings"

	"unhang/internal/record"
)

// upgrade fills in the facts that the first release stored only as the wording of warnings.
// Its manifests are those without a RecordEnd. The texts are that release's, and must never change.
func upgrade(m *record.Manifest) {
	if m.RecordEnd != "" {
		return
	}
	m.RecordEnd = record.WithJob
	for _, warning := range m.Warnings {
		startsWith := func(start string) bool { return strings.HasPrefix(warning, start) }
		switch {
		case startsWith("the agent has died"):
			m.RecordEnd = record.AgentLost
		case startsWith("recording stopped and the job runs on"):
			m.RecordEnd = record.StorageFailed
		case slices.ContainsFunc([]string{"the session is incomplete: ", "the session may be wrong: "}, startsWith):
			m.SavedLosses = append(m.SavedLosses, warning)
		}
	}
}
