package staging

import (
	"errors"
	"io"
	"net"
	"net/rpc"
	"os"
	"sync"

	"unhang/controller/transport"
)

// Protocol is that of the connections on which a Host asks the next place up the tree.
const Protocol = "unhang-staging"

const (
	serviceName = "Staging"
	pieceSize   = 1 << 20
)

// service is a cache as its children see it.
type service struct {
	cache  *cache
	usable func() bool
}

// Piece names a part of a file.
type Piece struct {
	File   File
	Offset int64
}

var errNoCopy = errors.New("there is no copy")

// Serve answers a child.
func (r *Reader) Serve(child net.Conn) {
	transport.RPC(serviceName, service{r.cache, func() bool { return true }})(child)
}

func (s service) List(dir string, listing *Listing) error {
	if s.usable() {
		*listing = s.cache.listing(dir)
	}
	return nil
}

func (s service) Describe(path string, file *File) error {
	if s.usable() {
		*file = s.cache.file(path)
	}
	return nil
}

func (s service) Read(piece Piece, data *[]byte) error {
	file, err := os.Open(s.cache.copyOf(piece.File))
	if err != nil {
		return errNoCopy
	}
	defer file.Close()
	*data = make([]byte, max(0, min(pieceSize, piece.File.Size-piece.Offset)))
	_, err = file.ReadAt(*data, piece.Offset)
	return err
}

func (s service) Report(inode uint64, _ *struct{}) error {
	s.cache.source.report(inode)
	return nil
}

// parent is the source of a Host.
type parent struct {
	dial   func() (net.Conn, error)
	mutex  sync.Mutex
	client *rpc.Client
}

func (p *parent) connected() (*rpc.Client, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.client == nil {
		connection, err := p.dial()
		if err != nil {
			return nil, err
		}
		p.client = rpc.NewClient(connection)
	}
	return p.client, nil
}

// hangUp fails the calls that wait. The next one dials anew.
func (p *parent) hangUp() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.client != nil {
		p.client.Close()
		p.client = nil
	}
}

// dropIfBroken makes the next call dial anew, unless the error is the parent's own answer.
func (p *parent) dropIfBroken(client *rpc.Client, err error) {
	_, answered := errors.AsType[rpc.ServerError](err)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !answered && client != nil && p.client == client {
		client.Close()
		p.client = nil
	}
}

func call[Answer any](p *parent, method string, question any) (answer Answer, err error) {
	client, err := p.connected()
	if err == nil {
		err = client.Call(serviceName+"."+method, question, &answer)
	}
	if err != nil {
		p.dropIfBroken(client, err)
		return *new(Answer), err
	}
	return answer, nil
}

func (p *parent) list(dir string) Listing {
	listing, _ := call[Listing](p, "List", dir)
	return listing
}

func (p *parent) describe(path string) File {
	file, _ := call[File](p, "Describe", path)
	return file
}

func (p *parent) fetch(file File, to io.Writer) error {
	for offset := int64(0); offset < file.Size; offset += pieceSize {
		data, err := call[[]byte](p, "Read", Piece{file, offset})
		if err == nil {
			_, err = to.Write(data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *parent) report(inode uint64) { _, _ = call[struct{}](p, "Report", inode) }
