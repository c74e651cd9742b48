package values

import (
	"debug/dwarf"
	"slices"
	"strings"
	"sync"

	"unhang/stat/internal/symbols"
	"unhang/stat/internal/variable"
)

const deepestNesting = 128

// site is what is in scope at one instruction.
type site struct {
	address  uint64
	function *function
	blocks   []*entry // the function, and the blocks and inlined calls around the instruction, outermost first
	calls    []*call  // the function, and each call that is inlined into it here
}

// function is the code of a physical frame.
type function struct {
	*entry
	operands  func() symbols.Operands
	callSites func() callSites
	isPlain   func() bool
}

// call is one frame of the source.
type call struct {
	*entry
	fortran bool
	locals  []local // outermost first
	globals func() []global
}

// local is an argument or a local variable.
type local struct {
	*entry
	name string
	role variable.Role
	// ahead is true before its declaration, and initialising within it, where it may have no value yet.
	ahead, initialising bool
	// unset is true if no instruction that names it can have run.
	unset bool
}

// siteAt is nil without debug information.
func (x *Index) siteAt(address uint64) *site {
	return x.sites.get(address, func() *site {
		outermost := x.file.FunctionAt(address)
		if outermost == nil {
			return nil
		}
		s := &site{address: address, function: x.functionOf(outermost)}
		s.blocks = append([]*entry{outermost}, blocksAround(outermost, address, deepestNesting)...)
		locations := x.file.Locate(address)
		for _, block := range s.blocks {
			if block.Tag == dwarf.TagSubprogram || block.Tag == dwarf.TagInlinedSubroutine {
				s.calls = append(s.calls, x.newCall(s, block))
			}
			if len(s.calls) > len(locations) {
				return nil
			}
			s.addLocals(block, locations[len(s.calls)-1].Line)
		}
		return s
	})
}

func (x *Index) functionOf(e *entry) *function {
	return x.functions.get(e, func() *function {
		return &function{
			entry:     e,
			operands:  sync.OnceValue(func() symbols.Operands { return x.file.OperandsOf(e) }),
			callSites: sync.OnceValue(func() callSites { return findCallSites(e) }),
			isPlain:   sync.OnceValue(func() bool { return namesAllItSets(e) }),
		}
	})
}

func (x *Index) newCall(s *site, e *entry) *call {
	c := &call{entry: e}
	c.fortran, _ = e.InFortran()
	c.globals = sync.OnceValue(func() []global { return x.usedGlobals(s.function, c) })
	return c
}

func blocksAround(parent *entry, address uint64, depth int) []*entry {
	if depth == 0 {
		return nil
	}
	for _, child := range parent.Children() {
		isBlock := child.Tag == dwarf.TagLexDwarfBlock || child.Tag == dwarf.TagTryDwarfBlock || child.Tag == dwarf.TagCatchDwarfBlock
		if !isBlock && child.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		covers := child.Covers(address)
		if !covers && !isBlock {
			continue
		}
		// A block may have no addresses of its own, and still hold others.
		if inner := blocksAround(child, address, depth-1); covers || inner != nil {
			return append([]*entry{child}, inner...)
		}
	}
	return nil
}

// declaredIn returns a block's children, and those of its abstract origin of which nothing is left.
func declaredIn(block *entry) []*entry {
	children := slices.Clone(block.Children())
	if !block.Has(dwarf.AttrAbstractOrigin) || block.Origin() == nil {
		return children
	}
	remains := map[*entry]bool{}
	for _, child := range children {
		remains[child.Origin()] = true
	}
	for _, abstract := range block.Origin().Children() {
		if !remains[abstract] {
			children = append(children, abstract)
		}
	}
	return children
}

func (s *site) addLocals(block *entry, line int) {
	c := s.calls[len(s.calls)-1]
	for _, e := range declaredIn(block) {
		l := local{entry: e, name: sourceName(e), role: variable.Local}
		switch {
		case l.name == "" || e.IsDeclaration():
			continue
		case e.Tag == dwarf.TagFormalParameter:
			l.role = variable.Argument
		case e.Tag != dwarf.TagVariable && e.Tag != dwarf.TagConstant:
			continue
		case !c.fortran && line > 0 && e.Value(dwarf.AttrDeclFile) == c.Value(dwarf.AttrDeclFile):
			declared, _ := e.Constant(dwarf.AttrDeclLine)
			l.ahead = int(declared) > line
			l.initialising = int(declared) == line && !s.hasBeenSet(e)
		}
		l.unset = s.isUnset(l)
		c.locals = append(c.locals, l)
	}
}

// sourceName is empty for what the compiler has made up.
func sourceName(e *entry) string {
	name := e.Name()
	if result, isResult := strings.CutPrefix(name, "__result_"); isResult {
		return result
	}
	isHidden := strings.HasPrefix(name, "_") && e.Has(dwarf.AttrArtificial)
	if isHidden || strings.HasPrefix(name, "__") || strings.ContainsAny(name, ".#") {
		return ""
	}
	return name
}

// instanceOf returns the variable of this frame that an abstract one stands for.
func (s *site) instanceOf(e *entry) *entry {
	if e.Has(dwarf.AttrLocation) || e.Has(dwarf.AttrConstValue) {
		return e
	}
	for _, block := range slices.Backward(s.blocks) {
		for _, child := range block.Children() {
			if child.Origin() == e {
				return child
			}
		}
	}
	return e
}
