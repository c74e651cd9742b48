// Package transport connects the processes of one session. Every connection is
// TLS 1.3, and both ends prove that they know the session's secret.
package transport

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
)

// Secret is the seed of the one key that all processes of a session share.
type Secret [ed25519.SeedSize]byte

// NewSecret draws one.
func NewSecret() (secret Secret) {
	_, _ = rand.Read(secret[:]) // it never fails
	return secret
}

var errStranger = errors.New("the other end belongs to another session")

// config accepts exactly the session's key. No dates are checked, since hosts' clocks may disagree.
func (s Secret) config(protocols ...string) (*tls.Config, error) {
	key := ed25519.NewKeyFromSeed(s[:])
	public := key.Public().(ed25519.PublicKey)
	template := &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: protocols, SessionTicketsDisabled: true,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:   tls.RequireAnyClientCert, InsecureSkipVerify: true, // VerifyConnection takes the place of the chain of trust
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errStranger
			}
			return nil
		},
	}, err
}
