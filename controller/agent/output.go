package agent

import (
	"os"
	"sync"

	"unhang/internal/store"
	"unhang/session"
)

// stream is one of the job's two outputs.
type stream struct{ from, to *os.File }

// takeOverOutput does what a controller that was killed did, so that the job does not die of SIGPIPE. It returns when the job has ended.
func (a *agent) takeOverOutput() {
	stored, storeErr := a.Session.CreateOutput(store.KeptOutput)
	var storing sync.Mutex
	var readers sync.WaitGroup
	for i, s := range a.streams {
		readers.Go(func() {
			buffer := make([]byte, 64<<10)
			for {
				n, err := s.from.Read(buffer)
				if err != nil {
					return
				}
				if storing.Lock(); storeErr == nil {
					storeErr = stored.Append(session.Stdout+session.Stream(i), buffer[:n])
				}
				storing.Unlock()
				_, _ = s.to.Write(buffer[:n]) // the user's reader may have gone with the controller
			}
		})
	}
	readers.Wait()
}

// LetGo closes the agent's end of one of the job's outputs, whose reader has gone.
func (t *Tree) LetGo(which session.Stream, _ *struct{}) error {
	return broadcast(t, "LetGo", which, func(a *agent, which session.Stream) {
		if from := a.streams[which-session.Stdout].from; from != nil {
			from.Close()
		}
	})
}
