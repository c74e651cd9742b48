package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/rpc"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"unhang/controller/transport"
)

const retryPause = 500 * time.Millisecond

// uplink is the way to the controller of an agent that a rank has started.
type uplink struct {
	board  transport.Board
	secret transport.Secret
	server *transport.Server
	// abandoned is true once the controller, having been reached, is known to be gone.
	abandoned atomic.Bool
}

// ask calls a method of the Registry.
func (u *uplink) ask(calls func(registry *rpc.Client) error) (addresses []string, err error) {
	connection, addresses, err := u.board.Reach(u.secret, rootProtocol)
	if err != nil {
		return addresses, err
	}
	registry := rpc.NewClient(connection)
	defer registry.Close()
	_ = connection.SetDeadline(time.Now().Add(10 * time.Minute))
	return addresses, calls(registry)
}

// enrol tries until it has a place in the tree. It passes on when the session began, by this host's clock.
func (a *agent) enrol(began chan<- time.Time) (parent []string) {
	u := a.uplink
	for attempt := 1; ; attempt++ {
		addresses, err := u.ask(func(registry *rpc.Client) error {
			start, err := sessionStart(registry)
			if err != nil {
				return err
			}
			select {
			case began <- start:
			default:
			}
			return registry.Call("Registry.Enrol", u.listen(), &parent)
		})
		if err == nil {
			return parent
		}
		if attempt == 1 && len(addresses) > 1 {
			_ = u.board.Complain(transport.Unreachable, fmt.Sprintf("the agent on %s cannot reach this host at %s", a.hostName, strings.Join(addresses[1:], " or ")))
		}
		time.Sleep(time.Duration(min(attempt, 20)) * retryPause)
	}
}

// listen opens a port for children, unless the controller is on this host.
func (u *uplink) listen() []string {
	if len(u.board.Addresses()) < 2 {
		return nil
	}
	addresses, _ := u.server.Listen("") // without any, children go to the root
	return addresses
}

// sessionStart trusts the quickest of a few round trips.
func sessionStart(registry *rpc.Client) (start time.Time, err error) {
	quickest := time.Duration(1 << 62)
	for range 3 {
		var elapsed time.Duration
		asked := time.Now()
		if err := registry.Call("Registry.Elapsed", struct{}{}, &elapsed); err != nil {
			return start, err
		}
		if trip := time.Since(asked); trip < quickest {
			quickest, start = trip, asked.Add(trip/2-elapsed)
		}
	}
	return start, nil
}

// stayLinked serves its parent, and when that is lost the root, until it is told to quit.
func (a *agent) stayLinked(parent []string) {
	u := a.uplink
	for !a.quitting.Load() {
		connection, err := transport.Dial(u.secret, parent, childProtocol)
		if err == nil {
			a.stage.parent.Store(new(parent))
		}
		if parent = nil; err != nil {
			connection, _, err = u.board.Reach(u.secret, childProtocol)
		}
		if err == nil {
			a.serveParent(connection, true)
			continue
		}
		u.abandoned.Store(errors.Is(err, fs.ErrNotExist) || refusedEverywhere(err))
		time.Sleep(retryPause)
	}
}

// refusedEverywhere tells a controller that has gone from a link that is cut.
func refusedEverywhere(err error) bool {
	if several, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range several.Unwrap() {
			if !refusedEverywhere(each) {
				return false
			}
		}
		return true
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}

// serveParent returns once the parent has hung up or, if that counts, has fallen silent.
func (a *agent) serveParent(connection net.Conn, mindSilence bool) {
	a.linked.Store(true)
	defer a.loseStagingParent()
	defer a.unlinked.raise()
	defer a.linked.Store(false)
	if mindSilence {
		defer a.tree.whenParentIsSilent(func() { connection.Close() }).Stop()
	}
	transport.RPC(treeService, a.tree)(connection)
}
