package symbols

import (
	"bytes"
	"debug/elf"
	"fmt"
	"hash/crc32"
	"path/filepath"

	"unhang/stat/internal/cursor"
)

func openImage(path string) *image {
	data, err := Map(path)
	if err != nil {
		return nil
	}
	m, _ := parseImage(data, path)
	return m
}

func (m *image) buildID() []byte {
	if s := m.Section(".note.gnu.build-id"); s != nil {
		return buildIDInNotes(m.contents(s))
	}
	for _, p := range m.Progs {
		if p.Type != elf.PT_NOTE {
			continue
		}
		if id := buildIDInNotes(m.slice(p.Off, p.Filesz)); id != nil {
			return id
		}
	}
	return nil
}

func buildIDInNotes(notes []byte) []byte {
	const buildIDNote = 3
	for c := cursor.At(notes, 0); c.More(); {
		nameSize, size, kind := c.Uint(4), c.Uint(4), c.Uint(4)
		name := c.Bytes((nameSize + 3) &^ 3)
		if value := c.Bytes(size); kind == buildIDNote && string(name) == "GNU\x00" {
			return value
		}
		c.Bytes(-size & 3)
	}
	return nil
}

func openByBuildID(root string, id []byte) *image {
	if len(id) < 2 {
		return nil
	}
	return openImage(filepath.Join(root, ".build-id", fmt.Sprintf("%x/%x.debug", id[:1], id[1:])))
}

// findDebugImage looks for a separate debug file where gdb does. One that belongs to
// another build is worse than none.
func (m *image) findDebugImage(root string) *image {
	if m.debugSection("info") != nil {
		return m
	}
	id := m.buildID()
	if found := openByBuildID(root, id); found != nil {
		return found
	}
	link := cursor.At(m.contents(m.Section(".gnu_debuglink")), 0)
	name := link.CString()
	link.Bytes(-link.Offset() & 3)
	checksum := uint32(link.Uint(4))
	if link.Failed() {
		return m
	}
	home := filepath.Dir(m.path)
	for _, dir := range []string{home, filepath.Join(home, ".debug"), filepath.Join(root, home)} {
		found := openImage(filepath.Join(dir, name))
		if found == nil || found.debugSection("info") == nil {
			continue
		}
		// Comparing ids spares reading all of a large file.
		if id != nil && bytes.Equal(id, found.buildID()) || crc32.ChecksumIEEE(found.data) == checksum {
			return found
		}
	}
	return m
}

// findSupplement opens the file into which dwz moved what several debug files share.
func (m *image) findSupplement(root string) *image {
	link := cursor.At(m.contents(m.Section(".gnu_debugaltlink")), 0)
	path, id := link.CString(), link.Rest()
	if link.Failed() {
		return nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(m.path), path)
	}
	if found := openImage(path); found != nil && bytes.Equal(id, found.buildID()) {
		return found
	}
	return openByBuildID(root, id)
}
