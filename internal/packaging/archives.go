package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/md5"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// stamp is the time of every file in an archive: that of the last commit, where there is one.
var stamp = sync.OnceValue(func() time.Time {
	text := os.Getenv("SOURCE_DATE_EPOCH")
	if text == "" {
		committed, _ := output(nil, "git", "log", "-1", "--format=%ct")
		text = strings.TrimSpace(string(committed))
	}
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Unix(seconds, 0)
	}
	return time.Now()
})

func compress(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // a buffer takes all
	w.Close()
	return packed.Bytes()
}

// tarball has the files below top, each after its directories, as dpkg needs them.
func tarball(top string, files []file) (_ []byte, err error) {
	var data bytes.Buffer
	archive, written := tar.NewWriter(&data), map[string]bool{}
	add := func(header tar.Header, contents []byte) {
		header.Uname, header.Gname, header.ModTime, header.Size = "root", "root", stamp(), int64(len(contents))
		err = errors.Join(err, archive.WriteHeader(&header))
		_, writeErr := archive.Write(contents)
		err = errors.Join(err, writeErr)
	}
	for _, f := range slices.SortedFunc(slices.Values(files), func(a, b file) int { return strings.Compare(a.path, b.path) }) {
		name := top + "/" + f.path
		for i := range name {
			if dir := name[:i+1]; name[i] == '/' && !written[dir] {
				written[dir] = true
				add(tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o755}, nil)
			}
		}
		add(tar.Header{Name: name, Mode: int64(f.mode())}, f.data)
	}
	err = errors.Join(err, archive.Close())
	return compress(data.Bytes()), err
}

const control = `Package: unhang
Version: %s
Architecture: %s
Maintainer: The unhang authors
Installed-Size: %d
Recommends: gcc | c-compiler, libc6-dev, mpi-default-dev | libopenmpi-dev | libmpich-dev, mpi-default-bin | openmpi-bin | mpich
Suggests: gdb
Section: devel
Priority: optional
Description: debugger for MPI programs that hang or misbehave only sometimes
 unhang records the order of an MPI job's messages, notices a hang, says which
 rank is to blame, and replays the run receive by receive. It needs no
 recompiling, relinking or root.
`

// debianLayout moves the files to where Debian's policy wants them.
func debianLayout(files []file) (moved []file) {
	copyright := file{path: path.Join("usr", docDir, "copyright")}
	for _, f := range files {
		switch f.path {
		case licencePath:
			copyright.data = slices.Concat(f.data, []byte("\n"), copyright.data)
		case noticesPath:
			copyright.data = slices.Concat(copyright.data, f.data)
			continue
		case manPath:
			f = file{manPath + ".gz", compress(f.data)}
		case completionPaths["zsh"]:
			f.path = "share/zsh/vendor-completions/_unhang"
		}
		moved = append(moved, file{path.Join("usr", f.path), f.data})
	}
	return append(moved, copyright)
}

// debianPackage writes the format of deb(5) itself, so that a release can be built where there is no dpkg.
func debianPackage(release, architecture string, files []file) ([]byte, error) {
	files = debianLayout(files)
	var sums []string
	kibibytes := 0
	for _, f := range files {
		sums, kibibytes = append(sums, fmt.Sprintf("%x  %s\n", md5.Sum(f.data), f.path)), kibibytes+len(f.data)/1024+1
	}
	slices.Sort(sums)
	description, controlErr := tarball(".", []file{
		{"control", fmt.Appendf(nil, control, release, architecture, kibibytes)}, {"md5sums", []byte(strings.Join(sums, ""))},
	})
	data, dataErr := tarball(".", files)
	deb := []byte("!<arch>\n")
	for _, member := range []file{{"debian-binary", []byte("2.0\n")}, {"control.tar.gz", description}, {"data.tar.gz", data}} {
		deb = fmt.Appendf(deb, "%-16s%-12d%-6d%-6d%-8s%-10d`\n%s", member.path, stamp().Unix(), 0, 0, "100644", len(member.data), member.data)
		if len(deb)%2 == 1 {
			deb = append(deb, '\n')
		}
	}
	return deb, errors.Join(controlErr, dataErr)
}
