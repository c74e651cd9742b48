package plain

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTextShowsWhatWouldAct(t *testing.T) {
	for text, want := range map[string]string{
		"grün":            "grün",
		"\x1b[2J":         `\x1b[2J`,
		"a\u009b\u202eb":  `a\u009b\u202eb`,
		"\xff\ta\r\nnext": `\xff    a\x0d\x0anext`,
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCommandSurvivesAShell(t *testing.T) {
	words := []string{"a b", "it's", "$(date)", "", "*", "plain"}
	out, err := exec.Command("sh", "-c", `printf '%s|' `+Command(words...)).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(out) != want {
		t.Errorf("the shell read %q, %v; want %q", out, err, want)
	}
}
