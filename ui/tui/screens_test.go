package tui

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "write the golden screens and the tables of docs/tui.md")

func compareWithFile(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs; if that is meant, run `go test ./ui/tui -run %s -update`:\n%s", path, t.Name(), diff)
	}
}

// eachView visits every screen, pane and overlay of a generated job.
func eachView(t *testing.T, width, height int, suffix string, environment []string, visit func(name string, d driver)) {
	s := generatedFarm(t, 4, 3, suffix)
	d := drive(t, s, width, height, environment...).withFindings(suffix)
	for _, view := range []struct{ name, keys string }{
		{"hang", ""}, {"queues", ":pane queues\r"}, {"waits", ":pane waits\r"}, {"variables", "v"}, {"stored-order", "3"}, {"sessions", "4"}, {"races", "5"}, {"help", "2?"},
	} {
		d.press(view.keys)
		visit(view.name, d)
	}
	d = drive(t, s, width, height, environment...).withFindings(suffix).stopped(4, suffix)
	for _, view := range []struct{ name, keys string }{
		{"replay", "3:break 0:6\rkkmjj"}, {"send", "o"}, {"diagram", "o:pane diagram\r"}, {"marks", "aodd\r:pane marks\r"}, {"command", ":br"}, {"quit", "\x1bq"},
	} {
		d.press(view.keys)
		visit(view.name, d)
	}
	d = drive(t, s, width, height, environment...).withFindings(suffix).stopped(4, suffix)
	d.press(":break MPI_Barrier\r:goto 0@7\r")
	visit("calls", d)
	d = drive(t, nil, width, height, environment...).running(40, suffix)
	d.press("1")
	visit("overview", d)
}

func TestGoldenScreens(t *testing.T) {
	trailing := regexp.MustCompile(`(?m) +$`)
	for _, terminal := range []struct {
		name          string
		width, height int
		environment   []string
	}{{"80x24", 80, 24, nil}, {"140x40", 140, 40, nil}, {"ascii", 80, 24, []string{"LANG=C"}}} {
		var screens strings.Builder
		eachView(t, terminal.width, terminal.height, "", terminal.environment, func(name string, d driver) {
			fmt.Fprintf(&screens, "# %s\n%s\n\n", name, trailing.ReplaceAllString(d.text(), ""))
		})
		compareWithFile(t, "testdata/"+terminal.name+".golden", screens.String())
	}
}

const hostile = "\x1b]0;title\a\x1b[2J\r\n\u009b31m\u202e\xff界界\t"

var styling = regexp.MustCompile("\x1b\\[[0-9;]*m")

func TestEveryViewFitsEverySizeAndObeysNoText(t *testing.T) {
	for _, suffix := range []string{"", hostile} {
		eachView(t, 80, 24, suffix, nil, func(name string, d driver) {
			for _, width := range []int{1, 19, 20, 33, 59, 80, 109, 110, 181, 250} {
				for _, height := range []int{1, 5, 6, 9, 16, 17, 24, 27, 28, 70} {
					d.resize(width, height)
					lines := strings.Split(styling.ReplaceAllString(d.View(), ""), "\n")
					if len(lines) != height {
						t.Fatalf("%s at %dx%d has %d lines", name, width, height, len(lines))
					}
					for _, line := range lines {
						if ansi.StringWidth(line) > width || strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) || r == '\u202e' }) {
							t.Fatalf("%s at %dx%d has the line %q", name, width, height, line)
						}
					}
				}
			}
		})
	}
}

func TestPlainTerminals(t *testing.T) {
	for variable, forbidden := range map[string]string{
		"NO_COLOR=1": "\x1b\\[([0-9]+;)*[349][0-9][;m]", "TERM=xterm": "38;[25];", "LC_ALL=POSIX": "[^\\x00-\\x7f]",
	} {
		eachView(t, 140, 40, hostile, []string{variable}, func(name string, d driver) {
			if found := regexp.MustCompile(forbidden).FindString(d.View()); found != "" {
				t.Errorf("with %s, %s has %q", variable, name, found)
			}
			if !strings.Contains(d.View(), "\x1b[7") {
				t.Errorf("with %s, %s has nothing in reverse", variable, name)
			}
		})
	}
}

func TestDocsListTheKeysAndCommands(t *testing.T) {
	const path, marker = "../../docs/tui.md", "<!-- The rest is written by `go test ./ui/tui -run TestDocs -update`. -->\n"
	page, _ := os.ReadFile(path)
	prose, _, _ := strings.Cut(string(page), marker)
	var tables strings.Builder
	tables.WriteString("\n## Keys\n\nA pane's own keys go first. The footer shows those that apply.\n\n| Where | Key | Does |\n|---|---|---|\n")
	for _, group := range drive(t, nil, 80, 24).keyGroups() {
		for _, key := range group.keys {
			fmt.Fprintf(&tables, "| %s | `%s` | %s |\n", group.name, strings.ReplaceAll(key.Label, " ", "` `"), key.Help)
		}
	}
	tables.WriteString("\n## Commands\n\nType them after `:`. Tab completes a name, and its first letters are enough.\n\n| Command | Does |\n|---|---|\n")
	for _, command := range commands() {
		fmt.Fprintf(&tables, "| `%s` | %s |\n", strings.ReplaceAll(command.usage(), "|", `\|`), command.help)
	}
	compareWithFile(t, path, prose+marker+tables.String())
}
