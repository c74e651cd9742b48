package export

import (
	"strings"
	"testing"

	"unhang/session"
	"unhang/ui/report"
)

func TestAFailureWithoutFindingsIsNotCalledSound(t *testing.T) {
	const sound, unexplained = "Nothing wrong was found.", "No rank was found to blame."
	for outcome, want := range map[session.Outcome]string{session.Finished: sound, session.Hung: unexplained, session.Crashed: unexplained} {
		var text strings.Builder
		if err := pageTemplate.Execute(&text, page{Report: report.Report{Outcome: outcome}}); err != nil || !strings.Contains(text.String(), want) {
			t.Errorf("%s: want %q, got %v and\n%s", outcome, want, err, &text)
		}
	}
	var text strings.Builder
	failed := report.Report{Outcome: session.Finished, ExitStatus: 3}
	if err := pageTemplate.Execute(&text, page{Report: failed}); err != nil || !strings.Contains(text.String(), "failed with status 3") {
		t.Errorf("a launch line that failed gives %v and\n%s", err, &text)
	}
}
