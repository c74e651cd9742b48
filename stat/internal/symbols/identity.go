package symbols

import (
	"crypto/sha256"
	"fmt"
)

// identify gives the build id, else a hash of the file.
func (m *image) identify() (identity string) {
	Guard(func() {
		if id := m.buildID(); len(id) > 0 {
			identity = fmt.Sprintf("build-id:%x", id)
		} else if len(m.Sections) > 0 { // a copy from memory has none, and holds the process's variables
			identity = fmt.Sprintf("sha256:%x", sha256.Sum256(m.data))
		}
	})
	return identity
}

// Header returns a copy of the start of the file, where linkers put its layout and its build id.
func (f *File) Header() (header []byte) {
	const size = 1024
	Guard(func() { header = append(header, f.data[:min(size, len(f.data))]...) })
	return header
}
