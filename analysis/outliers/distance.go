package outliers

// dissimilarity is how two compressed models differ, each part from 0 for not at all.
type dissimilarity struct {
	// flow is the difference in probabilities, averaged over the regions' visits.
	flow float64
	// slower and faster sum the Lk-norms of the regions in which the first is so. Each is weighted by
	// the share of the run that the difference takes, or microseconds would count as much as minutes.
	slower, faster float64
}

// flowWeight is the share of the run that an entirely different flow is worth.
const flowWeight = 0.1

func (d dissimilarity) total() float64 { return flowWeight*d.flow + d.slower + d.faster }

// blame leaves out being faster, which holds up no one.
func (d dissimilarity) blame() float64 { return flowWeight*d.flow + d.slower }

func compare(a, b *profile) dissimilarity {
	var flow, visits, apart, ahead float32 // apart is slower plus faster, and ahead slower minus faster
	alone := func(r *region, sign float32) {
		flow, visits, apart, ahead = flow+r.probability*r.count, visits+r.count, apart+r.mean*r.count, ahead+sign*r.mean*r.count
	}
	table, i, k := lkNorms(), 0, 0
	for i < len(a.regions) || k < len(b.regions) {
		switch {
		case k == len(b.regions) || i < len(a.regions) && a.regions[i].number < b.regions[k].number:
			alone(&a.regions[i], 1)
			i++
		case i == len(a.regions) || b.regions[k].number < a.regions[i].number:
			alone(&b.regions[k], -1)
			k++
		default:
			x, y := &a.regions[i], &b.regions[k]
			count := x.count + y.count
			time := table.between(x.normal, y.normal) / 2 * (x.mean - y.mean) * count / 2
			flow, visits, apart, ahead = flow+magnitude(x.probability-y.probability)*count, visits+count, apart+magnitude(time), ahead+time
			i, k = i+1, k+1
		}
	}
	life := float64(max(a.Ended-a.Began, b.Ended-b.Began, 1))
	return dissimilarity{float64(flow / max(visits, 1)), float64(apart+ahead) / 2 / life, float64(apart-ahead) / 2 / life}
}
