package outliers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"unhang/internal/mpi"
	"unhang/internal/smm"
	"unhang/internal/store"
	"unhang/session"
)

// baselineFor returns a good run's models with the job's sites.
func baselineFor(in Input, baseline *session.Job) ([]*smm.Model, error) {
	models, err := store.JobOf(baseline).Models()
	if err != nil {
		return nil, err
	}
	definitions, err := baseline.Definitions()
	if err != nil {
		return nil, err
	}
	ours, theirs := sitesOf(in.Models, in.Definitions), sitesOf(models, definitions)
	matches := matchSites(ours, theirs)
	// Every program has these two, and a hung one may have come to few others.
	telling := func(sites []placedSite) []placedSite {
		return where(sites, func(s placedSite) bool { return s.Call.Kind() != mpi.Start && s.Call.Kind() != mpi.End })
	}
	shared := where(telling(theirs), func(s placedSite) bool { _, found := matches[s.Place]; return found })
	if 2*len(shared) < min(len(telling(ours)), len(telling(theirs))) || len(telling(theirs)) == 0 {
		return nil, errors.New("it calls MPI from other places than this job; give a good run of the same program")
	}
	for _, m := range models {
		if m != nil {
			m.Rename(func(place smm.Place) smm.Place { return cmp.Or(matches[place], place) })
		}
	}
	return models, nil
}

type placedSite struct {
	smm.Place
	site session.Site
}

// sitesOf returns the sites that some rank has called, in the order of the source.
func sitesOf(models []*smm.Model, definitions session.Definitions) []placedSite {
	sites := map[smm.Place]placedSite{}
	for _, m := range where(models, func(m *smm.Model) bool { return m != nil }) {
		for _, site := range m.Sites {
			if _, known := sites[site.Place]; !known {
				sites[site.Place] = placedSite{site.Place, definitions.Sites[site.ID]}
			}
		}
	}
	return slices.SortedFunc(maps.Values(sites), func(a, b placedSite) int {
		return cmp.Or(cmp.Compare(a.site.Line, b.site.Line), cmp.Compare(a.site.Offset, b.site.Offset), cmp.Compare(a.site.Lines(), b.site.Lines()))
	})
}

// matchSites finds our place for each of theirs. The program may have been moved, rebuilt or edited in between, so
// it goes by the line and else by the function. Sites that a name does not tell apart are paired in order, if there are as many.
func matchSites(ours, theirs []placedSite) map[smm.Place]smm.Place {
	path := func(s session.Site) (functions string) {
		for _, frame := range s.CallPath() {
			functions += frame.Function + "\x00"
		}
		return functions
	}
	matches, taken := map[smm.Place]smm.Place{}, map[smm.Place]bool{}
	for _, name := range []func(session.Site) string{
		func(s session.Site) string { return filepath.Base(s.File) + path(s) },
		func(s session.Site) string { return s.String() + path(s) },
		path,
	} {
		groups := map[string]*[2][]smm.Place{}
		for side, sites := range [][]placedSite{ours, theirs} {
			for _, s := range sites {
				if _, matched := matches[s.Place]; side == 0 && taken[s.Place] || side == 1 && matched {
					continue
				}
				key := fmt.Sprint(s.Call, name(s.site))
				groups[key] = cmp.Or(groups[key], new([2][]smm.Place))
				groups[key][side] = append(groups[key][side], s.Place)
			}
		}
		for _, group := range groups {
			for i := 0; len(group[0]) == len(group[1]) && i < len(group[0]); i++ {
				matches[group[1][i]], taken[group[0][i]] = group[0][i], true
			}
		}
	}
	return matches
}
