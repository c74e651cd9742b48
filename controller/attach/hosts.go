package attach

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/rpc"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"unhang/controller/transport"
	"unhang/internal/rankset"
)

const (
	hostProtocol = "unhang-attached"
	hostService  = "Host"
	// callLimit allows for a launcher that starts a process on each host, and for ranks that are slow to stop.
	callLimit = time.Minute
)

// link is the connection to the process that serves the ranks of one host.
type link struct {
	client *rpc.Client
	ranks  rankset.Set
}

var errSilent = errors.New("a host does not answer")

func call[Answer any](ctx context.Context, client *rpc.Client, method string, question any) (none Answer, _ error) {
	answer := new(Answer) // a late one is still written
	select {
	case done := <-client.Go(hostService+"."+method, question, answer, make(chan *rpc.Call, 1)).Done:
		return *answer, done.Error
	case <-ctx.Done():
		return none, errSilent
	}
}

// hosts are those of an attached job. The others than this one are connected when they are first needed.
type hosts struct {
	job    *Job
	listen string
	pids   map[int]int // of the ranks in the first sample
	local  link

	mutex    sync.Mutex
	others   []link
	stopLast func() // ends the processes on the other hosts; nil if none run
}

func newHosts(job *Job, pids map[int]int, listen string) *hosts {
	near, far := net.Pipe()
	go transport.RPC(hostService, job.here)(far)
	local := link{client: rpc.NewClient(near)}
	for rank := range job.here.ranks {
		local.ranks = local.ranks.Union(rankset.Of(rank))
	}
	return &hosts{job: job, listen: listen, pids: pids, local: local}
}

// ask calls a method on the hosts of some ranks, or of all with the empty set. It returns the answers that came.
func ask[Answer any](ctx context.Context, h *hosts, ranks rankset.Set, method string, question any) ([]Answer, error) {
	links, problem := h.linksTo(ctx, ranks)
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	answers, errs := make([]Answer, len(links)), make([]error, len(links))
	var asking sync.WaitGroup
	for i, to := range links {
		asking.Go(func() { answers[i], errs[i] = call[Answer](ctx, to.client, method, question) })
	}
	asking.Wait()
	var came []Answer
	for i, err := range errs {
		if err == nil {
			came = append(came, answers[i])
		}
		problem = cmp.Or(problem, err)
	}
	return came, problem
}

func (h *hosts) linksTo(ctx context.Context, ranks rankset.Set) (links []link, err error) {
	links = []link{h.local}
	allAreHere := len(h.pids) == h.local.ranks.Len() || !ranks.Empty() && ranks.Minus(h.local.ranks).Empty()
	if !allAreHere {
		h.mutex.Lock()
		defer h.mutex.Unlock()
		if len(h.others) == 0 {
			err = h.connect(ctx)
		}
		links = append(links, h.others...)
	}
	return slices.DeleteFunc(links, func(to link) bool {
		return to.ranks.Empty() || !ranks.Empty() && to.ranks.Intersect(ranks).Empty()
	}), err
}

// connect starts a process on each host, and waits until those have connected that have ranks.
func (h *hosts) connect(ctx context.Context) error {
	h.stopOthers()
	if err := ctx.Err(); err != nil {
		return err
	}
	name := "attached-" + rand.Text()
	board, secret := transport.Board(filepath.Join(string(h.job.dir), name)), transport.NewSecret()
	defer board.Remove()
	waiting, stopWaiting := context.WithTimeout(ctx, callLimit)
	defer stopWaiting()
	arrivals := make(chan link)
	server, err := transport.NewServer(secret, transport.Handlers{hostProtocol: func(connection net.Conn) { h.greet(waiting, connection, arrivals) }})
	if err != nil {
		return err
	}
	defer server.Close()
	addresses, err := server.Listen(h.listen)
	if err != nil {
		return err
	}
	if err := errors.Join(board.Post(secret, name), board.AddAddresses(addresses...)); err != nil {
		return err
	}
	h.job.here.claim(board)
	ended := h.startOthers(name)
	for lacking := len(h.pids) - h.local.ranks.Len(); lacking > 0; {
		select {
		case arrived := <-arrivals:
			h.others = append(h.others, arrived)
			lacking -= arrived.ranks.Len()
		case err := <-ended:
			return cmp.Or(err, errRanksGone)
		case <-waiting.Done():
			return errSilent
		}
	}
	return nil
}

var errRanksGone = errors.New("the ranks on other hosts have ended")

func (h *hosts) startOthers(board string) <-chan error {
	const grace = 5 * time.Second // they end by themselves once their connections are closed
	ctx, cancel := context.WithCancel(context.Background())
	ended, done := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(done)
		ended <- h.job.runOnEachHost(ctx, errand{Board: board})
	}()
	h.stopLast = func() {
		defer cancel()
		defer time.AfterFunc(grace, cancel).Stop()
		<-done
	}
	return ended
}

// greet accepts a host only if it has found the processes of the first sample, and not those of a later launch.
func (h *hosts) greet(ctx context.Context, connection net.Conn, arrivals chan<- link) {
	client := rpc.NewClient(connection)
	pids, _ := call[map[int]int](ctx, client, "Processes", struct{}{})
	var ranks []int
	for rank, pid := range pids {
		if h.pids[rank] == pid {
			ranks = append(ranks, rank)
		}
	}
	if len(ranks) == 0 || len(ranks) < len(pids) {
		client.Close()
		return
	}
	select {
	case arrivals <- link{client, rankset.Of(ranks...)}:
	case <-ctx.Done():
		client.Close()
	}
}

func (h *hosts) stopOthers() {
	for _, other := range h.others {
		other.client.Close()
	}
	h.others = nil
	if h.stopLast != nil {
		h.stopLast()
		h.stopLast = nil
	}
}

func (h *hosts) close() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.local.client.Close()
	h.stopOthers()
}
