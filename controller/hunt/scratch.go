package hunt

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"unhang/controller/rerun"
	"unhang/internal/catalog"
	"unhang/internal/record"
	"unhang/session"
)

const scratchPrefix, ownerFile = ".hunt-", "owner.json"

// MakeScratch makes the directory for runs that are not kept. It prefers the place of the user's sessions, which has room for them.
func MakeScratch() (string, error) {
	_ = os.MkdirAll(catalog.Home(), 0o700) // without it the other place serves
	dir, err := makeScratchIn(catalog.Home(), scratchPrefix)
	if err != nil {
		return makeScratchIn(os.TempDir(), "unhang-hunt-")
	}
	return dir, nil
}

// makeScratchIn also removes what killed hunts have left there.
func makeScratchIn(parent, prefix string) (string, error) {
	self := record.ThisProcess()
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if dir := filepath.Join(parent, entry.Name()); entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) && isAbandoned(dir, self.User) {
			_ = os.RemoveAll(dir) // the next hunt tries again
		}
	}
	dir, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return "", err
	}
	text, _ := json.Marshal(self)
	_ = os.WriteFile(filepath.Join(dir, ownerFile), text, 0o600) // at worst it outlives a killed hunt
	return dir, nil
}

func isAbandoned(dir string, user int) bool {
	var owner session.Owner
	text, err := os.ReadFile(filepath.Join(dir, ownerFile))
	return err == nil && json.Unmarshal(text, &owner) == nil && owner.User == user && !owner.Alive()
}

// newSeries keeps the sessions, which lie beside scratch, out of a work directory.
func newSeries(options *Options, scratch string) (*rerun.Series, error) {
	job := &options.Job
	if job.Replay != nil {
		job.Replay.Consent = options.Consent
		job.Replay.Workdir = options.Workdir
	}
	place := rerun.Options{Consent: options.Consent, Workdir: options.Workdir, Directory: job.Directory}
	return rerun.NewSeries(place, job.Replay != nil, filepath.Dir(scratch), job.Output)
}
