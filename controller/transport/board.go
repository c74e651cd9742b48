package transport

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"unhang/internal/spool"
)

// Board is the directory, in a live session, through which its processes find the controller.
// Its files are made at the start and only appended to, since NFS is slow to show new names.
type Board string

const (
	contactFile   = "contact"   // the secret and what every agent needs to know. The shim knows this name too
	addressesFile = "addresses" // of the controller, one a line
	requestsFile  = "requests"  // a line from whoever needs a network port, or has a complaint
)

// BoardOf returns the board of a session directory.
func BoardOf(session string) Board { return Board(filepath.Join(session, "live")) }

func (b Board) path(name string) string { return filepath.Join(string(b), name) }

// Post makes the board.
func (b Board) Post(secret Secret, news any) error {
	var contact bytes.Buffer
	encoder, store := gob.NewEncoder(&contact), spool.Direct(b)
	return errors.Join(encoder.Encode(secret), encoder.Encode(news), os.Mkdir(string(b), 0o700),
		store.Append(addressesFile, nil), store.Append(requestsFile, nil), store.Replace(contactFile, contact.Bytes()))
}

// Read returns the secret, and unless news is nil what was posted with it. It trusts only the user's own board.
func (b Board) Read(news any) (secret Secret, err error) {
	file, err := os.Open(b.path(contactFile))
	if err != nil {
		return secret, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return secret, errors.New("the session is another user's")
	}
	decoder := gob.NewDecoder(file)
	if err = decoder.Decode(&secret); err == nil && news != nil {
		err = decoder.Decode(news)
	}
	return secret, err
}

// Remove takes the board down.
func (b Board) Remove() { _ = os.RemoveAll(string(b)) }

// AddAddresses says where the controller listens.
func (b Board) AddAddresses(addresses ...string) error {
	return spool.Direct(b).Append(addressesFile, []byte(strings.Join(addresses, "\n")+"\n"))
}

// Addresses returns them. The first is for the controller's own host.
func (b Board) Addresses() []string {
	lines, _ := b.lines(addressesFile)
	return lines
}

func (b Board) lines(name string) ([]string, error) {
	text, err := os.ReadFile(b.path(name))
	lines := strings.Split(string(text), "\n")
	return lines[:len(lines)-1], err
}

// Request asks for a network port, perhaps with a complaint for the user.
type Request struct {
	Trouble   Trouble
	Complaint string
}

// Trouble is what a Request complains of.
type Trouble uint8

// The troubles.
const (
	NoTrouble   Trouble = iota
	NoAgent             // none could start on a host
	Unreachable         // an agent works, but without the controller
)

// RequestPort asks the controller to open a network port.
func (b Board) RequestPort() error { return spool.Direct(b).Append(requestsFile, []byte("\n")) }

// Complain is RequestPort, and has the controller tell the user.
func (b Board) Complain(trouble Trouble, complaint string) error {
	line, _ := json.Marshal(Request{trouble, complaint}) // it is plain data
	return spool.Direct(b).Append(requestsFile, append(line, '\n'))
}

// Requests returns all so far.
func (b Board) Requests() []Request {
	lines, _ := b.lines(requestsFile)
	requests := make([]Request, len(lines))
	for i, line := range lines {
		_ = json.Unmarshal([]byte(line), &requests[i]) // an empty or garbled line only asks for a port
	}
	return requests
}

// Age is the time from Post to the latest request, by the file system's clock, which all hosts share.
func (b Board) Age() time.Duration {
	posted, postErr := os.Stat(b.path(contactFile))
	requested, err := os.Stat(b.path(requestsFile))
	if postErr != nil || err != nil {
		return 0
	}
	return max(0, requested.ModTime().Sub(posted.ModTime()))
}

// Reach connects to the controller. If that is on another host and has no port open, it asks and waits for one.
func (b Board) Reach(secret Secret, protocol string) (connection net.Conn, addresses []string, err error) {
	const patience = 5 * time.Second
	var requested time.Time
	for tried := 0; ; time.Sleep(20 * time.Millisecond) {
		if addresses, err = b.lines(addressesFile); err != nil {
			return nil, nil, err
		}
		if len(addresses) > tried {
			tried = len(addresses)
			if connection, err = Dial(secret, addresses, protocol); err == nil || len(addresses) > 1 {
				return connection, addresses, err
			}
		}
		if requested.IsZero() {
			requested, err = time.Now(), b.RequestPort()
		}
		if err != nil || time.Since(requested) > patience {
			return nil, addresses, errors.Join(err, fmt.Errorf("it has not opened a port: %w", syscall.ECONNREFUSED))
		}
	}
}
