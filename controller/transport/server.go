package transport

import (
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/rpc"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	handshakeLimit = 10 * time.Second
	// Beyond this, the oldest connection that has proven nothing is dropped, so that idle strangers cost little.
	mostUnproven = 256
)

// Handlers take the connections for each protocol, and own them.
type Handlers map[string]func(net.Conn)

// RPC returns a handler that serves the methods of receiver over net/rpc, under name.
func RPC(name string, receiver any) func(net.Conn) {
	server := rpc.NewServer()
	if err := server.RegisterName(name, receiver); err != nil {
		panic(err) // the receiver's type is at fault
	}
	return func(connection net.Conn) { server.ServeConn(connection) }
}

// Server accepts the connections of a session's other processes.
type Server struct {
	config   *tls.Config
	handlers Handlers

	mutex     sync.Mutex
	listeners []net.Listener
	unproven  []net.Conn
}

// NewServer listens nowhere yet.
func NewServer(secret Secret, handlers Handlers) (*Server, error) {
	config, err := secret.config(slices.Sorted(maps.Keys(handlers))...)
	return &Server{config: config, handlers: handlers}, err
}

// ListenLocally opens no network port. It returns the address.
func (s *Server) ListenLocally(name string) (string, error) {
	listener, err := net.Listen("unix", "@"+name)
	if err != nil {
		return "", err
	}
	s.serve(listener)
	return "@" + name, nil
}

// Listen opens a port, and returns the addresses under which other hosts may find it.
// where is an interface, an address or a host name, perhaps with a port; empty is everywhere.
func (s *Server) Listen(where string) (addresses []string, err error) {
	host, port, err := net.SplitHostPort(where)
	if err != nil {
		host, port = where, "0"
	}
	if card, err := net.InterfaceByName(host); err == nil {
		own := usable(card.Addrs())
		if len(own) == 0 {
			return nil, fmt.Errorf("the interface %s has no address", host)
		}
		host = own[0].String()
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, err
	}
	s.serve(listener)
	bound := listener.Addr().(*net.TCPAddr)
	own := []net.IP{bound.IP}
	if bound.IP.IsUnspecified() {
		own = usable(net.InterfaceAddrs())
	}
	for _, ip := range own {
		addresses = append(addresses, net.JoinHostPort(ip.String(), strconv.Itoa(bound.Port)))
	}
	return addresses, nil
}

// usable has those that another host could reach, or failing that the loopback's.
func usable(addresses []net.Addr, _ error) []net.IP {
	var global, loopback []net.IP
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			global = append(global, network.IP)
		} else if ok && network.IP.IsLoopback() {
			loopback = append(loopback, network.IP)
		}
	}
	if len(global) == 0 {
		return loopback
	}
	return global
}

func (s *Server) serve(listener net.Listener) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.listeners = append(s.listeners, listener)
	go func() {
		for {
			connection, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
				time.Sleep(10 * time.Millisecond) // out of descriptors, for now
				continue
			}
			s.admit(connection)
			go s.greet(connection)
		}
	}()
}

func (s *Server) admit(connection net.Conn) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.unproven = append(s.unproven, connection); len(s.unproven) > mostUnproven {
		s.unproven[0].Close()
		s.unproven = s.unproven[1:]
	}
}

func (s *Server) greet(connection net.Conn) {
	secure := tls.Server(connection, s.config)
	_ = connection.SetDeadline(time.Now().Add(handshakeLimit))
	err := secure.Handshake()
	_ = connection.SetDeadline(time.Time{})
	s.mutex.Lock()
	s.unproven = slices.DeleteFunc(s.unproven, func(other net.Conn) bool { return other == connection })
	s.mutex.Unlock()
	if handler := s.handlers[secure.ConnectionState().NegotiatedProtocol]; err == nil && handler != nil {
		handler(abrupt{secure})
	} else {
		connection.Close()
	}
}

// Close stops listening. Connections that handlers own stay open.
func (s *Server) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, listener := range s.listeners {
		listener.Close()
	}
}

// abrupt closes without TLS's farewell, which would wait for a host that is frozen.
type abrupt struct{ *tls.Conn }

func (c abrupt) Close() error { return c.NetConn().Close() }
