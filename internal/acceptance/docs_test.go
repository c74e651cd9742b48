package acceptance

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

var (
	shellBlock  = regexp.MustCompile("(?s)```sh\n(.*?)```")
	shownOutput = regexp.MustCompile("(?s)```\n\n(?:[^`]|`[^`])*?```\n(.*?)```")
	link        = regexp.MustCompile(`\]\(([^)#:]+)(?:#[^)]*)?\)`)
)

func manualPages() []string {
	pages, _ := filepath.Glob(filepath.Join(Root(), "docs", "*.md"))
	return append(pages, filepath.Join(Root(), "README.md"))
}

// Each page's commands run in order, for a reader whose ./app is tag_race.c and who has saved a hang of it.
func TestCommandsInTheManualRun(t *testing.T) {
	t.Parallel()
	app, saved := OpenMPI.Build(t, "tag_race.c"), NewUser(t)
	saved.Unhang("run", "-t", "1", "-o", "hang", "--", OpenMPI.Launch(4, app, 5, 200000)).Exits(124)
	saved.Unhang("save", "hang").Exits(0)
	for _, page := range manualPages() {
		text := string(succeeds(os.ReadFile(page))(t))
		blocks := shellBlock.FindAllStringSubmatch(text, -1)
		if len(blocks) == 0 {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			if !slices.Contains([]string{"README.md", "walkthrough.md"}, filepath.Base(page)) {
				Thorough(t)
			}
			u := NewUser(t)
			u.Exec("sh", "-c", `mkdir bin; ln -s "$1" bin/unhang; ln -s "$(which "$2")" bin/mpicc; cp "$3" "$4" .`, "sh",
				Binary(t), OpenMPI.Tool("mpicc"), Source("tag_race.c"), saved.Path("hang.unhang")).Exits(0)
			u.Write("bin/mpirun", "#!/bin/sh\nexec "+OpenMPI.Tool("mpirun")+" --oversubscribe \"$@\"\n")
			u.Write("app", "#!/bin/sh\nexec "+app+" 2\n")
			u.Write("app-g", "#!/bin/sh\nexec "+app+" 5\n")
			u.Write("stencil", "#!/bin/sh\nexec "+OpenMPI.Build(t, "regular.c")+" torus 3\n")
			u.Env = append(u.Env, "PATH="+u.Path("bin")+":"+os.Getenv("PATH"))
			said := ""
			for _, block := range blocks {
				for line := range strings.Lines(block[1]) {
					result := u.Exec("sh", "-ec", line)
					if said += result.Stdout + result.Stderr; !slices.Contains([]int{0, 124}, result.Status) {
						t.Fatal(result)
					}
				}
			}
			for _, shown := range shownOutput.FindAllStringSubmatch(text, -1) {
				if filepath.Base(page) == "walkthrough.md" && !strings.Contains(said, shown[1]) {
					t.Errorf("the page shows\n%s\nbut the commands print\n%s", shown[1], said)
				}
			}
		})
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	for _, page := range manualPages() {
		for _, target := range link.FindAllStringSubmatch(string(succeeds(os.ReadFile(page))(t)), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), target[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
