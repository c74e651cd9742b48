package export

import (
	"fmt"
	"maps"
	"slices"

	"unhang/session"
	"unhang/stat"
)

const contextLines = 5

// link is a site, and where the page has its source line, the anchor of that.
type link struct{ Site, Anchor string }

// linker notes the source lines that a page points to.
type linker struct {
	sources session.Sources
	anchors map[string]map[int]string // by file and line
	count   int
}

type sourceFile struct {
	Path     string
	Excerpts [][]sourceLine
}

type sourceLine struct {
	Number       int
	Text, Anchor string
}

func newLinker(sources session.Sources) *linker {
	return &linker{sources: sources, anchors: map[string]map[int]string{}}
}

func (l *linker) to(frame stat.Frame) link {
	if _, found := l.sources[frame.File][frame.Line]; !found {
		return link{Site: frame.Site()}
	}
	if l.anchors[frame.File] == nil {
		l.anchors[frame.File] = map[int]string{}
	}
	anchors := l.anchors[frame.File]
	if anchors[frame.Line] == "" {
		l.count++
		anchors[frame.Line] = fmt.Sprint("line", l.count)
	}
	return link{frame.Site(), anchors[frame.Line]}
}

func (l *linker) toSite(site session.Site) link {
	return link{site.Label(), l.to(site.Frame).Anchor}
}

// excerpts returns the lines around those that were linked to.
func (l *linker) excerpts() (files []sourceFile) {
	for _, path := range slices.Sorted(maps.Keys(l.anchors)) {
		file, last := sourceFile{Path: path}, 0
		for _, linked := range slices.Sorted(maps.Keys(l.anchors[path])) {
			for offset := -contextLines; offset <= contextLines; offset++ {
				number := linked + offset
				text, found := l.sources[path][number]
				if !found || number <= last {
					continue
				}
				if last == 0 || number > last+1 {
					file.Excerpts = append(file.Excerpts, nil)
				}
				excerpt := &file.Excerpts[len(file.Excerpts)-1]
				*excerpt, last = append(*excerpt, sourceLine{number, text, l.anchors[path][number]}), number
			}
		}
		files = append(files, file)
	}
	return files
}
