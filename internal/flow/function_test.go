package flow

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"
)

const base = 0x1000

// image has its bytes at base. Calls of address 0x2000 do not return.
type image []byte

func (m image) Bytes(address, size uint64) []byte {
	if address < base || size > uint64(len(m)) || address-base > uint64(len(m))-size {
		return nil
	}
	return m[address-base:][:size]
}

func (image) Returns(call Call) bool { return call.Target != 0x2000 }

func fromHex(t testing.TB, text string) image {
	code, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func TestLengths(t *testing.T) {
	for name, text := range map[string]string{
		"endbr64": "f30f1efa", "vzeroupper": "c5f877", "shlx": "c4e279f7c7", "rorx": "c4e37bf0c703", "vcmpltsd": "c5fbc2c101",
		"vmovsd from a constant": "c5fb100578563412", "vaddpd with an index": "62f1fd485844c701", "vbroadcastsd without a base": "c4e27d1904c500100000",
	} {
		code := fromHex(t, text)
		if in, ok := decode(append(code, 0xc3, 0xc3), base); !ok || in.Len != len(code) {
			t.Errorf("%s has %d bytes, not %d", name, len(code), in.Len)
		}
	}
}

func TestReals(t *testing.T) {
	vector := func(number int) Operand { return Operand{Vector: number, Base: NoRegister, Index: NoRegister} }
	for text, want := range map[string]Reals{
		"660f2fe1":         {8, [2]Operand{vector(4), vector(1)}},
		"c5792fc9":         {8, [2]Operand{vector(9), vector(1)}},
		"c4c1782ec1":       {4, [2]Operand{vector(0), vector(9)}},
		"c5f92f05f0ffffff": {8, [2]Operand{vector(0), {Vector: NoRegister, Base: NoRegister, Index: NoRegister, Offset: base - 8}}},
		"c4a1792f44c3f8":   {8, [2]Operand{vector(0), {Vector: NoRegister, Base: 3, Index: 8, Scale: 8, Offset: 1<<64 - 8}}},
	} {
		if in, _ := decode(fromHex(t, text), base); in.reals() != want {
			t.Errorf("%s, which is %v, has %+v", text, in.Inst, in.reals())
		}
	}
}

const sample = `
	83ff01 0f87f70f0000                  0f1f00
	488d1519000000 486304ba 4801d0 ffe0
	e8df0f0000
	85f6 0f85d71f0000 c3 9090
	f0ffffff f5ffffff`

func TestBuild(t *testing.T) {
	// A conditional jump to a function that does not return, a switch, such a call, and a conditional tail call.
	f, err := Build(fromHex(t, sample), [][2]uint64{{base, base + 0x2a}})
	if err != nil {
		t.Fatal(err)
	}
	var endings []Ending
	for _, block := range f.Blocks {
		endings = append(endings, block.Ending)
	}
	if want := []Ending{Branch, Switch, DeadEnd, Branch, Return, DeadEnd, Return}; !slices.Equal(endings, want) {
		t.Errorf("the endings are %v, not %v", endings, want)
	}
	if want := [][]int{{5, 1}, {2, 3}, nil, {6, 4}, nil, nil, nil}; !slices.EqualFunc(f.Next, want, slices.Equal) {
		t.Errorf("the edges are %v, not %v", f.Next, want)
	}
	const carry, zero = 1, 1 << 6
	if above := f.Blocks[0].Condition; !above.Holds(0) || above.Holds(carry) || above.Holds(zero) {
		t.Errorf("ja has condition %d", above)
	}
}

func FuzzBuild(f *testing.F) {
	f.Add([]byte(fromHex(f, sample)), uint8(0x2a))
	f.Fuzz(func(t *testing.T, code []byte, size uint8) {
		function, err := Build(image(code), [][2]uint64{{base, base + uint64(size)}})
		if err != nil {
			return
		}
		for _, node := range function.Controllers(function.Approach(function.Returns()).Forks()) {
			if ending := function.Blocks[node].Ending; len(function.Next[node]) > 1 && ending != Branch && ending != Switch {
				t.Errorf("block %d branches, with ending %d", node, ending)
			}
		}
	})
}
