package proc

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// syscall is a system call as a thread makes it.
type syscall struct {
	number    uint64
	arguments [6]uint64
}

// piece is a call that continues another. It has done its part if it returns count.
type piece struct {
	syscall
	count uint64
}

// buffer is a struct iovec.
type buffer struct{ Address, Size uint64 }

// largestTransfer is where Linux ends a read or write of its own accord.
const largestTransfer = 0x7ffff000

// after is for a call that has returned the count done. If the call waits for more than that
// unless it is interrupted, after gives the piece with which to go on.
func (call syscall) after(thread int, done uint64) (next piece, remains bool) {
	if call.number == unix.SYS_IO_URING_ENTER {
		return call.afterSubmitting(done)
	}
	if done == 0 {
		return piece{}, false
	}
	a := call.arguments
	file := descriptor{thread, int32(a[0])}
	switch call.number {
	case unix.SYS_WRITE:
		next, remains = transfer(unix.SYS_WRITE, file, []buffer{{a[1], a[2]}}, 0, done)
		return next, remains && file.takesAll(0)
	case unix.SYS_WRITEV:
		next, remains = transfer(unix.SYS_WRITE, file, readBuffers(thread, a[1], a[2]), 0, done)
		return next, remains && file.takesAll(0)
	case unix.SYS_SENDTO:
		next, remains = transfer(unix.SYS_SENDTO, file, []buffer{{a[1], a[2]}}, a[3], done)
		return next, remains && file.takesAll(a[3])
	case unix.SYS_SENDMSG:
		buffers, _ := readMessage(thread, a[1])
		next, remains = transfer(unix.SYS_SENDTO, file, buffers, a[2], done)
		return next, remains && file.takesAll(a[2])
	case unix.SYS_RECVFROM:
		next, remains = transfer(unix.SYS_RECVFROM, file, []buffer{{a[1], a[2]}}, a[3], done)
		return next, remains && file.givesAll(a[3])
	case unix.SYS_RECVMSG:
		buffers, hasControlData := readMessage(thread, a[1])
		next, remains = transfer(unix.SYS_RECVFROM, file, buffers, a[2], done)
		return next, remains && !hasControlData && file.givesAll(a[2])
	case unix.SYS_READ:
		next, remains = transfer(unix.SYS_READ, file, []buffer{{a[1], a[2]}}, 0, done)
		return next, remains && file.isEndless()
	case unix.SYS_GETRANDOM:
		size := min(a[1], largestTransfer)
		return piece{syscall{call.number, [6]uint64{a[0] + done, size - done, a[2]}}, size - done}, done < size
	case unix.SYS_SENDFILE:
		size := min(a[3], largestTransfer)
		next = piece{syscall{call.number, [6]uint64{a[0], a[1], a[2], size - done}}, size - done}
		return next, done < size && file.kind() == unix.S_IFSOCK && file.blocks(0)
	case unix.SYS_IO_GETEVENTS:
		const eventSize = 32
		least, most := a[1], a[2]
		rest := [6]uint64{a[0], least - done, most - done, a[3] + done*eventSize, a[4]}
		return piece{syscall{call.number, rest}, least - done}, done < least
	}
	return piece{}, false
}

// afterSubmitting is for io_uring_enter, which returns what it has submitted even if its wait was
// interrupted. A wait that had ended returns at once when it is repeated.
func (call syscall) afterSubmitting(submitted uint64) (next piece, remains bool) {
	const toSubmit, toAwait, flags, getEvents = 1, 2, 3, 1
	a := call.arguments
	waits := a[flags]&getEvents != 0 && uint32(a[toAwait]) > 0
	reachedWait := uint32(submitted) == uint32(a[toSubmit])
	call.arguments[toSubmit] = 0
	return piece{syscall: call}, waits && reachedWait
}

