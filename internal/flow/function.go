package flow

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

// Image is the binary that has a function.
type Image interface {
	// Bytes returns nothing for what is not in the file.
	Bytes(address, size uint64) []byte
	// Returns is false for a call that is known never to come back.
	Returns(Call) bool
}

// Function is the flow graph of x86-64 machine code. Its nodes are its blocks.
type Function struct {
	Graph
	Blocks []Block
}

// Block is a run of instructions that is entered only at its start.
type Block struct {
	Start, End uint64
	Last       uint64 // the address of the last instruction
	Ending     Ending
	Calls      []Call

	// Condition is that of a Branch, whose first successor is the one for when it holds.
	Condition Condition
	// Compare is the instruction that has set a Branch's flags, or else Last.
	Compare uint64
	// Reals are what Compare takes, if that compares such numbers.
	Reals Reals
	// Tests are the comparisons whose results a Branch combines, if the compiler has made one branch of several.
	Tests []Test
}

// Ending is how a block ends.
type Ending uint8

// The endings.
const (
	GoesOn Ending = iota
	Branch
	Switch
	Return // also by a tail call
	DeadEnd
)

// Call is also a jump to another function.
type Call struct {
	Address, End uint64
	Target       uint64 // 0 if the call is indirect
	Slot         uint64 // the address of the pointer that an indirect one takes, if that is fixed
	IsTail       bool
}

// Test is a comparison, and the later instruction that puts its result into a register.
type Test struct {
	Compare, Set uint64
	Condition    Condition
}

// LargestFunction is in bytes.
const LargestFunction = 1 << 20

// Build decodes a function that has several ranges of addresses, such as a hot and a cold part. The first begins with its entry.
// It reads them from end to end, and so finds the landing pads of exceptions too, to which no edge leads.
func Build(image Image, ranges [][2]uint64) (*Function, error) {
	b := &builder{image: image, ranges: ranges, index: map[uint64]int{}, named: map[uint64]bool{}}
	if err := b.decode(); err != nil {
		return nil, err
	}
	return b.function(), nil
}

type builder struct {
	image  Image
	ranges [][2]uint64
	code   []instruction
	index  map[uint64]int  // into code, by address
	named  map[uint64]bool // the data that instructions name
}

func (b *builder) decode() error {
	var size uint64
	for _, r := range b.ranges {
		if size += min(r[1]-r[0], LargestFunction+1); size > LargestFunction {
			return errors.New("the function is too large")
		}
		for code, address := b.image.Bytes(r[0], r[1]-r[0]), r[0]; len(code) > 0; {
			in, ok := decode(code, address)
			if !ok {
				return fmt.Errorf("the instruction at %#x is not known", address)
			}
			b.index[address] = len(b.code)
			b.named[in.memory()] = true
			b.code = append(b.code, in)
			code, address = code[in.Len:], in.end()
		}
	}
	if len(b.code) == 0 {
		return errors.New("the function has no code")
	}
	return nil
}

func (b *builder) endsBlock(i int) bool {
	_, isBranch := b.code[i].conditionAmong(conditionalJumps)
	return isBranch || b.code[i].Op == x86asm.JMP || b.code[i].Op == x86asm.RET
}

// exit is what an instruction does with the flow.
type exit struct {
	ending  Ending
	targets []uint64
	call    *Call
}

func (b *builder) exitOf(i int) (_ exit, endsBlock bool) {
	in := &b.code[i]
	asCall := func(isTail bool) *Call { return &Call{in.address, in.end(), in.target(), in.memory(), isTail} }
	if _, isBranch := in.conditionAmong(conditionalJumps); isBranch {
		return exit{ending: Branch, targets: []uint64{in.target(), in.end()}}, true
	}
	switch in.Op {
	case x86asm.RET:
		return exit{ending: Return}, true
	case x86asm.UD2, x86asm.HLT:
		return exit{ending: DeadEnd}, true
	case x86asm.CALL:
		if call := asCall(false); !b.image.Returns(*call) {
			return exit{ending: DeadEnd, call: call}, true
		}
		return exit{targets: []uint64{in.end()}, call: asCall(false)}, false
	case x86asm.JMP:
		if _, isInside := b.index[in.target()]; isInside {
			return exit{targets: []uint64{in.target()}}, true
		}
		if in.target() == 0 {
			if targets := b.cases(i); len(targets) > 0 {
				return exit{ending: Switch, targets: targets}, true
			}
		}
		return b.tailCall(asCall(true)), true
	}
	return exit{targets: []uint64{in.end()}}, false
}

