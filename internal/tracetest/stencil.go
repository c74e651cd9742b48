package tracetest

import (
	"time"

	"unhang/internal/journal"
)

// Stencil is a family of regular programs on a grid, in which ranks count along the first side.
type Stencil struct {
	Steps       int
	Periodic    bool
	Conditions  bool // at the edges, instead of MPI_PROC_NULL
	Nonblocking bool
	OneSite     bool // for all directions
	Corners     bool // are neighbours too
	Lines       bool // sums along each axis, on communicators of their own
	Cells       int  // along each axis of a domain that the ranks share; 0 for faces of one size
	Work        time.Duration
}

func neighbour(sides []int, rank int, offset []int, periodic bool) (peer int) {
	stride := 1
	for axis, side := range sides {
		at := rank/stride%side + offset[axis]
		if !periodic && (at < 0 || at >= side) {
			return journal.PeerNone
		}
		peer, stride = peer+(at+side)%side*stride, stride*side
	}
	return peer
}

func (s Stencil) directions(dimensions int) (offsets [][]int) {
	for code := range []int{1, 3, 9, 27}[dimensions] {
		offset, moves := make([]int, dimensions), 0
		for axis := range offset {
			offset[axis], code = code%3-1, code/3
			moves += offset[axis] * offset[axis]
		}
		if moves == 1 || moves > 1 && s.Corners {
			offsets = append(offsets, offset)
		}
	}
	return offsets
}

// On returns the program for a grid.
func (s Stencil) On(sides ...int) (ranks int, program func(*Rank)) {
	ranks = 1
	for _, side := range sides {
		ranks *= side
	}
	return ranks, func(r *Rank) {
		var lines []journal.CommID
		for axis, stride := 0, 1; s.Lines && axis < len(sides); axis, stride = axis+1, stride*sides[axis] {
			var members []int32
			for at := range sides[axis] {
				members = append(members, int32(r.Rank+(at-r.Rank/stride%sides[axis])*stride))
			}
			lines = append(lines, r.At(2+axis).Split(members))
		}
		for step := range s.Steps {
			r.Compute(s.Work)
			s.exchange(r, sides, step)
			for _, r.Comm = range lines {
				r.At(8).Call("Allreduce", journal.PeerNone, 0, 8)
			}
			r.Comm = journal.World
		}
	}
}

func (s Stencil) exchange(r *Rank, sides []int, step int) {
	var requests []Request
	directions := s.directions(len(sides))
	for d, offset := range directions {
		to, from, bytes := neighbour(sides, r.Rank, offset, s.Periodic), neighbour(sides, r.Rank, directions[len(directions)-1-d], s.Periodic), 8
		for axis, side := range sides {
			if s.Cells > 0 && offset[axis] == 0 {
				bytes *= s.Cells / side
			}
		}
		line, tag := 10+2*d, 100*step+d
		if s.OneSite {
			line = 10
		}
		if !s.Nonblocking {
			r.At(line).Exchange(to, from, tag, bytes)
			continue
		}
		if from >= 0 || !s.Conditions {
			requests = append(requests, r.At(line).Start("Irecv", from, tag, bytes))
		}
		if to >= 0 || !s.Conditions {
			requests = append(requests, r.At(line+1).Start("Isend", to, tag, bytes))
		}
	}
	if len(requests) > 0 {
		r.At(7).WaitAll(requests...)
	}
}
