package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)(\.txt|\.md)?$`)

// noticeFiles returns the paths of the notices of all that is linked in, by whose they are.
// A package may have one of its own, below that of its module.
func noticeFiles(architecture string) (map[string][]string, error) {
	packages, err := output([]string{"GOOS=linux", "GOARCH=" + architecture}, "go", "list", "-deps", "-f",
		"{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}", ".")
	if err != nil {
		return nil, err
	}
	found := map[string][]string{
		"The Go runtime and standard library":   {"internal/packaging/go-licence.txt"},
		"The definitions of lexers from chroma": {"ui/tui/source/lexers/COPYING"},
	}
	for line := range strings.Lines(string(packages)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		module, top := fields[0], fields[1]
		for dir := fields[2]; strings.HasPrefix(dir, top); dir = filepath.Dir(dir) {
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				if path := filepath.Join(dir, entry.Name()); noticeName.MatchString(entry.Name()) && !slices.Contains(found[module], path) {
					found[module] = append(found[module], path)
				}
			}
		}
		if len(found[module]) == 0 {
			return nil, fmt.Errorf("%s has no licence file, so it cannot be shipped", module)
		}
	}
	return found, nil
}

func notices(architecture string) ([]byte, error) {
	found, err := noticeFiles(architecture)
	text := []byte("unhang contains the following software of others, under these terms.\n")
	for _, owner := range slices.Sorted(maps.Keys(found)) {
		text = fmt.Appendf(text, "\n%s\n%s\n%[1]s\n", strings.Repeat("=", 78), owner)
		for _, path := range found[owner] {
			notice, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "\n%s", notice)
		}
	}
	return text, err
}
