package store

import (
	"encoding/json"
	"os"

	"unhang/internal/record"
	"unhang/stat"
)

func (s *Session) readSources() record.Sources {
	all := record.Sources{}
	addSources(all, s.answers().Sources) // first, since they were copied last
	for _, name := range append(s.hostFiles(sourcesSuffix), sourcesFile) {
		var some record.Sources
		if s.storage.readOptional(name, &some) != nil {
			s.storage.doubt(name)
		}
		addSources(all, some)
	}
	return all
}

// AddSources copies the source lines around these frames into the session.
func (d Dir) AddSources(frames []stat.Frame) error {
	sources := record.Sources{}
	if text, err := os.ReadFile(d.path(sourcesFile)); err == nil {
		_ = json.Unmarshal(text, &sources) // what cannot be read is copied anew
	}
	if !sources.Add(frames) {
		return nil
	}
	return writeJSON(d.store(), sourcesFile, sources)
}

// Sources returns the source lines that were copied while the job ran.
func (s *Session) Sources() record.Sources { return s.sources() }
