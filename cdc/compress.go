package cdc

import (
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Effort trades time for size. Decoding does not depend on it.
type Effort uint8

const (
	Fast Effort = iota // while recording
	Best               // when saving
)

// The first byte of compressed data says what follows.
const (
	stored byte = iota
	framed      // a Zstandard frame without its magic number
)

const (
	frameMagic = "\x28\xb5\x2f\xfd"
	// Below this size a frame's headers cost more than it can save.
	smallestWorthFraming = 16
	windowSize           = 1 << 20
)

// Pools create a coder on first use, and let an idle process give it back.
var (
	fastEncoders = encoderPool(zstd.SpeedFastest)
	bestEncoders = encoderPool(zstd.SpeedBetterCompression)
	decoders     = sync.Pool{New: func() any {
		return must(zstd.NewReader(nil,
			zstd.WithDecoderConcurrency(1),
			zstd.WithDecodeAllCapLimit(true)))
	}}
)

func encoderPool(level zstd.EncoderLevel) *sync.Pool {
	return &sync.Pool{New: func() any {
		return must(zstd.NewWriter(nil,
			zstd.WithEncoderLevel(level),
			zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(windowSize),
			zstd.WithLowerEncoderMem(true),
			zstd.WithAllLitEntropyCompression(true),
			zstd.WithSingleSegment(true), // so that every frame states its size
			zstd.WithEncoderCRC(false)))
	}}
}

// must is for constructors that fail only on invalid constant options.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Compress appends src in at most len(src)+1 bytes. The result has no checksum
// and does not delimit itself. src must not overlap dst.
func Compress(dst, src []byte, e Effort) []byte {
	start := len(dst)
	if len(src) >= smallestWorthFraming {
		pool := fastEncoders
		if e == Best {
			pool = bestEncoders
		}
		encoder := pool.Get().(*zstd.Encoder)
		dst = encoder.EncodeAll(src, dst)
		pool.Put(encoder)
		if frame := dst[start+len(frameMagic):]; len(frame) < len(src) {
			return append(append(dst[:start], framed), frame...)
		}
	}
	return append(append(dst[:start], stored), src...)
}

// Decompress appends what [Compress] was given. It refuses more than limit
// bytes before it allocates them.
func Decompress(dst, src []byte, limit int) ([]byte, error) {
	switch {
	case len(src) == 0 || src[0] > framed:
		return dst, corrupt("unknown compression")
	case src[0] == framed:
		return decodeFrame(dst, slices.Concat([]byte(frameMagic), src[1:]), limit)
	case len(src)-1 > limit:
		return dst, errOverLimit
	default:
		return append(dst, src[1:]...), nil
	}
}

var errOverLimit = corrupt("compressed data is larger than it may be")

func decodeFrame(dst, frame []byte, limit int) ([]byte, error) {
	var header zstd.Header
	if err := header.Decode(frame); err != nil || !header.SingleSegment {
		return dst, corrupt("bad Zstandard header")
	}
	if limit < 0 || header.FrameContentSize > uint64(limit) {
		return dst, errOverLimit
	}
	size := int(header.FrameContentSize)
	// With this much room to overshoot, the decoder copies in whole words.
	const slack = 16
	dst = slices.Grow(dst, size+slack)

	decoder := decoders.Get().(*zstd.Decoder)
	content, err := decoder.DecodeAll(frame, dst[len(dst):len(dst):len(dst)+size+slack])
	decoders.Put(decoder)
	if err != nil {
		return dst, corrupt(err.Error())
	}
	if len(content) != size {
		return dst, corrupt("data follows a Zstandard frame")
	}
	return append(dst, content...), nil
}
