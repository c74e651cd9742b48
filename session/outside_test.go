package session_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// codeBlock returns the first block in this language of the page that tells other modules what to do.
func codeBlock(t *testing.T, language string) string {
	page, err := os.ReadFile("../docs/format.md")
	_, rest, _ := strings.Cut(string(page), "```"+language+"\n")
	block, _, found := strings.Cut(rest, "```")
	if !found {
		t.Fatalf("the page has no block of %s (%v)", language, err)
	}
	return block
}

func TestAnotherModuleReadsASessionAsTheDocsSay(t *testing.T) {
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	parent := t.TempDir()
	module := filepath.Join(parent, "sends")
	err = errors.Join(
		os.Symlink(checkout, filepath.Join(parent, "unhang")),
		os.Mkdir(module, 0o700),
		os.WriteFile(filepath.Join(module, "main.go"), []byte(codeBlock(t, "go")), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	build := exec.Command("sh", "-ec", codeBlock(t, "shell"))
	build.Dir = module
	// What this test was built from is in the module cache, and must be enough.
	build.Env = append(build.Environ(), "GOPROXY=off", "GOSUMDB=off", "GOWORK=off", "GOFLAGS=-buildvcs=false", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	const want = "job 1, rank 0: 2 sends\njob 1, rank 1: 2 sends\njob 1, rank 2: 1 sends\njob 1, rank 3: 1 sends\n"
	output, err := exec.Command(filepath.Join(module, "sends"), "testdata/format1.unhang").CombinedOutput()
	if err != nil || string(output) != want {
		t.Errorf("%v\n%s", err, output)
	}
}
