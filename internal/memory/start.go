package memory

// Before any Go code runs, the runtime reserves 700 MiB of address space. It reserves another 512 MiB if the limit
// has room for them, even where that leaves none for the heap. So it starts within two ranges of `ulimit -v`, and not between them.
// start_linux_amd64.s refuses the rest. The figures are measured, and a test holds them against the binary.
const (
	leastAddressSpace = 840_000 << 10
	gapBegins         = 1_150_000 << 10
	alwaysStarts      = 1_380_000 << 10
	leastData         = 100_000 << 10 // ulimit -d
)

// reservedAtStart returns what a process that was started within this limit would reserve in addition under a high one.
func reservedAtStart(addressSpace int64) int64 {
	if addressSpace < gapBegins {
		return 512 * mebibyte
	}
	return 0
}
