package agent

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"unhang/internal/process"
	"unhang/rempi"
)

// The requests of shim/preload/agent.c: one packet of text each, answered by
// text and perhaps a descriptor. Hanging up without an answer means no.

func (a *agent) listen() error {
	listener, err := net.ListenUnix("unixpacket", &net.UnixAddr{Net: "unixpacket", Name: "@" + a.Socket})
	if err != nil {
		return err
	}
	go func() {
		for {
			connection, err := listener.AcceptUnix()
			if err != nil {
				time.Sleep(longestPause) // out of descriptors, for now
				continue
			}
			go a.answer(connection)
		}
	}()
	return nil
}

func (a *agent) answer(connection *net.UnixConn) {
	defer connection.Close()
	pid, ours := peerOf(connection)
	if !ours {
		return
	}
	packet := make([]byte, 2*unix.PathMax)
	_ = connection.SetReadDeadline(time.Now().Add(time.Minute))
	n, err := connection.Read(packet)
	if err != nil {
		return
	}
	verb, arguments, _ := strings.Cut(string(packet[:n]), " ")
	reply := func(text string, memory *rempi.Memory) {
		var rights []byte
		if memory != nil {
			rights = unix.UnixRights(int(memory.File.Fd()))
		}
		_, _, _ = connection.WriteMsgUnix([]byte(text), rights, nil)
	}
	switch verb {
	case "attach":
		a.answerAttach(pid, reply)
	case "join":
		a.answerJoin(pid, arguments, reply)
	case "wrappers":
		if path, ok := a.wrappersFor(pid, arguments); ok {
			reply(path, nil)
		}
	case "unloadable":
		a.do(func() { a.cannotRecord("the wrappers for its MPI do not load: " + arguments) })
	case "file":
		reply(a.answerFile(arguments), nil)
	}
}

// Anyone on the host can connect to an abstract name.
func peerOf(connection *net.UnixConn) (pid int, ours bool) {
	raw, err := connection.SyscallConn()
	if err != nil {
		return 0, false
	}
	_ = raw.Control(func(descriptor uintptr) {
		if peer, err := unix.GetsockoptUcred(int(descriptor), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			pid, ours = int(peer.Pid), int(peer.Uid) == os.Geteuid()
		}
	})
	return pid, ours
}

func (a *agent) cannotRecord(why string) {
	a.unrecorded = true
	a.warn("there is no record, only the watchdog and stacks: " + why)
}

func (a *agent) rankWith(pid int) *rank {
	if i := slices.IndexFunc(a.ranks, func(r *rank) bool { return r.process.PID == pid }); i >= 0 {
		return a.ranks[i]
	}
	return nil
}

func (a *agent) answerAttach(pid int, reply func(string, *rempi.Memory)) {
	p, found := process.Find(pid)
	if !found {
		return
	}
	launch := launchOf(p)
	a.do(func() {
		if a.ended {
			return
		}
		if earlier := a.rankWith(pid); earlier != nil {
			earlier.remove() // the process has run another program
		}
		r, err := a.attach(p, launch)
		if err != nil {
			a.cannotRecord(err.Error())
			return
		}
		reply("ok", r.memory)
		go func() {
			p.Wait()
			goneAt := a.clock.now()
			a.do(func() { r.gone(goneAt) })
		}()
	})
}

func (a *agent) answerJoin(pid int, arguments string, reply func(string, *rempi.Memory)) {
	var number, size, manyThreads int
	if _, err := fmt.Sscan(arguments, &number, &size, &manyThreads); err != nil || number < 0 || number >= size {
		return
	}
	a.do(func() {
		r := a.rankWith(pid)
		if r == nil || a.ended {
			return
		}
		if r.job == nil {
			if err := a.join(r, number, size, manyThreads != 0); err != nil {
				a.cannotRecord(err.Error())
				return
			}
		}
		reply("ok", r.job.turnstiles)
	})
}

func (a *agent) wrappersFor(pid int, library string) (string, bool) {
	a.do(func() {
		a.busy++
		if r := a.rankWith(pid); r != nil {
			r.library = library
		}
	})
	builder := rempi.Builder{Cache: a.Cache, MPICC: a.MPICC, Flags: a.Flags, OnBuild: func(string) {
		a.do(func() { a.notify("building the wrappers for %s; this happens once", library) })
	}}
	path, err := builder.Wrappers(library)
	a.do(func() {
		a.busy--
		if err != nil {
			a.cannotRecord(err.Error())
		}
	})
	return path, err == nil
}

func (a *agent) answerFile(arguments string) string {
	note, ok := parseFileNote(arguments)
	if !ok {
		return "ok"
	}
	if a.Guard.refuses(note) || a.Replay != nil && note.access != 'r' && note.size >= 0 && slices.Contains(a.Replay.Protected, note.path) {
		a.do(func() {
			a.refused = note.path
			a.announce()
		})
		return "no"
	}
	a.files.add(note)
	return "ok"
}
