package stat

import "slices"

// Loaded is a binary in a process.
type Loaded struct {
	Binary
	// Bias is what turns an ELF address into the process's.
	Bias uint64
}

// Binaries returns those that the process has loaded, but for MPI's.
func (t *Tracee) Binaries() (all []Loaded) {
	for _, mapping := range t.space.maps {
		if !mapping.Executable || moduleKind(mapping.Path) == MPI {
			continue
		}
		found, _ := t.space.moduleAt(mapping.Start)
		if loaded := (Loaded{Binary{found.module}, found.bias}); found.module != nil && !slices.Contains(all, loaded) {
			all = append(all, loaded)
		}
	}
	return all
}

// Inspect reads the variables of a thread that stands.
func (t *Tracee) Inspect(stop Stop) *Inspection { return t.space.inspect(stop.Thread, stop.registers) }

// Flags is the processor's register of that name.
func (s Stop) Flags() uint64 { return s.registers.Flags }

// Before returns the stop as it was before a jump at an address, which has changed nothing else.
func (s Stop) Before(jump uint64) Stop {
	s.PC, s.registers.PC = jump, jump
	return s
}
