package cdc

import (
	"math/rand/v2"
	"testing"
)

const benchBlock = 1 << 16

func BenchmarkPolls(b *testing.B) {
	benchmarkBlock(b, "loop", pollingLoop(benchBlock, 4), AppendPolls, DecodePolls)
	benchmarkBlock(b, "shuffled", shuffledPolls(benchBlock, 26), AppendPolls, DecodePolls)
}

func BenchmarkMatches(b *testing.B) {
	benchmarkBlock(b, "neighbours", neighbours(benchBlock), AppendMatches, DecodeMatches)
	benchmarkBlock(b, "as-posted", generate(benchBlock, func(int) Match { return asPosted }), AppendMatches, DecodeMatches)
}

func benchmarkBlock[T any](b *testing.B, name string, entries []T, encode encoder[T], decode decoder[T]) {
	var block []byte
	for _, effort := range []string{"best", "fast"} {
		b.Run(name+"/encode-"+effort, func(b *testing.B) {
			for b.Loop() {
				block = encode(block[:0], entries, efforts[effort])
			}
			reportRate(b, len(entries))
			b.ReportMetric(8*float64(len(block))/float64(len(entries)), "bits/entry")
		})
	}
	b.Run(name+"/decode", func(b *testing.B) {
		block = encode(block[:0], entries, Fast)
		var decoded []T
		for b.Loop() {
			var err error
			if decoded, err = decode(decoded[:0], block); err != nil {
				b.Fatal(err)
			}
		}
		reportRate(b, len(entries))
	})
}

func BenchmarkOutOfOrder(b *testing.B) {
	const n = 10_000_000
	random := rand.New(rand.NewPCG(7, 8))
	clocks := generate(n, func(i int) uint64 { return uint64(i + random.IntN(100)) })
	senders := generate(n, func(int) int32 { return random.Int32N(16) })
	for b.Loop() {
		OutOfOrder(clocks, senders)
	}
	reportRate(b, n)
}

func reportRate(b *testing.B, entries int) {
	b.ReportMetric(float64(b.N)*float64(entries)/1e6/b.Elapsed().Seconds(), "Mentries/s")
}
