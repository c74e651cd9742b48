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

// Register takes a DWARF number.
func (s Stop) Register(number int) uint64 { return s.registers.General(number) }

// Vector returns the low bytes of a vector register, or nothing.
func (s Stop) Vector(number int) []byte {
	const size = 16
	all := s.registers.Vectors
	return all[min(number*size, len(all)):min((number+1)*size, len(all))]
}

// Read fills a buffer from the process's memory, and reports whether it could.
func (t *Tracee) Read(buffer []byte, address uint64) bool { return t.space.Read(buffer, address) }
