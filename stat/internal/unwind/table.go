package unwind

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"sync"

	"unhang/stat/internal/cursor"
)

// Section is part of a binary, at its ELF address.
type Section struct {
	Data    []byte
	Address uint64
}

// Table is the call frame information of one binary. It decodes only the entries that
// are asked for, and is safe for concurrent use.
type Table struct {
	eh    frameSection
	debug func() *frameSection
	rows  sync.Map // ELF address to *row, which is nil if nothing covers the address
}

// NewTable takes .eh_frame, .eh_frame_hdr and .debug_frame, any of which may be empty.
// The last is loaded only when the first lacks an address.
func NewTable(ehFrame, ehFrameHeader Section, debugFrame func() []byte) *Table {
	return &Table{
		eh:    frameSection{Section: ehFrame, header: ehFrameHeader},
		debug: sync.OnceValue(func() *frameSection { return &frameSection{Section: Section{Data: debugFrame()}, isDebug: true} }),
	}
}

func (t *Table) row(address uint64) *row {
	if cached, ok := t.rows.Load(address); ok {
		return cached.(*row)
	}
	found := t.eh.row(address)
	if found == nil {
		found = t.debug().row(address)
	}
	t.rows.Store(address, found)
	return found
}

// frameSection is .eh_frame or .debug_frame.
type frameSection struct {
	Section
	header  Section
	isDebug bool

	indexOnce sync.Once
	index     []indexEntry // built only where there is no usable header
}

type indexEntry struct{ start, offset uint64 }

// cie is a common information entry: what a group of functions share.
type cie struct {
	codeAlign       uint64
	dataAlign       int64
	returnColumn    uint64
	pointerEncoding uint64
	augmented       bool
	signal          bool
	instructions    []byte
}

// fde is a frame description entry: how to unwind one function.
type fde struct {
	cie
	start, size  uint64
	instructions []byte
}

// Pointer encodings, DW_EH_PE_*.
const (
	encodingFormat     = 0x0f
	encodingBase       = 0x70
	encodingPCRelative = 0x10
	// The only one that linkers use for the header's table: 4 signed bytes, relative to the header.
	encodingHeaderTable = 0x3b
)

func (s Section) pointer(c *cursor.Cursor, encoding uint64) uint64 {
	var base uint64
	if encoding&encodingBase == encodingPCRelative {
		base = s.Address + c.Offset()
	}
	switch format := encoding & encodingFormat; format {
	case 0x0:
		return base + c.Uint(8)
	case 0x1:
		return base + c.ULEB()
	case 0x2, 0x3, 0x4:
		return base + c.Uint(1<<(format-0x1))
	case 0x9:
		return base + uint64(c.SLEB())
	case 0xa, 0xb, 0xc:
		return base + uint64(c.Int(1<<(format-0x9)))
	}
	c.Fail()
	return 0
}

func (s *frameSection) row(address uint64) *row {
	count, entryAt := s.headerIndex()
	if count == 0 {
		s.indexOnce.Do(s.buildIndex)
		count, entryAt = len(s.index), func(i int) indexEntry { return s.index[i] }
	}
	after := sort.Search(count, func(i int) bool { return entryAt(i).start > address })
	if after == 0 {
		return nil
	}
	entry, ok := s.fde(entryAt(after - 1).offset)
	if !ok || address-entry.start >= entry.size {
		return nil
	}
	return entry.row(address)
}

// headerIndex gives access to the sorted table in .eh_frame_hdr.
func (s *frameSection) headerIndex() (count int, entryAt func(int) indexEntry) {
	c := cursor.At(s.header.Data, 0)
	version, frameEncoding, countEncoding, tableEncoding := c.Uint(1), c.Uint(1), c.Uint(1), c.Uint(1)
	s.header.pointer(c, frameEncoding)
	entries := s.header.pointer(c, countEncoding)
	table := c.Rest()
	if c.Failed() || version != 1 || tableEncoding != encodingHeaderTable || entries > uint64(len(table)/8) {
		return 0, nil
	}
	return int(entries), func(i int) indexEntry {
		c := cursor.At(table, uint64(i)*8)
		return indexEntry{s.header.Address + uint64(c.Int(4)), s.header.Address + uint64(c.Int(4)) - s.Address}
	}
}

func (s *frameSection) buildIndex() {
	for c := cursor.At(s.Data, 0); c.More(); c.Record() {
		if entry, ok := s.fde(c.Offset()); ok && entry.size > 0 {
			s.index = append(s.index, indexEntry{entry.start, c.Offset()})
		}
	}
	slices.SortFunc(s.index, func(a, b indexEntry) int { return cmp.Compare(a.start, b.start) })
}

// record opens the entry at offset. For an FDE it also says where its CIE is.
func (s *frameSection) record(offset uint64) (body *cursor.Cursor, cieOffset uint64, isCIE bool) {
	body, offsetSize := cursor.At(s.Data, offset).Record()
	if s.isDebug {
		id := body.Int(offsetSize)
		return body, uint64(id), id == -1
	}
	here := body.Offset()
	distance := body.Uint(4)
	return body, here - distance, distance == 0
}

func (s *frameSection) fde(offset uint64) (fde, bool) {
	c, cieOffset, isCIE := s.record(offset)
	if isCIE {
		return fde{}, false
	}
	common, ok := s.cie(cieOffset)
	entry := fde{cie: common}
	entry.start = s.pointer(c, common.pointerEncoding)
	entry.size = s.pointer(c, common.pointerEncoding&encodingFormat)
	if common.augmented {
		c.Bytes(c.ULEB())
	}
	entry.instructions = c.Rest()
	return entry, ok && !c.Failed()
}

func (s *frameSection) cie(offset uint64) (cie, bool) {
	c, _, isCIE := s.record(offset)
	version, augmentation := c.Uint(1), c.CString()
	if version >= 4 {
		c.Bytes(2) // sizes of an address and of a segment selector
	}
	entry := cie{codeAlign: c.ULEB(), dataAlign: c.SLEB(), signal: strings.Contains(augmentation, "S")}
	if version == 1 {
		entry.returnColumn = c.Uint(1)
	} else {
		entry.returnColumn = c.ULEB()
	}
	if entry.augmented = strings.HasPrefix(augmentation, "z"); entry.augmented {
		data := cursor.At(c.Bytes(c.ULEB()), 0)
		for _, letter := range augmentation {
			switch letter {
			case 'R':
				entry.pointerEncoding = data.Uint(1)
			case 'P': // personality routine
				s.pointer(data, data.Uint(1))
			case 'L': // encoding of the exception table's address
				data.Uint(1)
			}
		}
	}
	entry.instructions = c.Rest()
	return entry, isCIE && !c.Failed() && entry.returnColumn < registerCount
}
