package payload

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	protocolOpcode = 0x80
	cutShort       = "…"
	// longestValue bounds the text of one value, since a pickle can double it with each few bytes.
	longestValue = 1000
)

// value is the text of an object. A container's items go between open and end.
type value struct {
	open, end string
	items     []string
}

func (v value) String() string {
	text := v.open + strings.Join(v.items, ", ") + v.end
	if len(text) > longestValue {
		return strings.ToValidUTF8(text[:longestValue], "") + cutShort
	}
	return text
}

// unpickler follows a pickle's stack machine on text alone: nothing is imported, built or called.
type unpickler struct {
	data  []byte
	stack []value
	marks []int
	memo  map[uint64]value
	short bool // the data ended, or had an opcode that is not known
}

// disassemble shows a pickle of protocol 2 or later as Python would write it, as far as data goes.
func disassemble(data []byte) (text string, isPickle bool) {
	if len(data) < 3 || data[0] != protocolOpcode || data[1] < 2 || data[1] > 5 {
		return "", false
	}
	u := unpickler{data: data[2:], memo: map[uint64]value{}}
	for !u.short {
		opcode := u.take(1)
		if string(opcode) == "." {
			return u.pop().String() + following(u.data), len(u.marks) == 0
		}
		if len(opcode) == 1 && !u.constant(opcode[0]) && !u.build(opcode[0]) && !u.keep(opcode[0]) {
			u.short = true
		}
	}
	return u.unfinished(), len(u.stack) > 0
}

// following shows what comes after a pickle. The result of a gather has one for each rank.
func following(data []byte) string {
	if len(data) == 0 || data[0] != protocolOpcode {
		return ""
	}
	if text, isPickle := disassemble(data); isPickle {
		return "; " + text
	}
	return "; " + cutShort
}

// unfinished leaves open the containers that were still being filled.
func (u *unpickler) unfinished() string {
	var text strings.Builder
	separator, inDict, count := "", false, 0
	for i, v := range u.stack {
		text.WriteString(separator)
		if count++; slices.Contains(u.marks, i+1) && v.end != "" && len(v.items) == 0 && v.open != "(" {
			text.WriteString(v.open)
			separator, inDict, count = "", v.open == "{", 0
			continue
		}
		text.WriteString(v.String())
		if separator = ", "; inDict && count%2 == 1 {
			separator = ": "
		}
	}
	return strings.TrimSuffix(text.String(), cutShort) + cutShort
}

func (u *unpickler) take(count uint64) []byte {
	if count > uint64(len(u.data)) {
		count, u.short = uint64(len(u.data)), true
	}
	taken := u.data[:count]
	u.data = u.data[count:]
	return taken
}

func (u *unpickler) number(size uint64) uint64 { return unsigned(u.take(size)) }

func (u *unpickler) line() string {
	line, _, _ := bytes.Cut(u.data, []byte("\n"))
	u.take(uint64(len(line)) + 1)
	return string(line)
}

func (u *unpickler) push(text string) {
	if !u.short {
		u.stack = append(u.stack, value{open: text})
	}
}

// pushString shows even the start of a string that is cut short.
func (u *unpickler) pushString(prefix string, sizeOfLength uint64) {
	if length := u.number(sizeOfLength); !u.short {
		text := prefix + strconv.Quote(string(u.take(length)))
		if u.short {
			text = strings.TrimSuffix(text, `"`)
		}
		u.stack = append(u.stack, value{open: text})
	}
}

func (u *unpickler) popFrom(place int) (texts []string) {
	place = min(max(place, 0), len(u.stack))
	for _, v := range u.stack[place:] {
		texts = append(texts, v.String())
	}
	u.stack = u.stack[:place]
	return texts
}

func (u *unpickler) popCount(count int) []string { return u.popFrom(len(u.stack) - count) }

func (u *unpickler) popMarked() []string {
	if len(u.marks) == 0 {
		return nil
	}
	mark := u.marks[len(u.marks)-1]
	u.marks = u.marks[:len(u.marks)-1]
	return u.popFrom(mark)
}

func (u *unpickler) top() *value {
	if len(u.stack) == 0 {
		return &value{}
	}
	return &u.stack[len(u.stack)-1]
}

func (u *unpickler) pop() value {
	v := *u.top()
	u.popCount(1)
	return v
}

