package controller

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"unhang/controller/launch"
	"unhang/controller/protocol"
	"unhang/controller/rerun"
	"unhang/controller/transport"
	"unhang/internal/catalog"
	"unhang/session"
)

// clearLeftovers tidies up after the runs on this host that were killed.
func clearLeftovers() {
	const latest, longestBuild = 50, time.Hour
	for _, parent := range []string{catalog.Home(), temporaryHome()} {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries[max(0, len(entries)-latest):] {
			if path := filepath.Join(parent, entry.Name()); parent == temporaryHome() && isAbandoned(path) {
				clearSession(path)
				_ = os.RemoveAll(path)
			} else if _, err := os.Stat(filepath.Join(path, reserveFile)); err == nil && isAbandoned(path) {
				clearSession(path)
			}
		}
	}
	if cache, err := launch.CacheDir(); err == nil {
		builds, _ := filepath.Glob(filepath.Join(cache, "build-*"))
		for _, build := range builds {
			if info, err := os.Stat(build); err == nil && time.Since(info.ModTime()) > longestBuild {
				_ = os.RemoveAll(build)
			}
		}
	}
}

// isAbandoned is false while the controller or its agent lives.
func isAbandoned(path string) bool {
	s, err := session.Open(path)
	if err != nil {
		return false
	}
	defer s.Close()
	return !agentAnswers(path) && !s.Owner.Alive() && s.Owner.User == os.Getuid()
}

// agentAnswers is true while an agent on this host records into the session.
func agentAnswers(path string) bool {
	var config protocol.Config
	if _, err := transport.BoardOf(path).Read(&config); err != nil {
		return false
	}
	connection, err := net.Dial("unixpacket", "@"+config.Socket)
	if err == nil {
		connection.Close()
	}
	return err == nil
}

func clearSession(path string) {
	rerun.AsideOf(path).PutBack(path, false)
	transport.BoardOf(path).Remove()
	var partial []string
	for _, dir := range []string{".", "*", "jobs/*", "jobs/*/hosts/*"} {
		found, _ := filepath.Glob(filepath.Join(path, dir, ".partial-*"))
		partial = slices.Concat(partial, found)
	}
	for _, name := range append(partial, filepath.Join(path, reserveFile)) {
		_ = os.RemoveAll(name)
	}
}
