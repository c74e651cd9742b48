package panes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"unhang/controller/protocol"
	"unhang/controller/stepping"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/internal/store"
	"unhang/session"
	"unhang/ui/payload"
	"unhang/ui/tui/draw"
)

// Collective shows what each member put into the collective under the cursor, and what it got. Ranks that are alike share a row.
type Collective struct {
	Page
	shown View // stays while the next is read, so that the pane does not flicker

	// Making the rows takes a pass over the members.
	rows    []memberRow
	rowsOf  *stepping.Collective
	rowsFor *protocol.Snapshot
}

type collectiveOf struct {
	job  *store.Job
	rank int
	call uint64
}

type foundCollective struct {
	collective *stepping.Collective
	err        error
}

func (of collectiveOf) read() foundCollective {
	collective, err := stepping.CollectiveAt(of.job, of.rank, of.call)
	return foundCollective{collective, err}
}

// Name implements Pane.
func (*Collective) Name() string { return "Collective" }

// Height implements Sizer.
func (c *Collective) Height(s *Scene, width int) int {
	return max(5, len(c.whole(s, Area{Width: width}).Lines))
}

// Draw implements Pane.
func (c *Collective) Draw(s *Scene, area Area) View {
	whole := c.whole(s, area)
	view := c.Show(area, whole.Lines)
	view.Note = joinNotes(whole.Note, view.Note)
	return view
}

func (c *Collective) whole(s *Scene, area Area) View {
	j, call, whyNot := s.cursorCall()
	if j == nil {
		return message(area, whyNot)
	}
	name := protocol.CallStop{Number: call.Operation}.Name(s.Rank)
	found, ready := collectiveIn(s, j, call)
	switch {
	case !ready && c.shown.Lines == nil:
		return message(area, readingJournal)
	case !ready:
		return c.outdated()
	case found.err != nil:
		c.shown = message(area, noOrder(found.err))
	case found.collective == nil:
		c.shown = message(area, j.Describe(call.Shape)+j.Sites[call.Site].At()+" is no collective. C runs to the next.")
	default:
		c.shown = View{Lines: c.table(s, j, found.collective, area.Width)}
	}
	c.shown.Note = name
	return c.shown
}

// collectiveIn takes a window of the journal, so it does not follow a rank that is on its way.
func collectiveIn(s *Scene, j *Journal, call session.Event) (found foundCollective, ready bool) {
	kind := call.Call.Kind()
	mayHaveOne := kind == mpi.Collective || kind == mpi.WaitsForAll || kind == mpi.WaitsForAny || kind == mpi.Compound && call.Call.Is(mpi.Nonblocking)
	moves := s.Replaying() && (s.Live.Stage == protocol.Stepping || s.Live.Stage == protocol.Running)
	switch {
	case moves && s.CallCursor == 0:
		return found, false
	case !mayHaveOne:
		return found, true
	}
	of := collectiveOf{j.job, s.Rank, call.Operation}
	return Ask(s, of, of.read)
}

// outdated is what was shown last, in a way that nobody takes for the call under the cursor.
func (c *Collective) outdated() View {
	view := View{Note: "…"}
	for _, line := range c.shown.Lines {
		view.Lines = append(view.Lines, line.Restyle(draw.Faint))
	}
	return view
}

func (c *Collective) table(s *Scene, j *Journal, collective *stepping.Collective, width int) []draw.Line {
	if c.rowsOf != collective || c.rowsFor != s.Live {
		c.rows, c.rowsOf, c.rowsFor = memberRows(s, j, collective), collective, s.Live
	}
	callsDiffer := slices.ContainsFunc(c.rows, func(row memberRow) bool { return row.call != c.rows[0].call })
	heading := draw.Text(draw.Call, " "+c.rows[0].call)
	if callsDiffer {
		heading = draw.Text(draw.Warning, " MPI pairs calls that differ")
	}
	if collective.Round > 0 {
		heading = heading.Addf(draw.Faint, ", collective %d on %s", collective.Round, j.CommName(collective.Comm))
	}
	lines := append(heading.Wrap(width, 1), memberTable(c.rows, callsDiffer, width)...)
	if !collective.Absent.Empty() {
		lines = append(lines, draw.Text(draw.Warning, " The journal has no such call of "+collective.Absent.Phrase()+" near here.").Wrap(width, 1)...)
	}
	if !s.Replaying() {
		lines = append(lines, draw.Text(draw.Faint, " The data shows when a replay stops here; enter runs to here.").Wrap(width, 1)...)
	}
	return lines
}

// member is all that the pane says of a rank.
type member struct {
	call          string
	input, result bufferText
}

type memberRow struct {
	member
	ranks rankset.Set
}

// bufferText has either values or a remark.
type bufferText struct {
	values, remark string
	hasNaN         bool
}

// memberRows puts those first that have put in a NaN. There is at least one.
func memberRows(s *Scene, j *Journal, collective *stepping.Collective) (rows []memberRow) {
	ranks := map[member][]int{}
	calls := map[session.Shape]string{}
	for _, part := range collective.Parts {
		if calls[part.Posted] == "" {
			calls[part.Posted] = describePart(j, part.Posted)
		}
		own := member{call: calls[part.Posted]}
		if s.Replaying() && part.Rank < len(s.Ranks) && part.Posted.Call.Definition().Pattern != mpi.NoPattern {
			own.input = bufferOf(&s.Ranks[part.Rank], part, false)
			own.result = bufferOf(&s.Ranks[part.Rank], part, true)
		}
		ranks[own] = append(ranks[own], part.Rank)
	}
	for own, numbers := range ranks {
		rows = append(rows, memberRow{own, rankset.Of(numbers...)})
	}
	order := map[bool]int{true: 0, false: 1}
	slices.SortFunc(rows, func(a, b memberRow) int {
		return cmp.Or(order[a.input.hasNaN]-order[b.input.hasNaN], a.ranks.First()-b.ranks.First())
	})
	return rows
}

