// Package python reads the Python stack of a thread that stands still, and its variables, out of a CPython process.
// It needs only the interpreter's exported symbols, and runs no Python.
package python

import (
	"encoding/binary"
	"strings"

	"unhang/stat/internal/cursor"
)

// Memory is that of the process.
type Memory interface {
	Read(buffer []byte, address uint64) bool
}

// Frame is a call of a Python function.
type Frame struct {
	Function, File string
	Line           int

	interpreter   *Interpreter
	address, code uint64
}

// Activation is one native call of the interpreter's loop, which may run many Python calls.
type Activation struct {
	// StackAddress lies in the loop's native frame. It is zero before 3.11, where each
	// Python call is a native call of EvalFunction.
	StackAddress uint64
	Frames       []Frame // innermost first
}

// EvalFunction is the interpreter's loop.
const EvalFunction = "_PyEval_EvalFrameDefault"

// Limits for following pointers in memory that may be damaged, or changing.
const (
	maxSteps      = 1 << 16
	maxObjectSize = 1 << 22
)

// referenceTags are the bits of a frame's pointers that 3.14 and later use for themselves.
const referenceTags = 7

// Interpreter is the CPython in one process. It remembers code objects by address, so it
// serves for one sample only.
type Interpreter struct {
	layout
	memory  Memory
	minor   int
	runtime uint64
	codes   map[uint64]code
	steps   int // along pointers, for the current stack
	// mayRead is that of the latest Scope.
	mayRead func(address uint64) bool
}

type code struct {
	function, file string
	firstLine      int
	lineTable      []byte
}

// Find returns the interpreter in a binary whose symbols exported gives, at their runtime
// addresses. It returns nil if there is none of a known version.
func Find(memory Memory, exported func(name string) (uint64, bool)) *Interpreter {
	runtime, ok := exported("_PyRuntime")
	if !ok {
		return nil
	}
	p := &Interpreter{memory: memory, runtime: runtime, codes: map[uint64]code{}}
	// Py_Version came with 3.11. The two versions before it go by a function that each added.
	if version, ok := exported("Py_Version"); ok {
		p.minor = int(p.uint(version+2, 1))
	} else if _, ok := exported("Py_NewRef"); ok {
		p.minor = 10
	} else if _, ok := exported("PyFrame_GetCode"); ok {
		p.minor = 9
	}
	if !p.readLayout() {
		return nil
	}
	return p
}

// uint gives zero for unreadable memory, which ends any list.
func (p *Interpreter) uint(address, size uint64) uint64 {
	var buffer [8]byte
	if !p.memory.Read(buffer[:size], address) {
		return 0
	}
	return binary.LittleEndian.Uint64(buffer[:])
}

func (p *Interpreter) word(address uint64) uint64 { return p.uint(address, 8) }

// follow reports whether to go on to the next member of a list, which may run in a circle.
func (p *Interpreter) follow(pointer uint64) bool {
	p.steps++
	return pointer != 0 && p.steps < maxSteps
}

// Stack returns the activations, innermost first, of a thread. Python knows that by its pthread_t.
func (p *Interpreter) Stack(isThread func(pthread uint64) bool) []Activation {
	p.steps = 0
	for state := p.word(p.runtime + p.firstInterpreter); p.follow(state); state = p.word(state + p.nextInterpreter) {
		for thread := p.word(state + p.firstThread); p.follow(thread); thread = p.word(thread + p.nextThread) {
			if !isThread(p.word(thread + p.threadID)) {
				continue
			}
			if stack := p.activations(p.word(thread + p.frame)); len(stack) > 0 {
				return stack
			}
		}
	}
	return nil
}

func (p *Interpreter) activations(top uint64) []Activation {
	switch p.minor {
	case 9, 10:
		return p.oneForEachFrame(top)
	case 11:
		return p.byCFrames(top)
	case 12:
		return p.byEntryFrames(p.word(top)) // top is a _PyCFrame, which starts with its frame
	}
	return p.byEntryFrames(top)
}

