package controller

import (
	"unhang/controller/staging"
	"unhang/controller/transport"
)

// Staging says which libraries and Python modules are read once for the whole job.
type Staging struct {
	On       bool
	Prefixes []string // empty is all network file systems
	Limit    int64    // of each host's cache; zero is staging.DefaultLimit
}

// prepareStaging fails only for prefixes that are wrong. Whatever else is amiss, the job runs without staging.
func (r *Run) prepareStaging(s *shim) (err error) {
	o := r.options.Staging
	if !o.On {
		return nil
	}
	areas, err := staging.NamedAreas(o.Prefixes)
	if err != nil {
		return err
	}
	if len(areas) == 0 {
		areas = staging.SharedAreas()
	}
	if len(areas) == 0 {
		r.notify("--stage-libs has nothing to do, since this host mounts no network file system; --stage-libs=PREFIX stages any directory")
		return nil
	}
	if s.Cache == "" {
		s.Cache, err = CacheDir()
	}
	if err == nil {
		s.audit, s.preload, err = s.WithStaging(s.preload)
	}
	if err != nil {
		r.notify("nothing is staged: " + err.Error())
		return nil
	}
	s.staging = staging.Config{Areas: areas, Limit: o.Limit, Place: r.options.Spool}
	return nil
}

// startReader adds the job's one reader to the handlers. Where it has no cache, config loses its areas.
func (r *Run) startReader(config *staging.Config, handlers transport.Handlers) {
	if len(config.Areas) == 0 {
		return
	}
	n := &r.network
	warn := func(text string) {
		if !r.heard[text] { // agents have the same troubles
			r.heard[text] = true
			r.warn(text)
		}
	}
	reader, err := staging.NewReader(*config,
		func() { _ = n.agents.ForgetStaged(struct{}{}, nil) },
		func(text string) { r.enqueue(func() { warn(text) }) })
	if err != nil {
		warn(err.Error())
		config.Areas = nil
		return
	}
	n.reader, handlers[staging.Protocol] = reader, reader.Serve
}
