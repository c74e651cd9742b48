// Packaging installs unhang, and builds its archives and Debian packages. The Makefile runs it at the top of the tree.
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"unhang/internal/newfile"
)

func main() {
	var err error
	switch words := os.Args[1:]; {
	case len(words) == 3 && words[0] == "install":
		err = install(destination(words[1], words[2]))
	case len(words) == 3 && words[0] == "uninstall":
		err = uninstall(destination(words[1], words[2]))
	case len(words) == 2 && words[0] == "dist":
		err = dist(words[1], "amd64", "arm64")
	default:
		err = errors.New("give install DESTDIR PREFIX, uninstall DESTDIR PREFIX, or dist DIR")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "packaging:", err)
		os.Exit(1)
	}
}

// destination expands the tilde that most shells leave in PREFIX=~/.local.
func destination(staging, prefix string) string {
	if prefix == "~" || strings.HasPrefix(prefix, "~/") {
		prefix = os.Getenv("HOME") + prefix[1:]
	}
	return filepath.Join(staging, prefix+"/")
}

func install(prefix string) error {
	files, err := contents(runtime.GOARCH)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := file.write(prefix); err != nil {
			return fmt.Errorf("%w\nchoose a place that you can write, as in `make install PREFIX=$HOME/.local`", err)
		}
	}
	fmt.Println("installed", filepath.Join(prefix, programPath))
	return nil
}

// write renames into place, so that the jobs of an unhang that is running keep theirs.
func (f file) write(prefix string) error {
	path := filepath.Join(prefix, f.path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	err := newfile.Write(path, true, func(w io.Writer) error {
		_, err := w.Write(f.data)
		return err
	})
	if err != nil {
		return err
	}
	return os.Chmod(path, f.mode())
}

func uninstall(prefix string) (err error) {
	paths := []string{programPath, manPath, docDir}
	for _, completion := range completionPaths {
		paths = append(paths, completion)
	}
	for _, path := range paths {
		err = errors.Join(err, os.RemoveAll(filepath.Join(prefix, path)))
	}
	return err
}

func dist(dir string, architectures ...string) error {
	version, err := output(nil, "go", "run", ".", "--version")
	if err != nil {
		return err
	}
	release, sums := strings.Fields(string(version))[1], file{path: "SHA256SUMS"}
	for _, architecture := range architectures {
		fmt.Println("building for", architecture)
		files, err := contents(architecture)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("unhang-%s-linux-%s", release, architecture)
		archive, archiveErr := tarball(name, files)
		deb, debErr := debianPackage(release, architecture, files)
		if err := errors.Join(archiveErr, debErr); err != nil {
			return err
		}
		for _, made := range []file{{name + ".tar.gz", archive}, {fmt.Sprintf("unhang_%s_%s.deb", release, architecture), deb}} {
			if err := made.write(dir); err != nil {
				return err
			}
			sums.data = fmt.Appendf(sums.data, "%x  %s\n", sha256.Sum256(made.data), made.path)
			fmt.Println("wrote", filepath.Join(dir, made.path))
		}
	}
	return sums.write(dir)
}

func output(env []string, words ...string) ([]byte, error) {
	var complaint bytes.Buffer
	command := exec.Command(words[0], words[1:]...)
	command.Env, command.Stderr = append(append(os.Environ(), "CGO_ENABLED=0"), env...), &complaint
	data, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", strings.Join(words, " "), err, &complaint)
	}
	return data, nil
}
