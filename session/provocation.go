package session

// Provocation says what unhang did to bring an order about.
type Provocation struct{}
