package cdc

import (
	"encoding/binary"
	"math"
)

// EncodeSenders codes the senders of each wanted rank as a block of moves against Lamport order.
// A block is nil if the rank is not wanted, or takes a message that the timelines never send.
// Any choice of these blocks can be decoded.
func EncodeSenders(timelines []Timeline, wanted func(rank int) bool) (blocks [][]byte) {
	s := newSimulation(timelines)
	places := make([][]int32, len(timelines))
	for rank := range s.players {
		p := &s.players[rank]
		bySenders := s.placeBySenders(p, timelines[rank].Senders)
		if p.place = bySenders; wanted(rank) {
			p.place = func(sender int32) int32 {
				place := bySenders(sender)
				places[rank] = append(places[rank], place)
				return place
			}
		}
	}
	s.run()
	blocks = make([][]byte, len(timelines))
	p := packer{effort: Best}
	for rank := range blocks {
		if wanted(rank) {
			blocks[rank] = p.places(places[rank], len(s.players[rank].arrived))
		}
	}
	return blocks
}

// places returns nil unless each of the receives has a message.
func (p *packer) places(places []int32, receives int) []byte {
	order, placed := make([]int32, receives), 0
	var skipped []int64
	// Messages after the last that was received need no mention.
	for i := 0; i < len(places) && placed < receives; i++ {
		if places[i] == unreceived {
			skipped = append(skipped, int64(i))
			continue
		}
		order[places[i]] = int32(placed)
		placed++
	}
	if placed < receives {
		return nil
	}
	indices, delays := moveColumns(nil, nil, Moves(order))
	block := binary.AppendUvarint(nil, uint64(len(skipped)))
	block = p.positions(block, skipped, receives+len(skipped))
	return p.column(p.positions(block, indices, receives), delays, None)
}

// DecodeSenders returns the senders of each rank that has a block, and nil for the others.
// It rebuilds Lamport order from the sends, and reads Senders only of ranks without a block.
func DecodeSenders(timelines []Timeline, blocks [][]byte) ([][]int32, error) {
	if len(blocks) != len(timelines) {
		return nil, errUnevenTable
	}
	s := newSimulation(timelines)
	sentTo := make([]int, len(timelines))
	for _, timeline := range timelines {
		for _, step := range timeline.Steps {
			if s.has(step) {
				sentTo[step]++
			}
		}
	}
	senders := make([][]int32, len(timelines))
	for rank, block := range blocks {
		p := &s.players[rank]
		if block == nil {
			p.place = s.placeBySenders(p, timelines[rank].Senders)
			continue
		}
		places, err := decodePlaces(block, len(p.arrived), sentTo[rank])
		if err != nil {
			return nil, err
		}
		senders[rank] = make([]int32, len(p.arrived))
		p.place = placeInTurn(places, senders[rank])
	}
	s.run()
	for rank, block := range blocks {
		if block != nil && len(s.players[rank].steps) > 0 {
			return nil, corrupt("the moves do not fit the sends")
		}
	}
	return senders, nil
}

// placeInTurn hands out the places one by one, and notes who sent to each.
func placeInTurn(places, senders []int32) placer {
	return func(sender int32) int32 {
		if len(places) == 0 {
			return unreceived
		}
		place := places[0]
		if places = places[1:]; place != unreceived {
			senders[place] = sender
		}
		return place
	}
}

func decodePlaces(block []byte, receives, sent int) ([]int32, error) {
	u := unpacker{src: block}
	messages := receives + u.number(sent)
	skipped := u.positions(nil, messages)
	indices := u.positions(nil, receives)
	delays := u.exactly(nil, len(indices))
	if err := u.finish(); err != nil {
		return nil, err
	}
	if receives+len(skipped) != messages || !within(delays, math.MinInt32, math.MaxInt32) {
		return nil, errBadMove
	}
	moves := make([]Move, len(indices))
	for i := range moves {
		moves[i] = Move{int32(indices[i]), int32(delays[i])}
	}
	order, err := ApplyMoves(nil, receives, moves)
	if err != nil {
		return nil, err
	}
	places, taken := make([]int32, messages), appendComplement(nil, skipped, messages)
	for _, message := range skipped {
		places[message] = unreceived
	}
	for place, element := range order {
		places[taken[element]] = int32(place)
	}
	return places, nil
}
