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

func TestOnlyTheLatestReceivesStartUnfolded(t *testing.T) {
	var text strings.Builder
	order := rankOrder{Suspect: true, Total: 1000, Receives: make([]receive, shownReceives)}
	if err := pageTemplate.Execute(&text, page{Orders: []rankOrder{order}}); err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(text.String(), "<details><summary>190 earlier")
	folded, unfolded, _ := strings.Cut(rest, "</details>")
	if strings.Count(folded, "<tr><td>") != 190 || strings.Count(unfolded, "<tr><td>") != 10 {
		t.Errorf("got\n%s", &text)
	}
}
