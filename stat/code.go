package stat

import (
	"debug/elf"
	"errors"
	"regexp"
	"slices"
	"sync"

	"unhang/internal/flow"
	"unhang/stat/internal/symbols"
)

// ErrNoDebugInfo is for code whose function is not described.
var ErrNoDebugInfo = errors.New("no debug information")

// moduleCode keeps the flow graphs of a binary.
type moduleCode struct {
	mutex     sync.Mutex
	functions map[uint64]*flow.Function // by entry
	names     map[[2]uint64]string      // by the target and the slot of a call
	returns   map[uint64]bool           // by entry
}

// Function returns the flow graph of the function that has an ELF address.
func (b Binary) Function(address uint64) (function *flow.Function, err error) {
	switch {
	case b.m.file == nil:
		return nil, ErrNoDebugInfo
	case b.m.file.Machine != elf.EM_X86_64:
		return nil, ErrCannotTrace
	}
	defer b.m.code.lock()()
	err = errors.New("the binary is damaged")
	symbols.Guard(func() { function, err = codeReader{m: b.m}.function(address) })
	return function, err
}

// FramesAt is Resolve for the address of an instruction.
func (b Binary) FramesAt(address uint64) []Frame { return slices.Clone(b.m.frames(address, true)) }

// CalleeName is empty for a call through a pointer of the program's own.
func (b Binary) CalleeName(call flow.Call) string {
	defer b.m.code.lock()()
	return codeReader{m: b.m}.name(call)
}

// Exported returns the ELF address of a symbol that other binaries can use.
func (b Binary) Exported(name string) (uint64, bool) {
	if b.m.file == nil {
		return 0, false
	}
	return b.m.file.Exported(name)
}

func (c *moduleCode) lock() (unlock func()) {
	c.mutex.Lock()
	if c.functions == nil {
		c.functions, c.names, c.returns = map[uint64]*flow.Function{}, map[[2]uint64]string{}, map[uint64]bool{}
	}
	return c.mutex.Unlock
}

// codeReader implements flow.Image, for one who has the lock.
type codeReader struct {
	m     *module
	depth int // of calls from the function that is wanted
}

func (r codeReader) function(address uint64) (*flow.Function, error) {
	ranges := r.m.file.Ranges(address)
	if len(ranges) == 0 {
		return nil, ErrNoDebugInfo
	}
	if known := r.m.code.functions[ranges[0][0]]; known != nil {
		return known, nil
	}
	function, err := flow.Build(r, ranges)
	if err == nil {
		r.m.code.functions[ranges[0][0]] = function
	}
	return function, err
}

func (r codeReader) Bytes(address, size uint64) []byte { return r.m.file.Bytes(address, size) }

var neverReturns = regexp.MustCompile(`^(_?exit|_Exit|quick_exit|abort|v?errx?|pthread_exit|_*(sig)?longjmp(_chk)?|__assert\w*|__stack_chk_fail|` +
	`__cxa_(throw\w*|rethrow|bad_\w+|call_unexpected|call_terminate)|_Unwind_Resume|__clang_call_terminate|std::(\w+::)*(__throw_\w+|terminate|rethrow_exception|__glibcxx_assert_fail)|` +
	`_gfortran_((error_)?stop_\w+|runtime_error(_at)?|os_error(_at)?|exit_i\d|abort)|for_stop_core\w*|_FortranAStop\w+)$`)

// Returns looks into the program's own small functions too: one that only reports an error and exits is common.
func (r codeReader) Returns(call flow.Call) bool {
	const deepest, largest = 2, 1024
	if neverReturns.MatchString(r.name(call)) {
		return false
	}
	returns, known := r.m.code.returns[call.Target]
	if known || call.Target == 0 || r.depth == deepest {
		return returns || !known
	}
	size := r.m.file.SizeAt(call.Target) // its debug information would take long to read
	if returns = size == 0 || size > largest; !returns {
		callee, err := flow.Build(codeReader{r.m, r.depth + 1}, [][2]uint64{{call.Target, call.Target + size}})
		returns = err != nil || callee.Approach(callee.Returns()).From(0) != flow.Never
	}
	if r.depth == 0 || !returns {
		r.m.code.returns[call.Target] = returns
	}
	return returns
}

func (r codeReader) name(call flow.Call) string {
	key := [2]uint64{call.Target, call.Slot}
	name, known := r.m.code.names[key]
	switch {
	case known:
		return name
	case call.Target != 0:
		name = r.m.file.SymbolAt(call.Target)
	case call.Slot != 0:
		name = r.m.file.ImportAt(call.Slot)
	}
	r.m.code.names[key] = name
	return name
}
