package sessiontest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// Files are the entries of a saved session, for tests that alter them.
type Files map[string][]byte

// Unpack reads a saved file.
func Unpack(t testing.TB, saved string) Files {
	archive, err := zip.OpenReader(saved)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	files := Files{}
	for _, entry := range archive.File {
		if files[entry.Name], err = fs.ReadFile(archive, entry.Name); err != nil {
			t.Fatal(err)
		}
	}
	return files
}

// Pack writes a saved file whose checksums all hold, whatever the entries say.
func (f Files) Pack(t testing.TB, saved string) string {
	var data bytes.Buffer
	archive, names := zip.NewWriter(&data), slices.Sorted(maps.Keys(f))
	for _, name := range names {
		header := &zip.FileHeader{Name: name}
		if path.Ext(name) == ".json" && len(f[name]) > 1<<20 {
			header.Method = zip.Deflate
		}
		w, _ := archive.CreateHeader(header)
		_, _ = w.Write(f[name]) // a buffer takes all
	}
	_ = archive.SetComment(fmt.Sprintf("unhang session %08x", crc32.ChecksumIEEE([]byte(strings.Join(names, "\n")))))
	archive.Close()
	if err := os.WriteFile(saved, data.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return saved
}
