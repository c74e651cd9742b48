package parting

// flow says which lines have followed which. Line 0 is the start.
type flow struct {
	next map[uint32]map[uint32]bool
	seen map[uint32]bool
}

func newFlow() flow { return flow{map[uint32]map[uint32]bool{}, map[uint32]bool{}} }

func (f flow) add(from, to uint32) {
	if f.next[from] == nil {
		f.next[from] = map[uint32]bool{}
	}
	f.next[from][to] = true
	f.seen[to] = true
}

func (f flow) has(line uint32) bool { return f.seen[line] }

func (f flow) leads(from, to uint32) bool { return f.next[from][to] }

// onlyEndsAt reports whether no way has gone on from the line.
func (f flow) onlyEndsAt(line uint32) bool { return len(f.next[line]) == 0 }

// branchesAndJoins reports whether one line leads to both, and both lead to one line, and neither ever to the other.
func (f flow) branchesAndJoins(a, b uint32) bool {
	var branches, joins bool
	for line, next := range f.next {
		if line != a && line != b {
			branches = branches || next[a] && next[b]
			joins = joins || f.leads(a, line) && f.leads(b, line)
		}
	}
	return branches && joins && !f.leads(a, b) && !f.leads(b, a)
}