// transfer gives the call for what is left of the first buffer that is not done.
func transfer(number uint64, file descriptor, buffers []buffer, flags, done uint64) (next piece, remains bool) {
	allowed := largestTransfer - min(done, largestTransfer)
	for _, b := range buffers {
		if done < b.Size {
			size := min(b.Size-done, allowed)
			return piece{syscall{number, [6]uint64{uint64(file.number), b.Address + done, size, flags}}, size}, size > 0
		}
		done -= b.Size
	}
	return piece{}, false
}

func readValue(thread int, address uint64, value any) bool {
	data := make([]byte, binary.Size(value))
	if _, err := unix.PtracePeekData(thread, uintptr(address), data); err != nil {
		return false
	}
	_, err := binary.Decode(data, binary.LittleEndian, value)
	return err == nil
}

func readBuffers(thread int, address, count uint64) []buffer {
	const mostBuffers = 1024
	buffers := make([]buffer, min(count, mostBuffers))
	if !readValue(thread, address, buffers) {
		return nil
	}
	return buffers
}

// readMessage reads a struct msghdr.
func readMessage(thread int, address uint64) (buffers []buffer, hasControlData bool) {
	var header struct{ Name, Buffers, Control buffer }
	if !readValue(thread, address, &header) {
		return nil, false
	}
	return readBuffers(thread, header.Buffers.Address, header.Buffers.Size), header.Control.Size > 0
}

// descriptor is a file that a thread has open.
type descriptor struct {
	thread int
	number int32
}

func (d descriptor) path() string { return fmt.Sprintf("/proc/%d/fd/%d", d.thread, d.number) }

// stat is zero for a file that has been closed.
func (d descriptor) stat() (file unix.Stat_t) {
	_ = unix.Stat(d.path(), &file)
	return file
}

func (d descriptor) kind() uint32 { return d.stat().Mode & unix.S_IFMT }

func (d descriptor) blocks(callFlags uint64) bool {
	info := status(readOfThread(d.thread, fmt.Sprint("fdinfo/", d.number)))
	flags, err := strconv.ParseUint(info.field("flags"), 8, 64)
	return err == nil && flags&unix.O_NONBLOCK == 0 && callFlags&unix.MSG_DONTWAIT == 0
}

// takesAll reports whether a write waits until all its bytes are taken. No stop shortens one to a regular file.
func (d descriptor) takesAll(flags uint64) bool {
	const firstTerminal, lastTerminal = 136, 143
	device := unix.Major(d.stat().Rdev)
	kind := d.kind()
	isTerminal := kind == unix.S_IFCHR && firstTerminal <= device && device <= lastTerminal
	return (kind == unix.S_IFIFO || kind == unix.S_IFSOCK || isTerminal) && d.blocks(flags)
}

// givesAll reports whether a receive waits until its buffers are full.
func (d descriptor) givesAll(flags uint64) bool {
	const special = unix.MSG_PEEK | unix.MSG_OOB | unix.MSG_ERRQUEUE
	return flags&unix.MSG_WAITALL != 0 && flags&special == 0 && d.blocks(flags) && d.isStreamSocket()
}

// isEndless is true for /dev/zero, /dev/urandom and their like.
func (d descriptor) isEndless() bool {
	const memoryDevices, zero, urandom = 1, 5, 9
	device := d.stat().Rdev
	return d.kind() == unix.S_IFCHR && unix.Major(device) == memoryDevices && zero <= unix.Minor(device) && unix.Minor(device) <= urandom
}

func (d descriptor) isStreamSocket() bool {
	protocol := make([]byte, 32)
	if _, err := unix.Getxattr(d.path(), "system.sockprotoname", protocol); err != nil {
		return false
	}
	if !strings.HasPrefix(string(protocol), "UNIX") {
		return strings.Contains(string(protocol), "TCP")
	}
	// Before Linux 5.15, the name is the same for all types of Unix socket.
	const typeColumn, inodeColumn, stream = 4, 6, "0001"
	inode := fmt.Sprint(d.stat().Ino)
	for line := range strings.Lines(readOfThread(d.thread, "net/unix")) {
		if columns := strings.Fields(line); len(columns) > inodeColumn && columns[inodeColumn] == inode {
			return columns[typeColumn] == stream
		}
	}
	return false
}
