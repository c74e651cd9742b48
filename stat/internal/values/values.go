// Package values reads the variables of C, C++ and Fortran frames, by their DWARF.
//
// Delve's reader of types and its stack machine do not serve here. The first knows no bounds that are computed at
// run time. The second has no entry values or typed operations, and takes a piece that is gone for zero.
//
// All of it must run within symbols.Guard.
package values

import (
	"errors"
	"sync"

	"unhang/stat/internal/symbols"
	"unhang/stat/internal/unwind"
	"unhang/stat/internal/variable"
)

type entry = symbols.Entry

// Why a value is missing. The text is shown in its place.
var (
	ErrUnreadable = errors.New("unreadable")
	ErrLeftAlone  = errors.New("not read: in a mapped file or on a device")

	errOptimised   = errors.New("optimised away")
	errAsleep      = errors.New("unknown while the thread sleeps")
	errNotSet      = errors.New("not set yet")
	errUnknownType = errors.New("of unknown type")
	errThreadLocal = errors.New("not read: thread-local in a library")
	errTooComplex  = errors.New("not read: too complex")
)

// Process is the memory of a process, with the binaries in it.
type Process interface {
	// Read fills buffer, or returns ErrUnreadable or ErrLeftAlone.
	Read(buffer []byte, address uint64) error
	// BinaryAt returns the binary whose code or data may be at an address.
	BinaryAt(address uint64) (Binary, bool)
	// OwnBinaries returns the executable, and the libraries that are not the system's or MPI's.
	OwnBinaries() []Binary
}

// Binary is a binary in a process.
type Binary struct {
	*Index
	Bias uint64 // runtime address minus ELF address
}

// Index keeps what has been worked out about a binary, for all processes. It is safe for concurrent use.
type Index struct {
	file        *symbols.File
	sites       memo[uint64, *site]
	functions   memo[*entry, *function]
	outlines    memo[*entry, *outline]
	typeNames   memo[*entry, string]
	definitions memo[*entry, *entry]
}

// NewIndex returns nil for a file that is nil.
func NewIndex(file *symbols.File) *Index {
	if file == nil {
		return nil
	}
	return &Index{file: file}
}

// memo computes the value of each key once.
type memo[K comparable, V any] struct{ values sync.Map }

func (m *memo[K, V]) get(key K, compute func() V) V {
	once, known := m.values.Load(key)
	if !known {
		once, _ = m.values.LoadOrStore(key, sync.OnceValue(compute))
	}
	return once.(func() V)()
}

// Thread is a thread that stands still.
type Thread struct {
	Process
	Frames  []unwind.Frame // innermost first
	Pointer uint64         // to its thread-local storage; zero if unknown
	Asleep  bool           // it was not stopped, so most of its registers are unknown
	// Stoppable is true if it will be stopped and read again once it lacks a register.
	Stoppable bool

	lacksRegisters bool
}

// LacksRegisters reports whether a value was missing that stopping the thread might show.
func (t *Thread) LacksRegisters() bool { return t.lacksRegisters }

// WillBeReadAgain reports whether reading on is a waste.
func (t *Thread) WillBeReadAgain() bool { return t.lacksRegisters && t.Stoppable }

// Scope returns the variables of a physical frame, or of a call that is inlined so deep in it. It is nil without debug information.
func (t *Thread) Scope(frame, inlined int) variable.Scope {
	r := t.reader(frame, newBudget())
	if r == nil || inlined >= len(r.site.calls) {
		return nil
	}
	return r.scope(inlined)
}

func (t *Thread) reader(depth int, budget *budget) *reader {
	if depth >= len(t.Frames) {
		return nil
	}
	frame := t.Frames[depth]
	binary, ok := t.BinaryAt(frame.Instruction())
	if !ok {
		return nil
	}
	site := binary.siteAt(frame.Instruction() - binary.Bias)
	if site == nil {
		return nil
	}
	return &reader{thread: t, depth: depth, frame: frame, binary: binary, site: site, budget: budget}
}

// InScope reports whether a name is visible to the instruction at an ELF address.
func (x *Index) InScope(address uint64, name string) bool {
	site := x.siteAt(address)
	if site == nil {
		return false
	}
	r := &reader{thread: &Thread{Process: noProcess{}}, binary: Binary{Index: x}, site: site, budget: newBudget()}
	for inlined := range site.calls {
		if _, found := r.scope(inlined).find(name); found {
			return true
		}
	}
	return false
}

type noProcess struct{}

func (noProcess) Read([]byte, uint64) error      { return ErrUnreadable }
func (noProcess) BinaryAt(uint64) (Binary, bool) { return Binary{}, false }
func (noProcess) OwnBinaries() []Binary          { return nil }

// reader reads values as one physical frame sees them.
type reader struct {
	thread  *Thread
	depth   int // of the frame in the thread
	frame   unwind.Frame
	binary  Binary // to which the addresses in the debug information refer
	site    *site
	fortran bool
	*budget
}

// budget bounds the work on one frame, whatever circles its debug information or its memory may have.
type budget struct{ steps, nesting int }

func newBudget() *budget { return &budget{steps: 200_000, nesting: 48} }

func (b *budget) step() bool {
	b.steps--
	return b.steps >= 0
}

// enter begins a recursive call, which must end with leave if it is allowed.
func (b *budget) enter() bool {
	if b.nesting == 0 || !b.step() {
		return false
	}
	b.nesting--
	return true
}

func (b *budget) leave() { b.nesting++ }
