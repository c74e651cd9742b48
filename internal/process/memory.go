package process

import (
	"math"

	"golang.org/x/sys/unix"
)

// HostMemory returns the bytes beyond which the kernel would end any process.
func HostMemory() int64 {
	var host unix.Sysinfo_t
	if unix.Sysinfo(&host) != nil {
		return math.MaxInt64
	}
	return int64(host.Totalram) * int64(host.Unit)
}
