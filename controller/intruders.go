package controller

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// intruders are results that did not exist when the recorded job began. A replay
// that came upon one, such as a checkpoint, would take another course.
type intruders []string

const asideSuffix = ".before-replay"

func (files intruders) setAside() {
	for _, path := range files {
		// One that cannot be moved shows as a divergence.
		if _, err := os.Lstat(path + asideSuffix); err != nil {
			_ = os.Rename(path, path+asideSuffix)
		}
	}
}

// putBack keeps the recorded run's results, unless the replay has run to its end and written them anew.
func (files intruders) putBack(finished bool) {
	for _, path := range files {
		if _, err := os.Lstat(path); err == nil && finished {
			_ = os.Remove(path + asideSuffix)
		} else {
			_ = os.Rename(path+asideSuffix, path)
		}
	}
}

// asideFile lists a replay's intruders, in case it is killed before it has put them back.
const asideFile = "set-aside"

func (r *Run) setIntrudersAside() {
	if len(r.intruders) > 0 {
		list, _ := json.Marshal(r.intruders)
		_ = os.WriteFile(filepath.Join(string(r.dir), asideFile), list, 0o600)
		r.intruders.setAside()
	}
}
