package stats

import (
	"errors"

	"unhang/cdc"
	"unhang/internal/history"
	"unhang/internal/memory"
	"unhang/internal/order"
	"unhang/internal/store"
)

// stageMeter sums the sizes of the ranks' rows. It measures a long order in pieces, as a file would hold it in chunks.
type stageMeter struct {
	ranks []*rankRows
	sum   cdc.Sizes

	held             int // rows
	mostOfRank, most int // rows that it holds, beyond those of one window
}

func newStageMeter(reader *order.Reader, ranks int) *stageMeter {
	m := &stageMeter{mostOfRank: 1 << 18, most: 1 << 21}
	for rank := range ranks {
		m.ranks = append(m.ranks, newRankRows(reader, rank))
	}
	return m
}

func (s *Stats) measureStages(job *store.Job, reader *order.Reader, tail totals, capped bool) error {
	m := newStageMeter(reader, job.Ranks)
	doubtful, err := m.measure(job, capped)
	if _, isShortage := errors.AsType[*memory.Shortage](err); isShortage {
		s.miss("The stages are not measured: %v.", err)
		return nil
	}
	if err != nil {
		return err
	}
	if doubtful {
		s.miss("The stages are estimates: too many operations were in flight to find every message's clock.")
	}
	size := func(bytes int) Size { return tail.size(int64(bytes)) }
	s.Stages = &Stages{
		Raw: size(m.sum.Raw), Gzip: size(m.sum.Gzip), Redundancy: size(m.sum.Redundancy),
		Permutation: size(m.sum.Permutation), Prediction: size(m.sum.Prediction), Zstd: size(m.sum.Zstd),
		Receives: uint64(m.sum.Receives), OutOfOrder: uint64(m.sum.Moved), OutOfOrderShare: ratio(float64(m.sum.Moved), uint64(m.sum.Receives)),
	}
	return nil
}

func (m *stageMeter) measure(job *store.Job, capped bool) (doubtful bool, err error) {
	if capped {
		if err := skipDroppedPolls(job, m.ranks); err != nil {
			return false, err
		}
	}
	for w, err := range job.Windows(history.Limits{}) {
		if err == nil {
			err = m.addWindow(w)
		}
		if err != nil {
			return false, err
		}
		doubtful = w.Doubtful
	}
	for _, r := range m.ranks {
		if err := r.finish(); err != nil {
			return false, err
		}
		m.add(r.rows)
	}
	return doubtful, nil
}

func (m *stageMeter) addWindow(w *history.Window) error {
	for _, r := range m.ranks {
		m.held -= len(r.rows)
		if err := r.addWindow(w); err != nil {
			return err
		}
		m.held += len(r.rows)
	}
	isCrowded := m.held > m.most
	for _, r := range m.ranks {
		if len(r.rows) > m.mostOfRank || isCrowded && len(r.rows) > 1 {
			rows := r.take()
			m.held -= len(rows)
			m.add(rows)
		}
	}
	return nil
}

func (m *stageMeter) add(rows []cdc.Row) {
	sizes := cdc.Measure(rows)
	m.sum.Raw += sizes.Raw
	m.sum.Gzip += sizes.Gzip
	m.sum.Redundancy += sizes.Redundancy
	m.sum.Permutation += sizes.Permutation
	m.sum.Prediction += sizes.Prediction
	m.sum.Zstd += sizes.Zstd
	m.sum.Receives += sizes.Receives
	m.sum.Moved += sizes.Moved
}
