package iocheck

import (
	"unhang/internal/access"
	"unhang/internal/store"
	"unhang/session"
)

// weightOf estimates the memory that checking a piece takes. A hundred stored bytes can hold 65,536 records.
func weightOf(piece *access.Piece) int64 {
	const ofEntry, ofWord = 400, 8
	weight := ofEntry * (len(piece.Records) + len(piece.Files) + len(piece.Origins) + len(piece.Views))
	for _, file := range piece.Files {
		weight += len(file.Path) + len(file.Kernel)
	}
	for _, origin := range piece.Origins {
		weight += len(origin.Function)
	}
	for _, view := range piece.Views {
		weight += ofWord * len(view.Type)
	}
	return int64(weight)
}

// readLogs returns, for each rank, all its pieces as one. It fails where checking them takes more memory than check allows.
func readLogs(job *session.Job, check func(doing string, need int64) error) ([]access.Piece, error) {
	var piece access.Piece
	var weight int64
	records := make([]int, job.Ranks)
	err := store.JobOf(job).Annex(access.Annex, func(rank int, stored []byte) error {
		err := piece.Decode(stored)
		weight += weightOf(&piece)
		records[rank] += len(piece.Records)
		return err
	})
	if err == nil {
		err = check("checking the file accesses", weight)
	}
	if err != nil {
		return nil, err
	}
	logs := make([]access.Piece, job.Ranks)
	for rank := range logs {
		logs[rank].Records = make([]access.Record, 0, records[rank])
	}
	return logs, store.JobOf(job).Annex(access.Annex, func(rank int, stored []byte) error {
		if err := piece.Decode(stored); err != nil {
			return err
		}
		log := &logs[rank]
		log.Files, log.Origins, log.Views = append(log.Files, piece.Files...), append(log.Origins, piece.Origins...), append(log.Views, piece.Views...)
		log.Records, log.Cut = append(log.Records, piece.Records...), log.Cut || piece.Cut
		for i := range piece.Records {
			if !isSound(&piece.Records[i], log) {
				return access.ErrDamaged
			}
		}
		return nil
	})
}

func isSound(r *access.Record, log *access.Piece) bool {
	return r.Kind <= access.Unseen && r.File > 0 && int(r.File) <= len(log.Files) && uint(r.Origin) <= uint(len(log.Origins)) && uint(r.View) <= uint(len(log.Views)) &&
		r.Begin.Operations >= 0 && r.End.Operations >= r.Begin.Operations && r.Begin.Step >= 0 && r.End.Step >= r.Begin.Step && r.End.Step < 1<<stepBits
}
