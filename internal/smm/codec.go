package smm

import (
	"encoding/binary"
	"fmt"
	"math"

	"unhang/internal/chunk"
	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// Annex is the name under which a session keeps its models.
const Annex = "models"

// An edge's phases are stored if it took at least this part of the rank's life.
const notableShare = 1.0 / 500

func bit(flag bool) uint64 {
	if flag {
		return 1
	}
	return 0
}

// Append adds the model's stored form to dst. All but the sites' identities are varints.
func (m *Model) Append(dst []byte) []byte {
	put := func(values ...uint64) {
		for _, value := range values {
			dst = binary.AppendUvarint(dst, value)
		}
	}
	put(bit(m.SawPolls)|bit(m.Partial)<<1, uint64(m.Partners), uint64(m.Began), uint64(m.Ended), uint64(m.PhaseShift))
	put(uint64(m.Schedule.Ran), uint64(m.Schedule.Queued), uint64(m.Schedule.Dormant), uint64(len(m.Sites)))
	for _, site := range m.Sites {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(site.ID))
		put(uint64(site.Call)<<1 | bit(site.Root))
	}
	put(uint64(m.Last.Site)<<1|bit(m.Last.InCall), uint64(m.Last.Since), uint64(len(m.Edges)))
	for i := range m.Edges {
		e := &m.Edges[i]
		put(uint64(e.From)<<1|bit(e.InCall), uint64(e.To), e.Count, uint64(e.Longest), uint64(e.LongestAt))
		if e.Count > 1 {
			put(uint64(e.Total), uint64(math.Round(e.Deviation())))
		}
	}
	for i := range m.Edges {
		e := &m.Edges[i]
		if put(bit(e.Detail != nil)); e.Detail == nil {
			continue
		}
		put(uint64(e.Detail.Histogram.First), uint64(len(e.Detail.Histogram.Counts)))
		put(e.Detail.Histogram.Counts...)
		phases := e.Detail.Phases
		if float64(e.Total) < notableShare*float64(m.Ended-m.Began) {
			phases = nil
		}
		put(uint64(len(phases)))
		for _, phase := range phases {
			put(uint64(phase.Number-m.Began>>m.PhaseShift), phase.Count, uint64(phase.Total), uint64(phase.Shortest))
		}
	}
	return dst
}

var errModel = fmt.Errorf("%w: a rank's model does not decode", chunk.ErrDamaged)

// reader returns zeros after its first failure.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) upTo(limit int64) int64 {
	value, n := binary.Uvarint(r.rest)
	if r.failed = r.failed || n <= 0 || limit < 0 || value > uint64(limit); r.failed {
		return 0
	}
	r.rest = r.rest[n:]
	return int64(value)
}

// number is small enough for sums of many not to overflow.
func (r *reader) number() int64 { return r.upTo(1 << 48) }

// length reads the length of a list, whose entries each take a byte or more.
func (r *reader) length(limit int) int { return int(r.upTo(int64(min(limit, len(r.rest))))) }

func (r *reader) flagged(values int) (uint16, bool) {
	value := r.upTo(2*int64(values) - 1)
	return uint16(value >> 1), value&1 != 0
}

// Decode is the inverse of Append, but leaves out the edges' details, which are most of a model. It keeps src.
func Decode(src []byte) (*Model, error) { return decode(src, false) }

// Detailed returns the model with its details, and the same sites and edges in the same order.
func (m *Model) Detailed() *Model {
	if m.stored == nil {
		return m
	}
	whole, err := decode(m.stored, true)
	if err != nil {
		return m // it can be judged without them
	}
	for _, rename := range m.renames {
		whole.Rename(rename)
	}
	return whole
}

func decode(src []byte, details bool) (*Model, error) {
	r := &reader{rest: src}
	flags := r.number()
	m := &Model{SawPolls: flags&1 != 0, Partial: flags&2 != 0, Partners: int(r.number()), Began: r.number(), Ended: r.number(), PhaseShift: uint8(r.upTo(48))}
	m.Schedule = Schedule{r.number(), r.number(), r.number()}
	m.Sites = make([]Site, r.length(math.MaxUint16))
	for i := range m.Sites {
		if len(r.rest) < 8 {
			return nil, errModel
		}
		id := binary.LittleEndian.Uint64(r.rest)
		r.rest = r.rest[8:]
		call, root := r.flagged(1 << 16)
		m.Sites[i] = Site{Place{journal.SiteID(id), mpi.Call(call)}, root}
	}
	m.Last.Site, m.Last.InCall = r.flagged(len(m.Sites))
	m.Last.Since, m.Edges = r.upTo(m.Ended), make([]Edge, r.length(mostEdges))
	for i := range m.Edges {
		r.edge(m, &m.Edges[i])
	}
	for i := 0; details && i < len(m.Edges); i++ {
		if r.upTo(1) == 1 {
			m.Edges[i].Detail = r.detail(m)
		}
	}
	if !details {
		m.stored = src
	}
	if r.failed || details && len(r.rest) > 0 || m.Began > m.Ended {
		return nil, errModel
	}
	return m, nil
}

func (r *reader) edge(m *Model, e *Edge) {
	e.From, e.InCall = r.flagged(len(m.Sites))
	e.To = uint16(r.upTo(int64(len(m.Sites)) - 1))
	e.Count, e.Longest, e.LongestAt = uint64(r.number()), r.number(), r.number()
	deviation := 0.0
	if e.Total = e.Longest; e.Count > 1 {
		e.Total, deviation = r.number(), float64(r.number())
	}
	e.Squares = float64(e.Count) * (deviation*deviation + e.Mean()*e.Mean())
	r.failed = r.failed || e.Count == 0
}

func (r *reader) detail(m *Model) *Detail {
	h := Histogram{First: int(r.upTo(bins - 1))}
	h.Counts = make([]uint64, r.length(bins-h.First))
	for i := range h.Counts {
		h.Counts[i] = uint64(r.number())
	}
	d := &Detail{h, make([]Phase, r.length(Phases))}
	for i := range d.Phases {
		d.Phases[i] = Phase{m.Began>>m.PhaseShift + r.upTo(Phases-1), uint64(r.number()), r.number(), r.number()}
	}
	return d
}
