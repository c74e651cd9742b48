package follow

import (
	"cmp"
	"context"
	"slices"

	"unhang/stat"
)

// mostHits is how often one breakpoint traps. A loop of a billion rounds costs no more than one of so many.
const mostHits = 64

// probe is a breakpoint with a purpose.
type probe struct {
	address uint64
	// hit may step the thread. It returns where that then stands.
	hit func(context.Context, stat.Stop) (stat.Stop, error)
	// wornOut, unless nil, is called when it has been hit too often, and is removed.
	wornOut func()
	// goesLast is true for the one that steps.
	goesLast bool
	hits     int
}

type probes struct {
	tracee *stat.Tracee
	at     map[uint64][]*probe
	err    error // the first failure to set one
}

func (all *probes) add(p *probe) {
	if err := all.tracee.SetBreakpoints(p.address); err != nil {
		all.err = cmp.Or(all.err, err)
		return
	}
	if p.goesLast {
		all.at[p.address] = append(all.at[p.address], p)
	} else {
		all.at[p.address] = slices.Insert(all.at[p.address], 0, p)
	}
}

// watch adds one that does not step.
func (all *probes) watch(address uint64, hit func(stat.Stop), wornOut func()) *probe {
	p := &probe{address: address, wornOut: wornOut, hit: func(_ context.Context, stop stat.Stop) (stat.Stop, error) {
		hit(stop)
		return stop, nil
	}}
	all.add(p)
	return p
}

func (all *probes) remove(p *probe) {
	if i := slices.Index(all.at[p.address], p); i >= 0 {
		all.at[p.address] = slices.Delete(all.at[p.address], i, i+1)
		all.tracee.ClearBreakpoints(p.address)
	}
}

// visit serves a stop, and any further probe at which a step ends. The hits of other threads only count.
func (all *probes) visit(ctx context.Context, stop stat.Stop, thread int) (err error) {
	for stepped := true; stepped && err == nil; {
		stepped = false
		for _, p := range slices.Clone(all.at[stop.PC]) {
			if stop.Thread == thread {
				stop, err = p.hit(ctx, stop)
				stepped = p.goesLast
			}
			if p.hits++; p.hits == mostHits {
				if all.remove(p); p.wornOut != nil {
					p.wornOut()
				}
			}
		}
	}
	return cmp.Or(err, all.err)
}
