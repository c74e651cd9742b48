package record

import (
	"slices"
	"strings"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/stat"
)

// Site is a place in the program from which MPI is called.
type Site struct {
	ID journal.SiteID `json:"id"`
	// Frame is the innermost of the user's own code. If the path has none, the innermost named function stands in.
	stat.Frame
	// Path has the user's frames that led there, outermost first, if call paths were recorded.
	// One line that is reached in two ways is then two sites. Where Frame only stands in, so do these.
	Path []stat.Frame `json:"path,omitempty"`
	// Library is the library function that Frame calls, such as "VecNorm". It is empty if Frame calls MPI itself.
	Library string `json:"library,omitempty"`
	// Whole is the call path with the libraries' frames in it, outermost first. It is nil if that is CallPath.
	Whole []stat.Frame `json:"whole_path,omitempty"`
}

// NewSite finds the user's frames in a path, which is outermost first and has its libraries marked. It keeps the slice.
func NewSite(id journal.SiteID, whole []stat.Frame) Site {
	site := Site{ID: id}
	if len(whole) == 0 {
		return site
	}
	own := stat.Innermost(whole)
	if own < 0 {
		own = len(whole) - 1
	}
	site.Frame = whole[own]
	site.Library = stat.LibraryCall(whole, own)
	if own > 0 {
		site.Path = whole[:own:own]
	}
	isLibrary := func(frame stat.Frame) bool { return frame.InLibrary }
	if site.Own() && slices.ContainsFunc(site.Path, isLibrary) {
		site.Path = slices.DeleteFunc(slices.Clone(site.Path), isLibrary)
	}
	if len(site.Path)+1 < len(whole) {
		site.Whole = whole
	}
	return site
}

// String is "file.c:42", else "solve [module+0x1a2b]", else "module+0x1a2b". It is empty for a site that is not known.
func (s Site) String() string { return s.Place() }

// Called says what the user's code called here: "VecNorm, called at app.c:5", or "MPI_Recv (app.c:12)".
func (s Site) Called(call mpi.Call) string {
	switch {
	case s.Library != "":
		return s.Label()
	case s.String() == "":
		return call.String()
	}
	return call.String() + " (" + s.Label() + ")"
}

// Label is for where the MPI call is named already: "VecNorm, called at app.c:5", or "app.c:12".
func (s Site) Label() string {
	switch {
	case s.Library != "":
		return s.Library + ", called at " + s.String()
	case s.InLibrary && s.Function != "" && s.Line > 0:
		return s.Function + " [" + s.String() + "]" // the user does not know that file
	}
	return s.String()
}

// At follows the name of an MPI call: " in VecNorm, called at app.c:5", or " at app.c:12". It is empty for a site that is not known.
func (s Site) At() string {
	switch {
	case s.Library != "":
		return " in " + s.Label()
	case s.String() == "":
		return ""
	}
	return " at " + s.Label()
}

// CallPath returns Path and then the site's own frame.
func (s Site) CallPath() []stat.Frame { return append(slices.Clip(s.Path), s.Frame) }

// WholePath is CallPath with the libraries' frames. It must not be changed.
func (s Site) WholePath() []stat.Frame {
	if s.Whole != nil {
		return s.Whole
	}
	return s.CallPath()
}

// Lines names the site by its source lines, which the compiler's copies of one call share. Without lines it has addresses.
// It tells apart the MPI calls inside one call of a library.
func (s Site) Lines() string {
	whole := s.WholePath()
	last := whole[len(whole)-1]
	var lines strings.Builder
	lines.WriteString(last.File + "\x00" + last.Site())
	for _, frame := range whole[:len(whole)-1] {
		lines.WriteString("\x00" + frame.Site())
	}
	return lines.String()
}
