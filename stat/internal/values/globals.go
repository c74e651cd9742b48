package values

import (
	"cmp"
	"debug/dwarf"
	"maps"
	"slices"
	"strings"

	"github.com/go-delve/delve/pkg/dwarf/op"

	"unhang/stat/internal/symbols"
)

// global is a static variable as one binary knows it.
type global struct {
	name       string // with its namespace or module
	definition *entry // nil if that is in another binary, or has no debug information
	declared   *entry // nil if the unit does not even declare it
}

// outline has the variables and constants of a unit that are outside its functions.
type outline struct {
	byName      map[string]*entry
	byAddress   map[uint64]*entry
	threadLocal map[uint64]*entry
}

func (x *Index) outlineOf(unit *entry) *outline {
	return x.outlines.get(unit, func() *outline {
		o := &outline{map[string]*entry{}, map[uint64]*entry{}, map[uint64]*entry{}}
		for pending := []*entry{unit}; len(pending) > 0; pending = pending[1:] {
			for _, e := range pending[0].Children() {
				switch e.Tag {
				case dwarf.TagNamespace, dwarf.TagModule, dwarf.TagEnumerationType, dwarf.TagCommonDwarfBlock:
					if !isRuntimes(e.Name() + "::") {
						pending = append(pending, e)
					}
				case dwarf.TagVariable, dwarf.TagConstant, dwarf.TagEnumerator:
					o.add(e)
				}
			}
		}
		return o
	})
}

func (o *outline) add(e *entry) {
	if sourceName(e) == "" {
		return
	}
	if name := qualifiedName(e); o.byName[name] == nil || !e.IsDeclaration() {
		o.byName[name] = e
	}
	address, isThreadLocal, ok := staticAddress(e)
	if isThreadLocal {
		o.threadLocal[address] = e
	} else if ok {
		o.byAddress[address] = e
	}
}

// staticAddress returns an ELF address, or an offset among the thread-local variables.
func staticAddress(e *entry) (address uint64, isThreadLocal, ok bool) {
	location := e.Expression(dwarf.AttrLocation, 0)
	program := programOf(location)
	switch {
	case len(program) == 0:
		return 0, false, false
	case len(program) == 2 && program[1].code == op.DW_OP_form_tls_address:
		return program[0].first, true, true
	case program[0].code == opAddrx:
		address, ok = location.Address(program[0].first)
		return address, false, ok
	}
	return program[0].first, false, program[0].code == op.DW_OP_addr
}

var runtimePrefixes = []string{"std::", "__", "ompi_", "mpi_", "MPI_", "MPI::", "MPIR_", "mpi::"}

// isRuntimes is true for a name that belongs to MPI or a language's library.
func isRuntimes(name string) bool {
	hasPrefix := slices.ContainsFunc(runtimePrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	return hasPrefix || name == "stdin" || name == "stdout" || name == "stderr"
}

// definitionAt returns the variable that starts at an address, or nil.
func (x *Index) definitionAt(address uint64) *entry {
	for _, unit := range x.file.UnitsMentioning(address) {
		if e := x.outlineOf(unit).byAddress[address]; e != nil {
			return e
		}
	}
	return nil
}

// definitionOf returns the variable that other binaries know by a name, or nil.
func (x *Index) definitionOf(name string) *entry {
	if object, found := x.file.ObjectNamed(name); found && !object.Copied {
		return x.definitionAt(object.Address)
	}
	return nil
}

// usedGlobals returns the static variables that the instructions of a call name, in their order.
func (x *Index) usedGlobals(f *function, c *call) (used []global) {
	const mostGlobals = 256
	ranges := c.Ranges()
	isInCall := func(o symbols.Operand) bool {
		return slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= o.Instruction && o.Instruction < r[1] })
	}
	add := func(globals ...global) {
		for _, g := range globals {
			isKnown := slices.ContainsFunc(used, func(other global) bool { return other.name == g.name })
			if !isKnown && !isRuntimes(g.name) && len(used) < mostGlobals {
				used = append(used, g)
			}
		}
	}
	seen := map[uint64]bool{}
	for _, operand := range f.operands().Static {
		if !seen[operand.Target] && isInCall(operand) {
			seen[operand.Target] = true
			add(x.globalsAt(operand.Target, f, c)...)
		}
	}
	start, _ := x.file.ThreadLocalStart()
	for _, operand := range f.operands().ThreadLocal {
		byOffset := x.outlineOf(f.Unit()).threadLocal
		for _, offset := range slices.Sorted(maps.Keys(byOffset)) {
			// Code that loads the thread pointer itself may go on to any of them.
			if isInCall(operand) && (operand.Target == 0 || operand.Target == uint64(start)+offset) {
				add(defined(byOffset[offset]))
			}
		}
	}
	return used
}

func defined(e *entry) global { return global{name: qualifiedName(e), definition: e} }

