package process

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// socket is a line of /proc/PID/net/tcp, in which numbers are hexadecimal.
type socket struct {
	port, state, unacknowledged uint64
}

// The states of a TCP socket.
const (
	connecting = 0x02
	listening  = 0x0a
)

func (p Process) sockets() (sockets []socket) {
	own := map[string]bool{}
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.PID))
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%s", p.PID, descriptor.Name()))
		own[target] = true
	}
	number := func(hex string) uint64 {
		value, _ := strconv.ParseUint(hex, 16, 64)
		return value
	}
	for _, table := range []string{"tcp", "tcp6"} {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", p.PID, table))
		for line := range strings.Lines(string(text)) {
			const addressField, stateField, queuesField, inodeField = 1, 3, 4, 9
			fields := strings.Fields(line)
			if len(fields) <= inodeField || !own["socket:["+fields[inodeField]+"]"] {
				continue
			}
			_, port, _ := strings.Cut(fields[addressField], ":")
			outgoing, _, _ := strings.Cut(fields[queuesField], ":")
			sockets = append(sockets, socket{number(port), number(fields[stateField]), number(outgoing)})
		}
	}
	return sockets
}

// ListeningPorts returns the TCP ports on which the process listens.
func (p Process) ListeningPorts() (ports []int) {
	for _, s := range p.sockets() {
		if s.state == listening {
			ports = append(ports, int(s.port))
		}
	}
	return ports
}

// WaitsForNetwork reports whether the process is still connecting over TCP, or has sent data that have not arrived.
func (p Process) WaitsForNetwork() bool {
	return slices.ContainsFunc(p.sockets(), func(s socket) bool {
		return s.state == connecting || s.state != listening && s.unacknowledged > 0
	})
}
