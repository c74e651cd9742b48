package rerun

import "testing"

func TestEachQuestionComesOnce(t *testing.T) {
	for name, risk := range map[string]Risk{
		"changed input": {Changed: []string{"/in"}},
		"results":       {Overwritten: []string{"/out"}},
		"foreign":       {Foreign: true},
	} {
		var answers Answers
		if !answers.MustAsk(risk) {
			t.Errorf("%s: the first replay does not ask", name)
		}
		if answers.Accept(risk); answers.MustAsk(risk) {
			t.Errorf("%s: the second replay asks again", name)
		}
	}
}

func TestAcceptingAChangedInputIsNoConsentToOverwrite(t *testing.T) {
	var answers Answers
	answers.Accept(Risk{Changed: []string{"/in"}})
	if !answers.MustAsk(Risk{Overwritten: []string{"/out"}}) {
		t.Error("results would be overwritten without a question")
	}
}

func TestOnlyAnEarlierReplaysFilesAreOverwrittenUnasked(t *testing.T) {
	for _, c := range []struct {
		file string
		ran  bool
		asks bool
	}{
		{file: "/scratch/out", ran: true, asks: false},
		{file: "/scratch/out", ran: false, asks: true},
		{file: "/scratch2/out", ran: true, asks: true},
	} {
		var answers Answers
		answers.UseWorkdir("/scratch")
		if c.ran {
			answers.Ran()
		}
		if asks := answers.MustAsk(Risk{Overwritten: []string{c.file}}); asks != c.asks {
			t.Errorf("%+v: asks is %v", c, asks)
		}
	}
}
