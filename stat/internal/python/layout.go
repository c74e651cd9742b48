package python

// layout holds the offsets of the fields that lead to a stack and its variables in one 64-bit CPython.
type layout struct {
	firstInterpreter             uint64 // in _PyRuntimeState
	nextInterpreter, firstThread uint64 // in PyInterpreterState
	nextThread, threadID, frame  uint64 // in PyThreadState

	caller, code, instruction, owner uint64 // in a frame
	globals, locals                  uint64 // likewise: its dict of globals, and the start of its own slots

	file, name, lineTable, firstLine, bytecode uint64 // in a code object

	bytesSize, bytesData              uint64
	textState, textLength, textHeader uint64

	// Free-threaded builds give each thread a copy of the bytecode, from 3.14 on.
	copyIndex, copies uint64
}

// fixedLayouts are by minor version, for the versions that do not describe themselves.
var fixedLayouts = map[int]layout{
	9: {
		firstInterpreter: 32, firstThread: 8, nextThread: 8, threadID: 176, frame: 24,
		caller: 24, code: 32, instruction: 104, globals: 48, locals: 360,
		file: 104, name: 112, lineTable: 120, firstLine: 40,
		bytesSize: 16, bytesData: 32, textState: 32, textLength: 16, textHeader: 48,
	},
	10: {
		firstInterpreter: 32, firstThread: 8, nextThread: 8, threadID: 176, frame: 24,
		caller: 24, code: 32, instruction: 96, globals: 48, locals: 352,
		file: 104, name: 112, lineTable: 120, firstLine: 40,
		bytesSize: 16, bytesData: 32, textState: 32, textLength: 16, textHeader: 48,
	},
	11: {
		firstInterpreter: 40, firstThread: 16, nextThread: 8, threadID: 152, frame: 56,
		caller: 48, code: 32, instruction: 56, owner: 69, globals: 8, locals: 72,
		file: 112, name: 128, lineTable: 136, firstLine: 72, bytecode: 184,
		bytesSize: 16, bytesData: 32, textState: 32, textLength: 16, textHeader: 48,
	},
	12: {
		firstInterpreter: 40, firstThread: 72, nextThread: 8, threadID: 136, frame: 56,
		caller: 8, code: 0, instruction: 56, owner: 70, globals: 24, locals: 72,
		file: 112, name: 128, lineTable: 136, firstLine: 68, bytecode: 192,
		bytesSize: 16, bytesData: 32, textState: 32, textLength: 16, textHeader: 40,
	},
}

// From 3.13 on, the runtime starts with a _Py_DebugOffsets that lists the offsets of its
// build. These say where each is in that list, by minor version.
var debugOffsets = map[int]layout{
	13: {
		firstInterpreter: 40, nextInterpreter: 64, firstThread: 72, nextThread: 168, threadID: 192, frame: 184,
		caller: 232, code: 240, instruction: 248, owner: 264, locals: 256,
		file: 280, name: 296, lineTable: 304, firstLine: 312, bytecode: 344,
		bytesSize: 520, bytesData: 528, textState: 544, textLength: 552, textHeader: 560,
	},
	14: {
		firstInterpreter: 40, nextInterpreter: 64, firstThread: 72, nextThread: 192, threadID: 216, frame: 208,
		caller: 256, code: 264, instruction: 272, owner: 288, locals: 280,
		file: 320, name: 336, lineTable: 344, firstLine: 352, bytecode: 384,
		bytesSize: 600, bytesData: 608, textState: 624, textLength: 632, textHeader: 640,
		copyIndex: 304, copies: 392,
	},
	15: {
		firstInterpreter: 40, nextInterpreter: 64, firstThread: 72, nextThread: 192, threadID: 240, frame: 208,
		caller: 320, code: 328, instruction: 336, owner: 352, locals: 344,
		file: 384, name: 400, lineTable: 408, firstLine: 416, bytecode: 448,
		bytesSize: 696, bytesData: 704, textState: 720, textLength: 728, textHeader: 736,
		copyIndex: 368, copies: 456,
	},
}

func (p *Interpreter) readLayout() bool {
	var known bool
	if p.layout, known = fixedLayouts[p.minor]; known {
		return true
	}
	p.layout, known = debugOffsets[p.minor]
	for _, field := range []*uint64{
		&p.firstInterpreter, &p.nextInterpreter, &p.firstThread, &p.nextThread, &p.threadID, &p.frame,
		&p.caller, &p.code, &p.instruction, &p.owner, &p.locals, &p.file, &p.name, &p.lineTable, &p.firstLine, &p.bytecode,
		&p.bytesSize, &p.bytesData, &p.textState, &p.textLength, &p.textHeader, &p.copyIndex, &p.copies,
	} {
		if *field != 0 {
			*field = p.word(p.runtime + *field)
		}
	}
	p.globals = 24 // the list lacks it
	return known
}