func (u *unpickler) extend(items []string) {
	top := u.top()
	if top.end == "" {
		top.open, top.end = top.open+" with [", "]"
	}
	top.items = slices.Concat(top.items, items)
}

func pairs(items []string) (joined []string) {
	for pair := range slices.Chunk(items, 2) {
		joined = append(joined, strings.Join(pair, ": "))
	}
	return joined
}

var (
	words        = map[byte]string{'N': "None", 0x88: "True", 0x89: "False", 0x97: "<buffer>"}
	textLengths  = map[byte]uint64{0x8c: 1, 'X': 4, 0x8d: 8, 'U': 1, 'T': 4}
	bytesLengths = map[byte]uint64{'C': 1, 'B': 4, 0x8e: 8, 0x96: 8}
)

func (u *unpickler) constant(opcode byte) bool {
	switch {
	case words[opcode] != "":
		u.push(words[opcode])
	case textLengths[opcode] > 0:
		u.pushString("", textLengths[opcode])
	case bytesLengths[opcode] > 0:
		u.pushString("b", bytesLengths[opcode])
	case opcode == 'K': // BININT1
		u.push(fmt.Sprint(u.number(1)))
	case opcode == 'M': // BININT2
		u.push(fmt.Sprint(u.number(2)))
	case opcode == 'J': // BININT
		u.push(fmt.Sprint(int32(u.number(4))))
	case opcode == 0x8a: // LONG1
		if digits := u.take(u.number(1)); len(digits) <= 8 {
			u.push(fmt.Sprint(signed(digits)))
		} else {
			u.push(fmt.Sprintf("<int of %d bytes>", len(digits)))
		}
	case opcode == 'G': // BINFLOAT, the one big-endian number
		digits := slices.Clone(u.take(8))
		slices.Reverse(digits)
		u.push(float(digits))
	case opcode == 'c': // GLOBAL
		u.push(u.line() + "." + u.line())
	default:
		return false
	}
	return true
}

func (u *unpickler) build(opcode byte) bool {
	container := func(open, end string, items []string) { u.stack = append(u.stack, value{open, end, items}) }
	switch opcode {
	case ']': // EMPTY_LIST
		container("[", "]", nil)
	case '}': // EMPTY_DICT
		container("{", "}", nil)
	case 0x8f: // EMPTY_SET
		container("set([", "])", nil)
	case ')': // EMPTY_TUPLE
		container("(", ")", nil)
	case 0x85, 0x86, 0x87: // TUPLE1 to TUPLE3
		container("(", ")", u.popCount(int(opcode-0x84)))
	case 't': // TUPLE
		container("(", ")", u.popMarked())
	case 0x91: // FROZENSET
		container("frozenset([", "])", u.popMarked())
	case 'a': // APPEND
		u.extend(u.popCount(1))
	case 'e', 0x90: // APPENDS, ADDITEMS
		u.extend(u.popMarked())
	case 's': // SETITEM
		u.extend(pairs(u.popCount(2)))
	case 'u': // SETITEMS
		u.extend(pairs(u.popMarked()))
	case 0x93: // STACK_GLOBAL
		u.push(strings.ReplaceAll(strings.Join(u.popCount(2), "."), `"`, ""))
	case 'R', 0x81: // REDUCE, NEWOBJ
		u.push(strings.Join(u.popCount(2), ""))
	case 'b': // BUILD
		u.push(strings.Join(u.popCount(2), " with "))
	default:
		return false
	}
	return true
}

func (u *unpickler) keep(opcode byte) bool {
	switch opcode {
	case '(': // MARK
		u.marks = append(u.marks, len(u.stack))
	case 0x95: // FRAME
		u.take(8)
	case 0x98: // READONLY_BUFFER
	case 0x94: // MEMOIZE
		u.memo[uint64(len(u.memo))] = *u.top()
	case 'q': // BINPUT
		u.memo[u.number(1)] = *u.top()
	case 'h': // BINGET
		// A container is kept before it is filled, so its items are not known here.
		if kept := u.memo[u.number(1)]; kept.end != "" && len(kept.items) == 0 {
			u.push(kept.open + cutShort + kept.end)
		} else {
			u.push(kept.String())
		}
	default:
		return false
	}
	return true
}
