package races

import (
	"encoding/binary"
	"fmt"
	"iter"
	"os"

	"unhang/cdc"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/session"
)

// spill keeps races that are found in the order of time and listed in another. What exceeds its room goes to a temporary file.
type spill struct {
	room, held int // bytes
	piles      []*pile
	file       *os.File
	size       int64
}

// pile is races that follow each other in the list: first those in the file, then those in memory.
type pile struct {
	stored []extent
	held   []byte
}

type extent struct {
	offset         int64
	size, unpacked int
}

func (s *spill) add(piles map[standing]*pile, race Race) error {
	p := piles[race.standing()]
	if p == nil {
		p = &pile{}
		piles[race.standing()] = p
		s.piles = append(s.piles, p)
	}
	s.held -= len(p.held)
	p.held = appendRace(p.held, &race)
	if s.held += len(p.held); s.held <= s.room {
		return nil
	}
	if err := s.store(); err != nil {
		return fmt.Errorf("keeping the list of all races in a temporary file: %w; TMPDIR chooses its directory", err)
	}
	return nil
}

func (s *spill) store() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "unhang-races"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	for _, p := range s.piles {
		if len(p.held) == 0 {
			continue
		}
		packed := cdc.Compress(nil, p.held, cdc.Fast)
		if _, err := s.file.Write(packed); err != nil {
			return err
		}
		p.stored = append(p.stored, extent{s.size, len(packed), len(p.held)})
		p.held = nil
		s.size += int64(len(packed))
	}
	s.held = 0
	return nil
}

func (s *spill) read(p *pile) iter.Seq2[Race, error] {
	return func(yield func(Race, error) bool) {
		yieldAll := func(data raceDecoder) bool {
			for len(data) > 0 {
				if !yield(data.race()) {
					return false
				}
			}
			return true
		}
		for _, at := range p.stored {
			data, err := s.load(at)
			if err != nil {
				yield(Race{}, fmt.Errorf("reading the races back from a temporary file: %w", err))
				return
			}
			if !yieldAll(data) {
				return
			}
		}
		yieldAll(p.held)
	}
}

func (s *spill) load(at extent) ([]byte, error) {
	packed := make([]byte, at.size)
	if _, err := s.file.ReadAt(packed, at.offset); err != nil {
		return nil, err
	}
	return cdc.Decompress(nil, packed, at.unpacked)
}

// appendRace writes the numbers that keep growing as differences from the first, which makes the rest repeat.
func appendRace(data []byte, r *Race) []byte {
	put := func(numbers ...int64) {
		for _, number := range numbers {
			data = binary.AppendVarint(data, number)
		}
	}
	var choseN int64
	if r.choseN {
		choseN = 1
	}
	put(int64(r.Operation), int64(r.N), int64(r.Rank), int64(r.Miss), choseN, int64(r.Differs))
	for _, send := range [...]Send{r.Took, r.Rival} {
		put(int64(send.Rank), int64(send.Operation-r.Operation), int64(send.Call), int64(send.Site), int64(send.Tag), send.Bytes)
	}
	senders := r.Senders.String()
	put(int64(len(senders)))
	return append(data, senders...)
}

// raceDecoder is what appendRace has written in this process.
type raceDecoder []byte

func (d *raceDecoder) next() int64 {
	number, length := binary.Varint(*d)
	*d = (*d)[length:]
	return number
}

func (d *raceDecoder) race() (r Race, err error) {
	r.Operation = uint64(d.next())
	r.N = uint64(d.next())
	r.Rank = int32(d.next())
	r.Miss = int32(d.next())
	r.choseN = d.next() == 1
	r.Differs = Difference(d.next())
	for _, send := range [...]*Send{&r.Took, &r.Rival} {
		*send = Send{int32(d.next()), uint64(d.next()) + r.Operation, mpi.Call(d.next()), session.SiteID(d.next()), int32(d.next()), d.next()}
	}
	length := d.next()
	r.Senders, err = rankset.Parse(string((*d)[:length]))
	*d = (*d)[length:]
	return r, err
}
