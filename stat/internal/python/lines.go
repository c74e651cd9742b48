package python

import "unhang/stat/internal/cursor"

// Each of these gives an instruction's line, relative to the first line of its code object.

// searchLnotab reads 3.9's pairs of a step in bytes and the step in lines that follows it.
func searchLnotab(table []byte, offset int) (line int) {
	for c := cursor.At(table, 0); c.More(); line += int(c.Int(1)) {
		if offset -= int(c.Uint(1)); offset < 0 {
			break
		}
	}
	return line
}

// searchLineTable reads 3.10's pairs of a length in bytes and the step in lines that precedes it.
func searchLineTable(table []byte, offset int) (line int) {
	const noLine = -128
	for c := cursor.At(table, 0); c.More() && offset >= 0; {
		offset -= int(c.Uint(1))
		if step := c.Int(1); step != noLine {
			line += int(step)
		}
	}
	return line
}

// searchLocationTable reads the table of 3.11 and later. An entry starts at a byte with
// the top bit set, which holds its form and the number of instructions that it covers.
func searchLocationTable(table []byte, instruction int) (line int) {
	const sameLine, twoLinesOn, noColumns, long = 10, 12, 13, 14
	for i := 0; i < len(table) && instruction >= 0; i++ {
		if table[i] < 0x80 {
			continue
		}
		instruction -= int(table[i]&7) + 1
		switch form := int(table[i] >> 3 & 15); {
		case form == noColumns || form == long:
			line += signedVarint(table[i+1:])
		case sameLine <= form && form <= twoLinesOn:
			line += form - sameLine
		}
	}
	return line
}

// signedVarint has six bits to a byte, and its sign in the lowest bit.
func signedVarint(data []byte) int {
	value := 0
	for i, b := range data {
		value |= int(b&0x3f) << (6 * i)
		if b&0x40 == 0 {
			break
		}
	}
	if value&1 != 0 {
		return -(value >> 1)
	}
	return value >> 1
}
