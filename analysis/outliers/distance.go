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
	var flow, visits, slower, faster float32
	for left, right := a.regions, b.regions; len(left)+len(right) > 0; {
		var x, y region
		switch {
		case len(right) == 0 || len(left) > 0 && left[0].number < right[0].number:
			x, left = left[0], left[1:]
			slower += x.mean * x.count
		case len(left) == 0 || right[0].number < left[0].number:
			y, right = right[0], right[1:]
			faster += y.mean * y.count
		default:
			x, y, left, right = left[0], right[0], left[1:], right[1:]
			if apart := lkNorm(x.normal, y.normal) / 2 * (x.mean - y.mean); apart > 0 {
				slower += apart * x.count
			} else {
				faster -= apart * y.count
			}
		}
		flow += max(x.probability-y.probability, y.probability-x.probability) * (x.count + y.count)
		visits += x.count + y.count
	}
	life := float64(max(a.Ended-a.Began, b.Ended-b.Began, 1))
	return dissimilarity{float64(flow / max(visits, 1)), float64(slower) / life, float64(faster) / life}
}
