package stepping

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"unhang/controller/protocol"
	"unhang/internal/rankset"
	"unhang/session"
)

// Breakpoint picks the receives, or with Call or Stop the calls, that meet all of its conditions. A zero field is no condition.
type Breakpoint struct {
	Ranks   rankset.Set `json:"ranks,omitzero"`
	Receive uint64      `json:"receive,omitempty"`
	Senders rankset.Set `json:"senders,omitzero"`
	Tag     *int32      `json:"tag,omitempty"`
	// Site is "file.c:42" or a function: that of the call, or of the receive, its probe or its send.
	Site string `json:"site,omitempty"`
	// Call is a name such as "MPI_Allreduce", AnyCall or AnyCollective.
	Call string            `json:"call,omitempty"`
	Stop protocol.CallStop `json:"stop,omitzero"`
}

// ParseReceive reads "3:17", rank 3's 17th receive.
func ParseReceive(text string) (rank int, n uint64, err error) {
	before, after, _ := strings.Cut(text, ":")
	number, rankErr := strconv.ParseUint(before, 10, 31)
	if n, err = strconv.ParseUint(after, 10, 64); rankErr != nil || err != nil || n == 0 {
		return 0, 0, fmt.Errorf("%q is no receive; write RANK:N, such as 3:17, with N from 1", text)
	}
	return int(number), n, nil
}

// ParseBreakpoint reads conditions such as "rank=0-3 from=2 tag=7 site=app.c:42".
// "3:17", "3@17", "MPI_Bcast" and "app.c:42" may stand alone.
func ParseBreakpoint(text string) (b Breakpoint, err error) {
	words := strings.Fields(text)
	if len(words) == 0 {
		return b, errors.New("a breakpoint needs a condition: RANK:N, RANK@N, rank=, n=, from=, tag=, call= or site=")
	}
	for _, word := range words {
		if err := b.set(word); err != nil {
			return b, fmt.Errorf("cannot break on %q: %w", word, err)
		}
	}
	if !b.atReceives() && (b.Receive != 0 || !b.Senders.Empty()) {
		return b, errors.New("n= and from= pick receives, and cannot go with a call; RANK@N names a call by its number")
	}
	if b.Stop.Number != 0 && (b.Call != "" || b.Site != "" || b.Tag != nil || b.Ranks.Len() != 1) {
		return b, errors.New("RANK@N names one call, and takes no other condition")
	}
	return b, nil
}

func (b *Breakpoint) set(condition string) (err error) {
	name, value, named := strings.Cut(condition, "=")
	switch {
	case !named && strings.Trim(condition, "0123456789:") == "":
		var rank int
		rank, b.Receive, err = ParseReceive(condition)
		b.Ranks = rankset.Of(rank)
	case !named && NamesCall(condition):
		var rank int
		rank, b.Stop, err = ParseCall(condition)
		b.Ranks = rankset.Of(rank)
	case !named && strings.HasPrefix(strings.ToUpper(condition), "MPI_") && callNamed(condition) != 0:
		b.Call = callNamed(condition).String()
	case !named:
		b.Site = condition
	case value == "":
		err = errors.New("it lacks a value")
	case name == "rank":
		b.Ranks, err = rankset.Parse(value)
	case name == "from":
		b.Senders, err = rankset.Parse(value)
	case name == "site":
		b.Site = value
	case name == "call":
		b.Call, err = parseCallName(value)
	case name == "n":
		if b.Receive, err = strconv.ParseUint(value, 10, 64); err != nil || b.Receive == 0 {
			err = errors.New("receives are numbered from 1")
		}
	case name == "tag":
		tag, parseErr := strconv.ParseUint(value, 10, 31)
		if b.Tag = new(int32(tag)); parseErr != nil {
			err = errors.New("a tag is a number from 0")
		}
	default:
		err = errors.New("the conditions are rank=, n=, from=, tag=, call= and site=")
	}
	return err
}

// String writes what ParseBreakpoint reads.
func (b Breakpoint) String() string {
	if b.Stop.Number != 0 && !b.Ranks.Empty() {
		return b.Stop.Name(b.Ranks.First())
	}
	var words []string
	add := func(set bool, name string, value any) {
		if set {
			words = append(words, fmt.Sprint(name, "=", value))
		}
	}
	add(!b.Ranks.Empty(), "rank", b.Ranks)
	add(b.Receive > 0, "n", b.Receive)
	add(!b.Senders.Empty(), "from", b.Senders)
	if b.Tag != nil {
		add(true, "tag", *b.Tag)
	}
	add(b.Call != "", "call", b.Call)
	add(b.Site != "", "site", b.Site)
	return strings.Join(words, " ")
}

// siteMatcher tells whether a site has a name. It is not safe for concurrent use.
type siteMatcher struct {
	sites   map[session.SiteID]session.Site
	answers map[siteQuestion]bool
}

type siteQuestion struct {
	name string
	site session.SiteID
}

func newSiteMatcher(sites map[session.SiteID]session.Site) siteMatcher {
	return siteMatcher{sites, map[siteQuestion]bool{}}
}

func (m siteMatcher) isAt(name string, id session.SiteID) bool {
	answer, known := m.answers[siteQuestion{name, id}]
	if !known {
		site := m.sites[id]
		isLine := strings.HasSuffix(fmt.Sprint("/", site.File, ":", site.Line), "/"+strings.TrimPrefix(name, "/"))
		answer = isLine || site.Function == name || site.Library == name || site.String() == name
		m.answers[siteQuestion{name, id}] = answer
	}
	return answer
}

// Matcher returns a test for the receives that any of the breakpoints picks. It is not safe for concurrent use.
func Matcher(sites map[session.SiteID]session.Site, breakpoints []Breakpoint) func(rank int, receive session.Receive) bool {
	isAt := newSiteMatcher(sites).isAt
	return func(rank int, r session.Receive) bool {
		return slices.ContainsFunc(breakpoints, func(b Breakpoint) bool {
			return b.atReceives() && (b.Ranks.Empty() || b.Ranks.Contains(rank)) && (b.Receive == 0 || b.Receive == r.N) &&
				(b.Senders.Empty() || b.Senders.Contains(int(r.Source))) && (b.Tag == nil || *b.Tag == r.Tag) &&
				(b.Site == "" || isAt(b.Site, r.Site) || isAt(b.Site, r.ProbeSite) || isAt(b.Site, r.SendSite))
		})
	}
}

// NextBreak finds the logically first coming receive that a breakpoint picks.
func NextBreak(r *Record, at protocol.Position, breakpoints []Breakpoint) protocol.Position {
	if len(breakpoints) == 0 {
		return nil
	}
	definitions, _ := r.job.Definitions() // OpenRecord has read them
	var ranks rankset.Set
	for _, b := range breakpoints {
		ranks = ranks.Union(b.ranksAhead(r, at))
	}
	return position(first(r, r.byRank(at), ranks, Matcher(definitions.Sites, breakpoints)))
}

// ranksAhead returns the ranks that may yet come to the breakpoint. One that all have passed costs no search.
func (b Breakpoint) ranksAhead(r *Record, at protocol.Position) rankset.Set {
	var ahead []int
	for rank := range r.receives {
		isMeant := b.Ranks.Empty() || b.Ranks.Contains(rank)
		if isMeant && b.atReceives() && (b.Receive == 0 || b.Receive > at[rank]) {
			ahead = append(ahead, rank)
		}
	}
	return rankset.Of(ahead...)
}
