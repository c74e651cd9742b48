package values

import (
	"cmp"
	"debug/dwarf"
	"strings"

	"github.com/go-delve/delve/pkg/dwarf/op"
)

// What DWARF 4 has in the place of call sites and their attributes.
const (
	tagGNUCallSite       = dwarf.Tag(0x4109)
	attrGNUCallSiteValue = dwarf.Attr(0x2111)
	attrGNUTailCall      = dwarf.Attr(0x2115)
)

// callSites are the calls that a function makes.
type callSites struct {
	byReturn map[uint64]*entry
	// mayReenter is true if it ends in a jump that could lead back to it, with other arguments than its caller gave.
	mayReenter bool
}

func findCallSites(function *entry) callSites {
	found := callSites{byReturn: map[uint64]*entry{}}
	for pending := []*entry{function}; len(pending) > 0; pending = pending[1:] {
		for _, e := range pending[0].Children() {
			switch {
			case e.Tag == dwarf.TagLexDwarfBlock, e.Tag == dwarf.TagInlinedSubroutine:
				pending = append(pending, e)
			case e.Tag != dwarf.TagCallSite && e.Tag != tagGNUCallSite:
			case e.Has(dwarf.AttrCallTailCall) || e.Has(attrGNUTailCall):
				callee := cmp.Or(e.Ref(dwarf.AttrCallOrigin), e).Name()
				found.mayReenter = found.mayReenter || !strings.HasPrefix(strings.ToLower(callee), "mpi_")
			default:
				address, _ := cmp.Or(e.Value(dwarf.AttrCallReturnPC), e.Value(dwarf.AttrLowpc)).(uint64)
				found.byReturn[address] = e
			}
		}
	}
	return found
}

// entryValue returns what a register held when the function was entered.
func (m *machine) entryValue(code []byte) operand {
	program := decode(code, m.expression.OffsetSize())
	if len(program) != 1 || program[0].code != op.DW_OP_regx && program[0].code != opRegvalType {
		m.fail(errOptimised)
		return operand{}
	}
	bits, err := m.passed(func(parameter *entry) bool {
		location := programOf(parameter.Expression(dwarf.AttrLocation, 0))
		return len(location) == 1 && location[0].code == op.DW_OP_regx && location[0].first == program[0].first
	})
	m.fail(err)
	return m.typeAt(program[0].second).with(bits)
}

// passedAs returns an argument that the optimiser has taken out of the call.
func (r *reader) passedAs(argument *entry) (uint64, error) {
	return r.passed(func(parameter *entry) bool {
		return argument != nil && cmp.Or(parameter.Ref(dwarf.AttrCallParameter), parameter.Origin()) == argument
	})
}

// passed asks the caller's debug information what it has passed.
func (r *reader) passed(isWanted func(parameter *entry) bool) (uint64, error) {
	caller := r.thread.reader(r.depth+1, r.budget)
	if caller == nil || !r.wasCalledDirectlyBy(caller) {
		return 0, errOptimised
	}
	call := caller.site.function.callSites().byReturn[caller.frame.PC-caller.binary.Bias]
	if call == nil {
		return 0, errOptimised
	}
	for _, parameter := range call.Children() {
		for _, attribute := range []dwarf.Attr{dwarf.AttrCallValue, attrGNUCallSiteValue} {
			if parameter.Has(attribute) && isWanted(parameter) {
				return caller.compute(parameter.Expression(attribute, caller.site.address), nowhere(errOptimised))
			}
		}
	}
	return 0, errOptimised
}

// wasCalledDirectlyBy rules out a tail call between the two, which leaves no frame.
func (r *reader) wasCalledDirectlyBy(caller *reader) bool {
	if caller.frame.Exact || caller.binary != r.binary || r.site.function.callSites().mayReenter {
		return false
	}
	_, target, direct := r.binary.file.Callee(caller.frame.PC - r.binary.Bias)
	return direct && r.site.function.Covers(target)
}