func (p *Interpreter) oneForEachFrame(frame uint64) (stack []Activation) {
	for ; p.follow(frame); frame = p.word(frame + p.caller) {
		stack = append(stack, Activation{Frames: p.appendFrame(nil, frame)})
	}
	return stack
}

// byCFrames follows the _PyCFrame that each activation keeps on the native stack.
func (p *Interpreter) byCFrames(cframe uint64) (stack []Activation) {
	const currentFrame, previous = 8, 16
	frame := p.word(cframe + currentFrame)
	for p.follow(frame) {
		activation := Activation{StackAddress: cframe}
		cframe = p.word(cframe + previous)
		for end := p.word(cframe + currentFrame); frame != end && p.follow(frame); frame = p.word(frame + p.caller) {
			activation.Frames = p.appendFrame(activation.Frames, frame)
		}
		stack = append(stack, activation)
	}
	return stack
}

// byEntryFrames splits the list at the dummy frame that each activation keeps on the native stack.
func (p *Interpreter) byEntryFrames(frame uint64) (stack []Activation) {
	const firstDummyOwner = 3
	var frames []Frame
	for ; p.follow(frame); frame = p.word(frame + p.caller) {
		if p.uint(frame+p.owner, 1) < firstDummyOwner {
			frames = p.appendFrame(frames, frame)
		} else if len(frames) > 0 {
			stack, frames = append(stack, Activation{frame, frames}), nil
		}
	}
	if len(frames) > 0 {
		stack = append(stack, Activation{Frames: frames})
	}
	return stack
}

func (p *Interpreter) appendFrame(frames []Frame, frame uint64) []Frame {
	address := p.word(frame+p.code) &^ referenceTags
	c, known := p.codes[address]
	if !known {
		c = code{
			function: p.text(p.word(address + p.name)), file: p.text(p.word(address + p.file)),
			firstLine: int(int32(p.uint(address+p.firstLine, 4))), lineTable: p.bytes(p.word(address + p.lineTable)),
		}
		p.codes[address] = c
	}
	if c.function == "" {
		return frames
	}
	line := c.firstLine + p.linesBelowFirst(frame, address, c.lineTable)
	return append(frames, Frame{c.function, c.file, line, p, frame, address})
}

func (p *Interpreter) linesBelowFirst(frame, code uint64, table []byte) int {
	const instructionSize = 2
	switch p.minor {
	case 9:
		return searchLnotab(table, int(int32(p.uint(frame+p.instruction, 4))))
	case 10:
		return searchLineTable(table, instructionSize*int(int32(p.uint(frame+p.instruction, 4))))
	}
	bytecode := code + p.bytecode
	if p.copies != 0 {
		bytecode = p.word(p.word(code+p.copies) + 8 + 8*p.uint(frame+p.copyIndex, 4))
	}
	return searchLocationTable(table, int(p.word(frame+p.instruction)-bytecode)/instructionSize)
}

func (p *Interpreter) read(address, size uint64) []byte {
	if size > maxObjectSize {
		return nil
	}
	data := make([]byte, size)
	if !p.memory.Read(data, address) {
		return nil
	}
	return data
}

func (p *Interpreter) bytes(object uint64) []byte {
	return p.read(object+p.bytesData, p.word(object+p.bytesSize))
}

// text decodes a compact str, as names and file names are.
func (p *Interpreter) text(object uint64) string { return p.startOfText(object, maxObjectSize) }

// startOfText gives up to so many characters.
func (p *Interpreter) startOfText(object, most uint64) string {
	const widthBits, asciiBit = 7, 1 << 4
	state := p.uint(object+p.textState, 4) >> 2
	if p.copies != 0 {
		state >>= 6 // these builds give the field before it a whole byte
	}
	width, data := state&widthBits, object+p.textHeader
	if state&asciiBit == 0 {
		data += 16 // the cached UTF-8 form
		if p.minor < 12 {
			data += 8 // the length of the wchar_t form
		}
	}
	var text strings.Builder
	for c := cursor.At(p.read(data, width*min(most, p.word(object+p.textLength))), 0); c.More(); {
		text.WriteRune(rune(c.Uint(width)))
	}
	return text.String()
}
