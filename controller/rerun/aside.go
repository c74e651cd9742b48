package rerun

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// Aside has the results that did not exist when the recorded job began. A replay that came
// upon one, such as a checkpoint, would take another course. So they are moved away meanwhile.
type Aside []string

const (
	asideSuffix = ".before-replay"
	// asideList, in the replay's session, names them in case it is killed before it has put them back.
	asideList = "set-aside"
)

// Move sets the files aside for the replay that writes this session.
func (files Aside) Move(session string) {
	if len(files) == 0 {
		return
	}
	list, _ := json.Marshal(files)
	_ = os.WriteFile(filepath.Join(session, asideList), list, 0o600)
	for _, path := range files {
		// One that cannot be moved shows as a divergence.
		if _, err := os.Lstat(path + asideSuffix); err != nil {
			_ = os.Rename(path, path+asideSuffix)
		}
	}
}

// PutBack keeps the recorded run's results, unless the replay has finished and written them anew.
func (files Aside) PutBack(session string, finished bool) {
	for _, path := range files {
		if _, err := os.Lstat(path); err == nil && finished {
			_ = os.Remove(path + asideSuffix)
		} else {
			_ = os.Rename(path+asideSuffix, path)
		}
	}
	_ = os.Remove(filepath.Join(session, asideList))
}

// AsideOf returns what a replay that was killed had set aside.
func AsideOf(session string) (files Aside) {
	list, _ := os.ReadFile(filepath.Join(session, asideList))
	_ = json.Unmarshal(list, &files) // without a list there are none
	return files
}
