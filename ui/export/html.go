// Package export writes a session for people and tools that have no unhang.
package export

import (
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"slices"

	"unhang/internal/history"
	"unhang/internal/memory"
	"unhang/internal/plain"
	"unhang/internal/rankset"
	"unhang/internal/store"
	"unhang/session"
	"unhang/stat"
	"unhang/ui/report"
)

// These keep a page small enough to mail and to open.
const (
	shownRanks       = 64
	shownReceives    = 200
	unfoldedReceives = 10
	shownOutput      = 16 << 10
)

//go:embed page.html
var pageText string

// The template escapes markup. All text from the job also goes through plain, which spells out control characters.
var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
	"text": plain.Text, "lines": plain.Lines, "command": func(words []string) string { return plain.Text(plain.Command(words...)) },
}).Parse(pageText))

type page struct {
	report.Report
	Started string
	Places  [][]link // of each finding
	Tree    []branch
	Values  valueSections
	Orders  []rankOrder
	// OrderNote says what Orders leaves out.
	OrderNote string
	Sources   []sourceFile
	Output    []session.Line
}

type branch struct {
	*stat.Node
	At       link
	Branches []branch
}

type rankOrder struct {
	Rank     int
	Suspect  bool
	Total    uint64
	Receives []receive
}

// Earlier returns the receives that start folded.
func (o rankOrder) Earlier() []receive { return o.Receives[:max(0, len(o.Receives)-unfoldedReceives)] }

// Latest returns the others.
func (o rankOrder) Latest() []receive { return o.Receives[len(o.Earlier()):] }

type receive struct {
	session.Receive
	OutOfOrder bool
	At, SentAt link
}

// HTML writes one page with a job's findings, call tree, order, source lines and output. It has no script and loads nothing.
func HTML(w io.Writer, s *session.Session, job *session.Job, options stat.Options) error {
	summary, err := report.Of(s, job.Number, report.Options{Options: options})
	if err != nil {
		return err
	}
	moment, err := job.Moment()
	if err != nil {
		return err
	}
	p := page{Report: summary, Started: s.Started.Format("2006-01-02 15:04:05 MST")}
	links := newLinker(s.Sources())
	for _, finding := range p.Findings {
		var places []link
		for _, place := range finding.Places {
			places = append(places, links.toSite(session.Site{Frame: place.Frame}))
		}
		p.Places = append(p.Places, places)
	}
	options.Short = true
	p.Tree = branchesOf(stat.Merge(moment.Samples, options), links)
	p.Values = valueSectionsOf(moment.Variables, report.SuspectsOf(p.Findings))
	if err := p.addOrders(job, links); err != nil {
		return err
	}
	if p.Output, err = s.OutputEnds(shownOutput); err != nil {
		return err
	}
	p.Sources = links.excerpts()
	return pageTemplate.Execute(w, p)
}

func branchesOf(node *stat.Node, links *linker) (branches []branch) {
	for _, child := range node.Children {
		branches = append(branches, branch{child, links.to(child.Frame), branchesOf(child, links)})
	}
	return branches
}

func (p *page) addOrders(job *session.Job, links *linker) error {
	_, dropped, err := job.Operations()
	if errors.Is(err, session.ErrNoJournal) {
		p.OrderNote = fmt.Sprintf("The receives cannot be listed: %v.", err)
		return nil
	}
	if err != nil {
		return err
	}
	p.OrderNote = fmt.Sprintf("This page lists the last %d receives of a rank, for at most %d ranks, suspects first; `unhang order` lists all.", shownReceives, shownRanks)
	if dropped > 0 {
		p.OrderNote += " The journal's size limit dropped the first calls, and clocks count from there."
	}
	counts, err := store.JobOf(job).Receives()
	if err != nil {
		return err
	}
	everyone := rankset.Range(0, job.Ranks-1)
	var suspects rankset.Set
	if len(p.Findings) > 0 {
		suspects = p.Findings[0].Suspects.Intersect(everyone)
	}
	ranks := slices.AppendSeq(slices.Collect(suspects.All()), everyone.Minus(suspects).All())
	for _, rank := range ranks[:min(len(ranks), shownRanks)] {
		p.Orders = append(p.Orders, rankOrder{Rank: rank, Suspect: suspects.Contains(rank), Total: counts[rank].Last})
	}
	err = p.addReceives(job, links)
	if shortage, ok := errors.AsType[*memory.Shortage](err); ok {
		p.Orders, p.OrderNote = nil, fmt.Sprintf("The receives are not listed: %v.", shortage)
		return nil
	}
	return err
}

// addReceives goes through the whole journal, since clocks count from its start.
func (p *page) addReceives(job *session.Job, links *linker) error {
	isDoubtful := false
	for w, err := range store.JobOf(job).Windows(history.Limits{}) {
		if err != nil {
			return err
		}
		for i := range p.Orders {
			p.Orders[i].addLast(w, links)
		}
		isDoubtful = w.Doubtful
	}
	if isDoubtful {
		p.OrderNote += " More was in flight at once than can be followed, so a receive's send and clock may be wrong."
	}
	return nil
}

func (o *rankOrder) addLast(w *history.Window, links *linker) {
	first, last := w.OwnReceives(o.Rank)
	for n := max(first, o.Total-min(o.Total, shownReceives)+1); n <= min(last, o.Total); n++ {
		e := w.Receive(o.Rank, n)
		o.Receives = append(o.Receives, receive{e, w.Ranks[o.Rank].OutOfOrder(n), links.toSite(w.Sites[e.Site]), links.toSite(w.Sites[e.SendSite])})
	}
}