func (b *builder) tailCall(call *Call) exit {
	if b.image.Returns(*call) {
		return exit{ending: Return, call: call}
	}
	return exit{ending: DeadEnd, call: call}
}

func (b *builder) function() *Function {
	exits := make([]exit, len(b.code))
	starts := map[uint64]bool{}
	for _, r := range b.ranges {
		starts[r[0]] = true
	}
	for i := range b.code {
		var endsBlock bool
		if exits[i], endsBlock = b.exitOf(i); endsBlock {
			starts[b.code[i].end()] = true
			for _, target := range exits[i].targets {
				starts[target] = true
			}
		}
	}

	f := &Function{}
	nodes := map[uint64]int{}
	var targets [][]uint64
	for first, i := 0, 0; i < len(b.code); i++ {
		if i+1 < len(b.code) && !starts[b.code[i+1].address] {
			continue
		}
		nodes[b.code[first].address] = len(f.Blocks)
		f.Blocks = append(f.Blocks, newBlock(b.code[first:i+1], exits[first:i+1]))
		targets = append(targets, exits[i].targets)
		first = i + 1
	}
	f.Next = make([][]int, len(f.Blocks))
	for node := range targets {
		b.connect(f, node, targets[node], nodes)
	}
	return f
}

func (b *builder) connect(f *Function, node int, targets []uint64, nodes map[uint64]int) {
	for _, target := range targets {
		from := f.Blocks[node]
		to, isInside := nodes[target]
		switch {
		case !isInside && from.Ending == Branch:
			// A conditional tail call gets a block without instructions.
			call := Call{Address: from.Last, End: from.End, Target: target, IsTail: true}
			to = len(f.Blocks)
			f.Blocks = append(f.Blocks, Block{Start: target, End: target, Ending: b.tailCall(&call).ending, Calls: []Call{call}})
			f.Next = append(f.Next, nil)
		case !isInside:
			f.Blocks[node].Ending = DeadEnd // the compiler knew that a call does not return
			continue
		}
		if !slices.Contains(f.Next[node], to) {
			f.Next[node] = append(f.Next[node], to)
		}
	}
}

func newBlock(code []instruction, exits []exit) Block {
	last := &code[len(code)-1]
	block := Block{Start: code[0].address, End: last.end(), Last: last.address, Compare: last.address, Ending: exits[len(code)-1].ending}
	var compare *instruction
	for i := range code {
		in := &code[i]
		if exits[i].call != nil {
			block.Calls = append(block.Calls, *exits[i].call)
			block.Tests, compare = nil, nil
		}
		if condition, isSet := in.conditionAmong(conditionalSets); isSet && compare != nil {
			block.Tests = append(block.Tests, Test{compare.address, in.address, condition})
		}
		if in.setsFlags() {
			compare = in
		}
	}
	if block.Ending != Branch || compare == nil || !compare.combinesTruths() {
		block.Tests = nil
	}
	if block.Ending == Branch {
		block.Condition, _ = last.conditionAmong(conditionalJumps)
		if compare != nil {
			block.Compare, block.Reals = compare.address, compare.reals()
		}
	}
	return block
}

// Entry is the address by which the function is called.
func (f *Function) Entry() uint64 { return f.Blocks[0].Start }

// NodeAt returns the block that has an address.
func (f *Function) NodeAt(address uint64) (int, bool) {
	node := slices.IndexFunc(f.Blocks, func(b Block) bool { return b.Start <= address && address < b.End })
	return node, node >= 0
}

// Returns lists the blocks that return.
func (f *Function) Returns() (nodes []int) {
	for node, block := range f.Blocks {
		if block.Ending == Return {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
