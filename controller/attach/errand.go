package attach

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"unhang/controller/transport"
	"unhang/internal/plain"
	"unhang/internal/process"
	"unhang/internal/store"
)

// SampleCommand is the hidden argument with which this package runs the binary on a job's other hosts.
const SampleCommand = "__sample"

// errand is what that command is to do.
type errand struct {
	Clue process.Clue
	// Board is where to find the process that is to be served. Without one, the ranks are sampled once.
	Board string
}

// runOnEachHost returns when all hosts are done with the errand.
func (j *Job) runOnEachHost(ctx context.Context, task errand) error {
	start, err := j.onEachHost()
	if err != nil {
		return err
	}
	task.Clue = j.clue
	text, _ := json.Marshal(task) // it is plain data
	program, _ := os.Executable()
	// One plain word, since a launcher may pass it through a shell.
	words := append(start.Args, program, SampleCommand, string(j.dir), base64.RawURLEncoding.EncodeToString(text))
	command := exec.CommandContext(ctx, start.Path, words[1:]...)
	command.Args[0], command.Env, command.Dir = words[0], start.Env, start.Dir
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	if said, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %.500s", plain.Command(start.Args...), err, said)
	}
	return nil
}

// SampleHost is what SampleCommand runs.
func SampleHost(arguments []string) error {
	errMisused := errors.New("this command is for unhang's own use")
	if len(arguments) != 2 {
		return errMisused
	}
	var task errand
	if text, err := base64.RawURLEncoding.DecodeString(arguments[1]); err != nil || json.Unmarshal(text, &task) != nil {
		return errMisused
	}
	h := newHost(store.Dir(arguments[0]), task.Clue.Ranks(process.Self()))
	if task.Board == "" {
		return h.sampleFirst()
	}
	return serve(h, transport.Board(filepath.Join(arguments[0], task.Board)))
}

// serve answers the attached process until that hangs up.
func serve(h *host, board transport.Board) error {
	if !h.claim(board) {
		return nil
	}
	secret, err := board.Read(nil)
	if err != nil {
		return err
	}
	connection, err := transport.Dial(secret, board.Addresses(), hostProtocol)
	if err != nil {
		return fmt.Errorf("%s cannot connect to unhang; open the firewall, or name a reachable interface with --listen: %w", h.name, err)
	}
	transport.RPC(hostService, h)(connection)
	return nil
}
