package main

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/cpuguy83/go-md2man/v2/md2man"
)

// Where things go, below the prefix.
const (
	programPath = "bin/unhang"
	manPath     = "share/man/man1/unhang.1"
	docDir      = "share/doc/unhang"
	licencePath = docDir + "/LICENSE"
	noticesPath = docDir + "/NOTICES"
)

var completionPaths = map[string]string{
	"bash": "share/bash-completion/completions/unhang",
	"zsh":  "share/zsh/site-functions/_unhang",
	"fish": "share/fish/vendor_completions.d/unhang.fish",
}

type file struct {
	path string
	data []byte
}

func (f file) mode() fs.FileMode {
	if strings.HasSuffix(f.path, programPath) {
		return 0o755
	}
	return 0o644
}

// contents returns all that is installed on a machine of this architecture.
func contents(architecture string) (files []file, err error) {
	scratch, err := os.MkdirTemp("", "unhang-packaging")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	for _, each := range slices.Compact([]string{runtime.GOARCH, architecture}) {
		if _, err := output([]string{"GOOS=linux", "GOARCH=" + each}, "go", "build", "-ldflags=-s -w "+entryPoints[each], "-o", filepath.Join(scratch, each), "."); err != nil {
			return nil, err
		}
	}
	add := func(path string) func([]byte, error) {
		return func(data []byte, failure error) {
			files, err = append(files, file{path, data}), errors.Join(err, failure)
		}
	}
	add(programPath)(os.ReadFile(filepath.Join(scratch, architecture)))
	add(manPath)(manPage())
	add(noticesPath)(notices(architecture))
	for shell, path := range completionPaths {
		add(path)(output(nil, filepath.Join(scratch, runtime.GOARCH), "completion", shell))
	}
	pages, _ := filepath.Glob("docs/*.*")
	for _, name := range append(pages, "README.md", "LICENSE") {
		add(path.Join(docDir, name))(os.ReadFile(name))
	}
	return files, err
}

// manPage is the reference page, with the headings that man expects.
func manPage() ([]byte, error) {
	reference, err := os.ReadFile("docs/reference.md")
	_, body, found := strings.Cut(string(reference), "\n## unhang\n")
	if !found {
		return nil, errors.Join(err, errors.New("docs/reference.md has no section on unhang itself"))
	}
	body = strings.Replace(body, "\n## unhang ", "\n# COMMANDS\n\n## unhang ", 1)
	body = regexp.MustCompile(`(?m)^## (Exit status)$`).ReplaceAllStringFunc(body, func(heading string) string { return strings.ToUpper(heading[1:]) })
	body = strings.ReplaceAll(body, "\n## ", "\n### ")
	return md2man.Render([]byte("% UNHANG 1 \"\" unhang \"User Commands\"\n\n# NAME\n\nunhang - debug MPI programs that hang or misbehave only sometimes\n\n# DESCRIPTION\n" +
		body + "\n# SEE ALSO\n\nThe manual is in " + docDir + " below the prefix of the installation; start with README.md.\n")), nil
}

// entryPoints say so when ulimit leaves Go too little to start. The Makefile names them too.
var entryPoints = map[string]string{"amd64": "-E=unhang/internal/memory.start"}
