package proc

import (
	"fmt"
	"os"
	"sync"
)

// trapInstruction is x86's int3.
const trapInstruction = 0xcc

// breakpoints are the traps in a process's code. Only hide may be called from beside the tracer's thread.
type breakpoints struct {
	memory *os.File
	counts map[uint64]int // of those that are set
	lifted int            // how many children of vfork share the code, which has no traps meanwhile

	mutex sync.Mutex
	// originals has, by page, the byte behind each trap that there ever was. A thread may report a trap after its removal.
	originals map[uint64]map[uint64]byte
}

func openBreakpoints(thread int) (*breakpoints, error) {
	memory, err := openForWriting(thread)
	return &breakpoints{memory: memory, counts: map[uint64]int{}, originals: map[uint64]map[uint64]byte{}}, err
}

func openForWriting(thread int) (*os.File, error) {
	return os.OpenFile(fmt.Sprintf("/proc/%d/mem", thread), os.O_RDWR, 0)
}

func (b *breakpoints) close() { b.memory.Close() }

func pageOf(address uint64) uint64 { return address &^ (pageSize - 1) }

func (b *breakpoints) isSet(address uint64) bool { return b.counts[address] > 0 }

func (b *breakpoints) wasEverSet(address uint64) bool {
	_, known := b.originals[pageOf(address)][address]
	return known
}

func (b *breakpoints) set(addresses []uint64) error {
	for i, address := range addresses {
		if !b.isSet(address) {
			if err := b.plant(address); err != nil {
				b.clear(addresses[:i])
				return fmt.Errorf("cannot set a breakpoint at %#x: %w", address, err)
			}
		}
		b.counts[address]++
	}
	return nil
}

func (b *breakpoints) clear(addresses []uint64) {
	for _, address := range addresses {
		if b.counts[address] > 1 {
			b.counts[address]--
			continue
		}
		b.lift(address)
		delete(b.counts, address)
	}
}

// plant leaves alone a trap that is there already, which may be the program's own.
func (b *breakpoints) plant(address uint64) error {
	var original [1]byte
	if _, err := b.memory.ReadAt(original[:], int64(address)); err != nil || original[0] == trapInstruction || b.lifted > 0 {
		return err
	}
	b.mutex.Lock()
	if b.originals[pageOf(address)] == nil {
		b.originals[pageOf(address)] = map[uint64]byte{}
	}
	b.originals[pageOf(address)][address] = original[0]
	b.mutex.Unlock()
	_, err := b.memory.WriteAt([]byte{trapInstruction}, int64(address))
	return err
}

// restore checks for the trap, since the library may have been unloaded.
func (b *breakpoints) restore(memory *os.File, address uint64) {
	var now [1]byte
	original, known := b.originals[pageOf(address)][address]
	if _, err := memory.ReadAt(now[:], int64(address)); err == nil && known && now[0] == trapInstruction {
		_, _ = memory.WriteAt([]byte{original}, int64(address)) // it fails only if the process has ended
	}
}

// lift takes a breakpoint out of the code until replace.
func (b *breakpoints) lift(address uint64) {
	if b.isSet(address) {
		b.restore(b.memory, address)
	}
}

func (b *breakpoints) replace(address uint64) {
	if b.isSet(address) {
		_ = b.plant(address) // it fails only if the code is gone
	}
}

func (b *breakpoints) liftAll() {
	b.lifted++
	for address := range b.counts {
		b.lift(address)
	}
}

func (b *breakpoints) replaceAll() {
	b.lifted = max(0, b.lifted-1) // the vfork may have begun before the tracing
	for address := range b.counts {
		b.replace(address)
	}
}

func (b *breakpoints) removeAll() {
	b.liftAll()
	clear(b.counts)
}

// removeFromCopy cleans the child of a fork, which has the traps of the time when it was made.
func (b *breakpoints) removeFromCopy(child int) {
	memory, err := openForWriting(child)
	if err != nil {
		return
	}
	defer memory.Close()
	for _, page := range b.originals {
		for address := range page {
			b.restore(memory, address)
		}
	}
}

// hide puts the program's own bytes into what has been read from an address.
func (b *breakpoints) hide(read []byte, start uint64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	size := uint64(len(read))
	for page := pageOf(start); page < start+size; page += pageSize {
		for address, original := range b.originals[page] {
			if offset := address - start; offset < size && read[offset] == trapInstruction {
				read[offset] = original
			}
		}
	}
}

// sizeOfRepeated returns the size of a string instruction with a prefix that repeats it, and zero for any other.
func (b *breakpoints) sizeOfRepeated(address uint64) uint64 {
	var code [5]byte
	_, _ = b.memory.ReadAt(code[:], int64(address)) // zeros are no prefix
	repeats := false
	for i, next := range code {
		isSizePrefix := next == 0x66 || next == 0x67 || next&0xf0 == 0x40
		isStringOperation := 0xa4 <= next && next <= 0xa7 || 0xaa <= next && next <= 0xaf
		switch {
		case next == 0xf2, next == 0xf3:
			repeats = true
		case repeats && isStringOperation:
			return uint64(i) + 1
		case !isSizePrefix:
			return 0
		}
	}
	return 0
}