// globalsAt returns the variable that an instruction names by an address. For a common block, it returns all of its variables.
func (x *Index) globalsAt(address uint64, f *function, c *call) (found []global) {
	object, ok := x.file.ObjectAt(address)
	if name, isSlot := x.file.SlotName(address); isSlot {
		if object, ok = x.file.ObjectNamed(name); !ok {
			return []global{x.declaredGlobal(name, c)}
		}
	}
	if !ok || isRuntimes(object.Name) {
		return nil
	}
	for _, e := range c.outerVariables() {
		if start, _, isStatic := staticAddress(e); isStatic && x.startOfObject(start) == object.Address {
			found = append(found, defined(e))
		}
	}
	if found != nil {
		return found
	}
	if object.Copied {
		return []global{x.declaredGlobal(object.Name, c)}
	}
	e := x.outlineOf(f.Unit()).byAddress[object.Address]
	if e == nil && !object.Generated {
		e = x.definitionAt(object.Address)
	}
	if e != nil {
		return []global{defined(e)}
	}
	if declared := x.declaredGlobal(object.Name, c); declared.declared != nil {
		return []global{declared}
	}
	return nil
}

func (x *Index) startOfObject(address uint64) uint64 {
	object, _ := x.file.ObjectAt(address)
	return object.Address
}

func (x *Index) declaredGlobal(name string, c *call) global {
	g := global{name: name}
	if e := x.outlineOf(c.Declaration().Unit()).byName[name]; e != nil && e.IsDeclaration() {
		g.declared = e
	}
	return g
}

// enclosing returns the call's own entry, and then the procedures, classes, namespaces and modules around it in the source.
func (c *call) enclosing() []*entry {
	scopes := []*entry{c.entry}
	for e := c.Declaration().Parent; e != nil; e = e.Parent {
		scopes = append(scopes, e)
	}
	return scopes
}

// outerVariables returns those of a Fortran procedure's common blocks, and those of the procedure that contains it.
func (c *call) outerVariables() (found []*entry) {
	if !c.fortran {
		return nil
	}
	for i, scope := range c.enclosing() {
		isHost := i > 0 && scope.Tag == dwarf.TagSubprogram
		for _, e := range declaredIn(scope) {
			if e.Tag == dwarf.TagCommonDwarfBlock {
				found = append(found, e.Children()...)
			} else if isHost && (e.Tag == dwarf.TagVariable || e.Tag == dwarf.TagFormalParameter || e.Tag == dwarf.TagConstant) {
				found = append(found, e)
			}
		}
	}
	return slices.DeleteFunc(found, func(e *entry) bool { return sourceName(e) == "" })
}

// open finds a global in the process.
func (r *reader) open(g global) (object, bool) {
	if g.definition != nil {
		return r.staticObject(g.definition), true
	}
	symbol := g.name
	if g.declared != nil {
		symbol = cmp.Or(g.declared.SymbolName(), symbol)
	}
	if e := r.binary.definitionOf(symbol); e != nil {
		return r.staticObject(e), true
	}
	for _, binary := range r.thread.OwnBinaries() {
		if e := binary.definitionOf(symbol); e != nil {
			there := *r
			there.binary = binary
			return there.staticObject(e), true
		}
	}
	if g.declared == nil {
		return object{}, false
	}
	return object{reader: r, typ: g.declared.Type(), place: r.placeOfSymbol(symbol)}, true
}

func (r *reader) staticObject(e *entry) object {
	o := object{reader: r, typ: e.Type(), place: nowhere(errOptimised)}
	if e.Tag == dwarf.TagEnumerator {
		o.typ = e.Parent
	}
	// Any other location counts from a frame that is not this one.
	if _, _, isStatic := staticAddress(e); isStatic || e.Has(dwarf.AttrConstValue) {
		o.place = r.locate(e)
	}
	return o
}

func (r *reader) placeOfSymbol(name string) place {
	if slot, found := r.binary.file.SlotOf(name); found {
		return r.follow(inMemory(slot + r.binary.Bias))
	}
	if object, found := r.binary.file.ObjectNamed(name); found {
		return inMemory(object.Address + r.binary.Bias)
	}
	return nowhere(errOptimised)
}

// runtimeAddress allows for a library's variable that lives in another binary. The library's own then keeps its first value.
func (r *reader) runtimeAddress(address uint64) (uint64, error) {
	if address == 0 {
		return 0, errOptimised // the linker has discarded it
	}
	own := address + r.binary.Bias
	if r.binary.file.IsExecutable() {
		return own, nil
	}
	object, found := r.binary.file.ObjectAt(address)
	if exported, _ := r.binary.file.ObjectNamed(object.Name); !found || exported.Address != object.Address {
		return own, nil
	}
	within := address - object.Address
	if slot, found := r.binary.file.SlotOf(object.Name); found {
		start, err := r.word(inMemory(slot+r.binary.Bias), 8)
		return start + within, err
	}
	for _, binary := range r.thread.OwnBinaries() {
		if moved, _ := binary.file.ObjectNamed(object.Name); moved.Copied {
			return moved.Address + binary.Bias + within, nil
		}
	}
	return own, nil
}
