package process

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Blocked is what a system call keeps a process waiting for. It is zero if that is not known.
type Blocked struct {
	Action, Object string
	ByThread       bool // not the main thread
}

// StandardInput is the Object for descriptor 0.
const StandardInput = "standard input"

// Blocked asks the main thread, and then the others. It takes the permission to trace the process.
func (p Process) Blocked() Blocked {
	if action, object := p.blockedIn(p.PID); action != "" {
		return Blocked{action, object, false}
	}
	var found []Blocked
	for _, id := range p.ThreadIDs() {
		if action, object := p.blockedIn(id); action != "" {
			found = append(found, Blocked{action, object, true})
		}
	}
	if len(found) != 1 {
		return Blocked{}
	}
	return found[0]
}

// arm64 has only the newer ppoll and openat.
const pollOnAMD64, openOnAMD64 = 7, 2

func (p Process) blockedIn(thread int) (action, object string) {
	var call int
	var first, second uint64
	if _, err := fmt.Sscanf(p.threadFile(thread, "syscall"), "%d %v %v", &call, &first, &second); err != nil {
		return "", ""
	}
	descriptor, isAMD64 := int(int32(first)), runtime.GOARCH == "amd64"
	switch call {
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_PREADV, unix.SYS_RECVFROM, unix.SYS_RECVMSG:
		action, object = "read", p.describeDescriptor(descriptor, "from")
	case unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_PWRITE64, unix.SYS_PWRITEV, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_FSYNC, unix.SYS_FDATASYNC:
		action, object = "write", p.describeDescriptor(descriptor, "to")
	case unix.SYS_FLOCK, unix.SYS_FCNTL:
		action, object = "lock", p.describeDescriptor(descriptor, "")
	case unix.SYS_OPENAT:
		action, object = "open", p.describeOpened(descriptor, second)
	case unix.SYS_WAIT4, unix.SYS_WAITID:
		action, object = "child", p.describeChild()
	default:
		isPoll := call == unix.SYS_PPOLL || isAMD64 && call == pollOnAMD64
		if isPoll && second == 1 && thread == p.PID { // MPI's own threads poll all the time
			action, object = p.describePolled(first)
		} else if isAMD64 && call == openOnAMD64 {
			action, object = "open", p.describeOpened(unix.AT_FDCWD, first)
		}
	}
	if object == "" {
		return "", ""
	}
	return action, object
}

func (p Process) descriptorPath(descriptor int) string {
	return fmt.Sprintf("/proc/%d/fd/%d", p.PID, descriptor)
}

// describeDescriptor leaves out the numbers of pipes and sockets, so that ranks which wait alike stay alike.
func (p Process) describeDescriptor(descriptor int, direction string) string {
	target, _ := os.Readlink(p.descriptorPath(descriptor))
	isPath := filepath.IsAbs(target) && !strings.HasPrefix(target, "/dev/pts/")
	input, _ := os.Readlink(p.descriptorPath(0))
	switch {
	case target == "":
		return ""
	case !isPath && target == input && direction == "from":
		return StandardInput
	case !isPath && descriptor == 1:
		return "standard output"
	case !isPath && descriptor == 2:
		return "standard error"
	case strings.HasPrefix(target, "pipe:"):
		return p.describePipe(target, direction)
	case strings.HasPrefix(target, "socket:"):
		return "a socket"
	case filepath.IsAbs(target):
		return target // no more is asked of a file system that may hang
	}
	return ""
}

func (p Process) describePipe(pipe, direction string) string {
	for _, child := range p.children() {
		for descriptor := range 3 {
			if target, _ := os.Readlink(child.descriptorPath(descriptor)); target == pipe {
				return "a pipe " + direction + " its child process " + child.commandName()
			}
		}
	}
	return "a pipe"
}

func (p Process) describeOpened(directory int, address uint64) string {
	name, _, _ := strings.Cut(string(p.readMemory(address, unix.PathMax)), "\x00")
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	base := p.Directory()
	if directory != unix.AT_FDCWD {
		base, _ = os.Readlink(p.descriptorPath(directory))
	}
	return filepath.Join(base, name)
}

func (p Process) describePolled(address uint64) (action, object string) {
	const size = 8 // of a struct pollfd
	entry := p.readMemory(address, size)
	if len(entry) < size {
		return "", ""
	}
	descriptor := int(int32(binary.NativeEndian.Uint32(entry)))
	if binary.NativeEndian.Uint16(entry[4:])&unix.POLLIN != 0 {
		return "read", p.describeDescriptor(descriptor, "from")
	}
	return "write", p.describeDescriptor(descriptor, "to")
}

func (p Process) describeChild() string {
	if children := p.children(); len(children) == 1 {
		return "its child process " + children[0].commandName()
	}
	return ""
}

// commandName sees through the shell of system and popen. It has no arguments, which may be secret.
func (p Process) commandName() string {
	name := strings.TrimSpace(p.threadFile(p.PID, "comm"))
	if children := p.children(); len(children) == 1 && (name == "sh" || name == "bash") {
		return children[0].commandName()
	}
	return name
}

func (p Process) children() (children []Process) {
	for _, thread := range p.ThreadIDs() {
		for field := range strings.FieldsSeq(p.threadFile(thread, "children")) {
			id, _ := strconv.Atoi(field)
			children = append(children, Process{PID: id})
		}
	}
	return children
}

// readMemory returns less where the mapping ends.
func (p Process) readMemory(address uint64, size int) []byte {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", p.PID))
	if err != nil {
		return nil
	}
	defer memory.Close()
	data := make([]byte, size)
	n, _ := memory.ReadAt(data, int64(address))
	return data[:n]
}
