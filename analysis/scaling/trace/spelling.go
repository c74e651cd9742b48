package trace

import (
	"cmp"
	"slices"
)

// spelling is one way to write a field for all ranks. The shortest is kept.
type spelling struct {
	base     Base
	forwards bool // offsets Around are never negative, which suits a shift by 1, 2, 3 and so on
	variants []*spelled
	byCode   map[string]*spelled
	latest   *spelled
	size     int
}

type spelled struct {
	series Series
	ranks  spans
}

// spell adds a rank's series to each of a field's spellings, and drops those that have fallen far behind.
func spell(spellings []*spelling, field Field, rank int, step *Step, family *Family) []*spelling {
	if spellings == nil {
		spellings = []*spelling{{}}
		if Around.suits(field) {
			spellings = append(spellings, &spelling{base: Around}, &spelling{base: Around, forwards: true})
		} else if Own.suits(field) {
			spellings = append(spellings, &spelling{base: Own})
		}
	}
	for _, s := range spellings {
		series := step.Values[field]
		if field.IsRank() {
			series = series.Map(step.Runs, func(peer int64) int64 { return s.place(peer, rank, family) })
		} else if s.base == Own {
			series = series.plus(-int64(rank))
		}
		s.add(rank, series)
	}
	hopeless := 4*shortest(spellings).size + 256
	return slices.DeleteFunc(spellings, func(s *spelling) bool { return s.size > hopeless })
}

func (s *spelling) place(peer int64, rank int, family *Family) int64 {
	if peer < 0 {
		return NoRank + peer
	}
	_, place := family.GroupOf(int(peer))
	if s.base == Zero {
		return int64(place)
	}
	_, own := family.GroupOf(rank)
	size := max(1, len(family.PeersOf(rank)))
	offset := Modulo(place-own, size)
	if !s.forwards && 2*offset > size {
		offset -= size
	}
	return int64(offset)
}

func (s *spelling) add(rank int, series Series) {
	if s.latest == nil || !s.latest.series.Equal(series) {
		code := &coder{}
		code.series(&series)
		if s.latest = s.byCode[string(code.data)]; s.latest == nil {
			if s.byCode == nil {
				s.byCode = map[string]*spelled{}
			}
			s.latest = &spelled{series: series}
			s.byCode[string(code.data)], s.variants, s.size = s.latest, append(s.variants, s.latest), s.size+4+series.size()
		}
	}
	s.latest.ranks.add(rank)
}

func shortest(spellings []*spelling) *spelling {
	return slices.MinFunc(spellings, func(a, b *spelling) int { return cmp.Compare(a.size, b.size) })
}

func (s *spelling) value() Value {
	value := Value{Base: s.base}
	commonest := slices.MaxFunc(s.variants, func(a, b *spelled) int { return cmp.Compare(a.ranks.count, b.ranks.count) })
	for _, variant := range s.variants {
		if variant != commonest {
			value.Variants = append(value.Variants, Variant{variant.ranks.list(), variant.series})
		}
	}
	value.Variants = append(value.Variants, Variant{Series: commonest.series})
	return value
}
