package launch

import (
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// KeptInput is how much of the job's standard input a session stores.
const KeptInput = 64 << 20

// Input returns the job's standard input, and a function to call once the job has started.
// It is the recorded one if that is not nil, and else the user's own. All of it also goes to stored.
func Input(recorded io.Reader, own *os.File, stored io.Writer) (stdin *os.File, release func(), err error) {
	source := recorded
	switch {
	case source != nil:
	case own == nil:
		return nil, func() {}, nil
	case term.IsTerminal(int(own.Fd())):
		source = foregroundReader{own}
	case modeOf(own)&(os.ModeNamedPipe|os.ModeSocket) != 0:
		source = own
	default:
		// The job gets the file itself, so that it can seek in it.
		if offset, err := own.Seek(0, io.SeekCurrent); err == nil && modeOf(own).IsRegular() {
			_, _ = io.Copy(stored, io.NewSectionReader(own, offset, KeptInput))
		}
		return own, func() {}, nil
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	go func() {
		defer writer.Close()
		_, _ = io.Copy(writer, io.TeeReader(source, stored)) // the job need not read it all
	}()
	return reader, func() { reader.Close() }, nil
}

func modeOf(file *os.File) os.FileMode {
	info, err := file.Stat()
	if err != nil {
		return os.ModeIrregular
	}
	return info.Mode()
}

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