// describePart leaves out the size, which may differ from rank to rank.
func describePart(j *Journal, posted session.Shape) string {
	text := posted.Name().String()
	if operator := posted.Arguments.Unpack().Operator; operator != "" {
		text += " (" + operator + ")"
	}
	if posted.Peer >= 0 {
		text += fmt.Sprint(" with root ", posted.Peer)
	}
	return text + j.Sites[posted.Site].At()
}

func bufferOf(rank *protocol.Rank, part stepping.Part, isResult bool) bufferText {
	isIt := func(b protocol.CollectiveBuffer) bool { return b.Operation == part.Operation && b.IsResult == isResult }
	at := slices.IndexFunc(rank.Buffers, isIt)
	isNonblocking := part.Posted.Call.Is(mpi.Nonblocking)
	hasInput := slices.ContainsFunc(rank.Buffers, func(b protocol.CollectiveBuffer) bool { return b.Operation == part.Operation })
	switch {
	case at >= 0:
		return describeBuffer(&rank.Buffers[at])
	case rank.Threaded:
		return bufferText{remark: "not known, with threads"}
	case rank.At.Number < part.Stop.Number:
		return bufferText{remark: "not there yet"}
	case isResult && (rank.At == protocol.CallStop{Number: part.Stop.Number, Before: true} || isNonblocking && hasInput):
		return bufferText{remark: "not complete"}
	}
	return bufferText{remark: "not kept"}
}

func describeBuffer(buffer *protocol.CollectiveBuffer) bufferText {
	switch {
	case buffer.Bytes == 0:
		return bufferText{remark: "-"}
	case len(buffer.Data) == 0:
		return bufferText{remark: "cannot be read"}
	}
	_, values := payload.Describe(buffer.Element, buffer.ElementSize, buffer.Data)
	if int64(len(buffer.Data)) < buffer.Bytes && !strings.HasSuffix(values, "…") {
		values += " …"
	}
	// The column may be too narrow for any but the first few.
	const surelyVisible = 2
	if buffer.FirstNaN > surelyVisible {
		values = fmt.Sprintf("NaN at index %d; %s", buffer.FirstNaN-1, values)
	}
	return bufferText{values: values, hasNaN: buffer.FirstNaN > 0 || buffer.ElementSize > 1 && strings.Contains(values, "NaN")}
}

func (t bufferText) line() (line draw.Line) {
	if !t.hasNaN {
		return draw.Text(draw.Literal, t.values).Add(draw.Faint, t.remark)
	}
	for i, between := range strings.Split(t.values, "NaN") {
		if i > 0 {
			line = line.Add(draw.Bad, "NaN")
		}
		line = line.Add(draw.Literal, between)
	}
	return line
}

// memberTable gives each column what it needs, as far as the other leaves room. Where calls differ, each has a line above its ranks.
func memberTable(rows []memberRow, callsDiffer bool, width int) (lines []draw.Line) {
	const mostRows, mostRuns, gap = 200, 4, 2
	omitted := max(0, len(rows)-mostRows)
	rows = slices.Clone(rows[:len(rows)-omitted])
	if callsDiffer {
		slices.SortStableFunc(rows, func(a, b memberRow) int { return cmp.Compare(a.call, b.call) })
	}
	ranksWidth, inputWidth, resultWidth := len("ranks"), len("input"), 0
	for _, row := range rows {
		ranksWidth = max(ranksWidth, len(row.ranks.Brief(mostRuns)))
		inputWidth = max(inputWidth, row.input.line().Width())
		resultWidth = max(resultWidth, row.result.line().Width())
	}
	room := max(2, width-1-ranksWidth-2*gap)
	inputWidth = min(inputWidth, max(room/2, room-resultWidth))
	cells := func(ranks, input, result draw.Line) draw.Line {
		return draw.Join(draw.Text(draw.Plain, " "), ranks.Fit(ranksWidth+gap), input.Clip(inputWidth).Fit(inputWidth+gap), result.Clip(room-inputWidth))
	}
	if resultWidth > 0 {
		lines = append(lines, cells(draw.Text(draw.Faint, "ranks"), draw.Text(draw.Faint, "input"), draw.Text(draw.Faint, "result")))
	}
	for i, row := range rows {
		if callsDiffer && (i == 0 || row.call != rows[i-1].call) {
			lines = append(lines, draw.Text(draw.Call, " "+row.call).Clip(width))
		}
		ranks := draw.Text(draw.Ranks, row.ranks.Brief(mostRuns))
		if resultWidth == 0 {
			lines = append(lines, draw.Text(draw.Ranks, " "+row.ranks.Phrase()))
			continue
		}
		lines = append(lines, cells(ranks, row.input.line(), row.result.line()))
	}
	if omitted > 0 {
		lines = append(lines, draw.Textf(draw.Faint, " and %d more rows", omitted))
	}
	return lines
}
