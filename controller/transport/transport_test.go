package transport

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"sync/atomic"
	"testing"
)

// echoServer counts the connections that reach its handler.
func echoServer(t *testing.T, secret Secret) (address string, served *atomic.Int32) {
	served = new(atomic.Int32)
	server, err := NewServer(secret, Handlers{"echo": func(c net.Conn) {
		served.Add(1)
		_, _ = io.Copy(c, c)
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	addresses, err := server.Listen("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	return addresses[0], served
}

func checkEchoes(t *testing.T, connection net.Conn) {
	t.Helper()
	answer := make([]byte, 2)
	_, _ = connection.Write([]byte("hi"))
	if _, err := io.ReadFull(connection, answer); err != nil || string(answer) != "hi" {
		t.Fatalf("the answer is %q (%v)", answer, err)
	}
}

func TestStrangersGetNowhereAndDisturbNothing(t *testing.T) {
	secret := NewSecret()
	address, served := echoServer(t, secret)
	own, err := Dial(secret, []string{address}, "echo")
	if err != nil {
		t.Fatal(err)
	}
	defer own.Close()
	checkEchoes(t, own)

	if _, err := Dial(NewSecret(), []string{address}, "echo"); err == nil {
		t.Error("a server of another session was accepted")
	}
	otherKey, _ := NewSecret().config("echo")
	otherKey.VerifyConnection = nil
	for _, config := range []*tls.Config{otherKey, {InsecureSkipVerify: true, NextProtos: []string{"echo"}}} {
		if stranger, err := tls.Dial("tcp", address, config); err == nil {
			if _, err := stranger.Read(make([]byte, 1)); err == nil {
				t.Error("a stranger got an answer")
			}
			stranger.Close()
		}
	}
	oversized := append([]byte{22, 3, 1, 0x40, 0, 1, 0xff, 0xff, 0xff}, make([]byte, 1<<20)...)
	for _, garbage := range [][]byte{[]byte("GET / HTTP/1.0\r\n\r\n"), bytes.Repeat([]byte{0xff}, 1<<20), oversized} {
		stranger, _ := net.Dial("tcp", address)
		_, _ = stranger.Write(garbage)
		_, _ = io.Copy(io.Discard, stranger) // it returns because the server hangs up
		stranger.Close()
	}
	for range 2 * mostUnproven {
		idle, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		defer idle.Close()
	}

	checkEchoes(t, own)
	later, err := Dial(secret, []string{address}, "echo")
	if err != nil {
		t.Fatal(err)
	}
	defer later.Close()
	if checkEchoes(t, later); served.Load() != 2 {
		t.Errorf("%d connections were served", served.Load())
	}
}

func TestDialPassesOverAddressesThatLeadElsewhere(t *testing.T) {
	secret := NewSecret()
	right, _ := echoServer(t, secret)
	otherSession, _ := echoServer(t, NewSecret())
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	connection, err := Dial(secret, []string{"@unhang-test-nobody", silent.Addr().String(), otherSession, right}, "echo")
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	checkEchoes(t, connection)
}
