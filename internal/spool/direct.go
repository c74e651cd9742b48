// Package spool writes files below one directory, either at once or by way of
// local storage, so that a slow shared file system never holds up the writer.
package spool

import (
	"errors"
	"os"
	"path/filepath"
)

// Store takes changes to files, by their names below a directory. They take effect in order, and are private to the user.
type Store interface {
	Append(name string, data []byte) error
	// Replace works in one step, so that a reader never sees half of a file.
	Replace(name string, data []byte) error
	Remove(name string) error
}

// Direct is a Store that writes to a directory at once.
type Direct string

func (d Direct) path(name string) string { return filepath.Join(string(d), name) }

func (d Direct) openLog(name string) (*os.File, error) {
	return os.OpenFile(d.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// Append implements Store.
func (d Direct) Append(name string, data []byte) error {
	file, err := d.openLog(name)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// Replace implements Store.
func (d Direct) Replace(name string, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(d.path(name)), ".partial-")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), d.path(name))
	}
	if err != nil {
		os.Remove(file.Name())
	}
	return err
}

// Remove implements Store.
func (d Direct) Remove(name string) error { return os.Remove(d.path(name)) }
