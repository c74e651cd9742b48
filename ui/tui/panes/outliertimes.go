package panes

import (
	"fmt"
	"math"
	"slices"

	"unhang/analysis/outliers"
	"unhang/internal/smm"
	"unhang/ui/tui/draw"
)

// outlierTimes draws the rank's times above the others'. Both axes are logarithmic, so that a single stall shows.
func outlierTimes(rank *outliers.Rank, width int) (lines []draw.Line) {
	if rank.Own == nil || rank.Others == nil {
		return nil
	}
	const labelWidth, figuresWidth = 12, 34
	both := rank.Own.Histogram.Plus(rank.Others.Histogram)
	columns := max(8, min(width-labelWidth-figuresWidth, 80))
	row := func(label string, style draw.Style, t *outliers.Timing) draw.Line {
		counts := make([]uint64, columns)
		for i, count := range t.Histogram.Counts {
			bin := t.Histogram.First + i - both.First
			first, end := bin*columns/len(both.Counts), (bin+1)*columns/len(both.Counts)
			for column := first; count > 0 && column < max(end, first+1); column++ {
				counts[column] += count
			}
		}
		line, highest := draw.Text(draw.Plain, " "+label).Fit(labelWidth), math.Log1p(float64(max(1, slices.Max(counts))))
		for _, count := range counts {
			line = draw.Join(line, draw.Repeat(style, string([]rune(" ▁▂▃▄▅▆▇█")[int(math.Ceil(8*(math.Log1p(float64(count))/highest)))]), 1))
		}
		return line.Addf(draw.Faint, " %d, mean %s, max %s", t.Count, outliers.Time(t.Mean*1e6), outliers.Time(t.Longest*1e6))
	}
	if len(both.Counts) == 0 {
		return nil
	}
	edge := func(bin int) draw.Line { return draw.Text(draw.Faint, outliers.Time(smm.BinStart(both.First+bin))) }
	return []draw.Line{
		row(fmt.Sprint("rank ", rank.Rank), draw.Warning, rank.Own), row(rank.Compared, draw.Good, rank.Others),
		draw.Join(draw.Repeat(draw.Plain, " ", labelWidth), draw.Spread(edge(0), edge(len(both.Counts)), columns)),
	}
}
