package panes

import (
	"slices"
	"sort"

	"unhang/analysis/iocheck"
	"unhang/internal/rankset"
	"unhang/ui/tui/draw"
)

// fileMap draws some of a file's bytes from left to right, with a row for each rank, or for several if there are many.
type fileMap struct {
	file    *iocheck.File
	finding *iocheck.Finding // or nil
	bytes   iocheck.Range
}

// focus narrows the map to the finding's bytes, with as many again to each side.
func (m *fileMap) focus() {
	f := m.finding
	end := f.Offset + f.Length
	if f.Length == 0 {
		end = max(m.file.Size, f.Offset+1)
	}
	margin := min(end-f.Offset, 1<<40)
	m.bytes = iocheck.Range{Start: max(0, f.Offset-margin), End: max(end, min(end+margin, m.file.Size))}
}

func (m *fileMap) draw(s *Scene, width, height int) []draw.Line {
	const labelWidth = 10
	ranks, columns := m.file.Ranks, max(1, width-labelWidth-2)
	if !s.Filter.Empty() {
		ranks = ranks.Intersect(s.Filter)
	}
	m.bytes.End = max(m.bytes.End, m.bytes.Start+1)
	legend := draw.Repeat(draw.Call, "█", 1).Add(draw.Faint, " written  ").Add(draw.Site, "░").Add(draw.Faint, " read  ").Add(draw.Bad, "X").Add(draw.Faint, " unsynchronized ")
	axis := draw.Join(draw.Text(draw.Faint, " ranks").Fit(labelWidth+1), draw.Text(draw.Faint, iocheck.Extent(m.bytes.Start, m.bytes.End-m.bytes.Start)))
	lines, all := []draw.Line{draw.Spread(axis, legend, width)}, slices.Collect(ranks.All())
	for row := range slices.Chunk(all, max(1, (len(all)+height-2)/(height-1))) {
		lines = append(lines, draw.Join(draw.Text(draw.Ranks, " "+rankset.Of(row...).Brief(1)).Fit(labelWidth), draw.Repeat(draw.Border, "│", 1), m.row(row, columns)))
	}
	return lines
}

// cell returns the bytes of one of so many columns. Each has at least one.
func (m *fileMap) cell(column, columns int) iocheck.Range {
	size, n := m.bytes.End-m.bytes.Start, int64(columns)
	edge := func(column int64) int64 { return m.bytes.Start + size/n*column + size%n*column/n }
	return iocheck.Range{Start: edge(int64(column)), End: max(edge(int64(column)+1), edge(int64(column))+1)}
}

func (m *fileMap) row(ranks []int, columns int) (line draw.Line) {
	layers := []struct {
		coverage iocheck.Coverage
		style    draw.Style
		glyph    string
	}{{nil, draw.Plain, " "}, {m.file.Read, draw.Site, "░"}, {m.file.Written, draw.Call, "█"}, {nil, draw.Bad, "X"}}
	if m.finding != nil {
		layers[len(layers)-1].coverage = m.finding.Contested
	}
	tops := make([]int, columns)
	for top, layer := range layers {
		for _, rank := range ranks {
			m.paint(tops, top, layer.coverage[rank])
		}
	}
	for from, to := 0, 0; from < columns; from = to {
		for to < columns && tops[to] == tops[from] {
			to++
		}
		line = append(line, draw.Repeat(layers[tops[from]].style, layers[tops[from]].glyph, to-from)...)
	}
	return line
}

// paint sets the columns that hold any of the bytes. It costs no more than the columns that it sets.
func (m *fileMap) paint(columns []int, value int, bytes *iocheck.Bytes) {
	for column := 0; bytes != nil && column < len(columns); column++ {
		next, found := bytes.From(m.cell(column, len(columns)).Start)
		if !found {
			return
		}
		column += sort.Search(len(columns)-column, func(i int) bool { return m.cell(column+i, len(columns)).End > next.Start })
		if column < len(columns) {
			columns[column] = value
		}
	}
}
