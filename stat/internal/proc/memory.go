package proc

import (
	"fmt"
	"math"
	"os"
)

const pageSize = 4096

// Memory reads a process's memory and keeps the pages that it has read.
type Memory struct {
	thread int
	file   *os.File
	pages  map[uint64][]byte
}

// OpenMemory opens the memory of a thread. It takes the same permission as tracing it.
func OpenMemory(thread int) (*Memory, error) {
	file, err := os.Open(fmt.Sprintf("/proc/%d/mem", thread))
	if err != nil {
		return nil, err
	}
	return &Memory{thread: thread, file: file, pages: map[uint64][]byte{}}, nil
}

// Close releases the process's memory.
func (m *Memory) Close() error { return m.file.Close() }

// Forget drops the pages read so far, which is due whenever the thread of interest has run.
func (m *Memory) Forget() { clear(m.pages) }

// Read fills buffer from an address, and reports whether it could.
func (m *Memory) Read(buffer []byte, address uint64) bool {
	if address > math.MaxInt64 {
		return false
	}
	if len(buffer) > pageSize {
		return m.readAfresh(buffer, address)
	}
	for len(buffer) > 0 {
		start := address &^ (pageSize - 1)
		page := m.pages[start]
		if page == nil {
			page = make([]byte, pageSize)
			if !m.readAfresh(page, start) {
				return false
			}
			m.pages[start] = page
		}
		n := copy(buffer, page[address-start:])
		buffer, address = buffer[n:], address+uint64(n)
	}
	return true
}

// readAfresh shows code as it is without this process's breakpoints.
func (m *Memory) readAfresh(buffer []byte, address uint64) bool {
	_, err := m.file.ReadAt(buffer, int64(address))
	if tracee := traceeOf(m.thread); tracee != nil {
		tracee.breakpoints.hide(buffer, address)
	}
	return err == nil
}
