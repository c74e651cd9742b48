package controller

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"unhang/session"
)

const keptInput = 64 << 20

// provideInput returns the job's standard input, and a function to call once the job has started.
func (r *Run) provideInput() (stdin *os.File, release func(), err error) {
	var source io.Reader
	if replay := r.options.Replay; replay != nil {
		recorded, err := replay.Session.Input()
		if err != nil {
			return nil, nil, fmt.Errorf("%s cannot be replayed: %w", replay.Session.Path, err)
		}
		if recorded.Size() > 0 && recorded.Size() < keptInput {
			source = recorded
		}
	}
	own := r.options.Stdin
	if source == nil && own == nil {
		return nil, func() {}, nil
	}
	if source == nil {
		info, err := own.Stat()
		if _, notTerminal := unix.IoctlGetTermios(int(own.Fd()), unix.TCGETS); notTerminal == nil {
			source = foregroundReader{own}
		} else if err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0 {
			source = own
		} else {
			// The job gets the file itself, so that it can seek in it.
			if offset, err := own.Seek(0, io.SeekCurrent); err == nil && info.Mode().IsRegular() {
				_, _ = io.Copy(r.inputCopy(), io.NewSectionReader(own, offset, keptInput))
			}
			return own, func() {}, nil
		}
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	go func() {
		defer writer.Close()
		_, _ = io.Copy(writer, io.TeeReader(source, r.inputCopy())) // the job need not read it all
	}()
	return reader, func() { reader.Close() }, nil
}

// inputCopy stores the start of the job's input. It never fails, so that the job gets its input whatever happens.
func (r *Run) inputCopy() io.Writer {
	room, checksum := keptInput, session.Checksum{}
	return writerFunc(func(data []byte) (int, error) {
		if room == 0 {
			return len(data), nil
		}
		kept := data[:min(len(data), room)]
		room -= len(kept)
		err := r.dir.AppendInput(kept)
		if err == nil {
			_, _ = checksum.Write(kept)
			r.inputChecksum.Store(new(checksum))
		}
		if err != nil || room == 0 {
			room = 0
			r.enqueue(func() {
				r.warn(fmt.Sprintf("the job's standard input is not all recorded (the limit is %s); give it to the replay again", session.Size(keptInput)))
			})
		}
		return len(data), nil
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// foregroundReader reads a terminal only while that cannot suspend this process.
type foregroundReader struct{ terminal *os.File }

func (f foregroundReader) Read(buffer []byte) (int, error) {
	for descriptor := int(f.terminal.Fd()); ; time.Sleep(200 * time.Millisecond) {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLIN}}, -1)
		if group, err := unix.IoctlGetInt(descriptor, unix.TIOCGPGRP); err != nil || int32(group) == int32(unix.Getpgrp()) {
			return f.terminal.Read(buffer)
		}
	}
}
