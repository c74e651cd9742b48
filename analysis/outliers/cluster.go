package outliers

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"

	"unhang/internal/parallel"
)

// Each rank is compared with a constant number of others, so the work grows linearly with the job.
const (
	sampleSize    = 48
	neighbourhood = 24 // of the sample
	trials        = 5
	mostRoles     = 8
)

func sampleOf(profiles []*profile, random *rand.Rand) []*profile {
	var sample []*profile
	for len(sample) < min(sampleSize, len(profiles)) {
		if p := profiles[random.IntN(len(profiles))]; !slices.Contains(sample, p) {
			sample = append(sample, p)
		}
	}
	return sample
}

// roleDistance lets the flow decide the clusters, and the times only which member is the medoid.
// Otherwise a few slow ranks would make a cluster, and excuse each other.
func roleDistance(a, b *profile) float64 {
	d := compare(a, b)
	return d.flow + min(d.slower+d.faster, 1)*roleCost/2
}

// roleCost is what a cluster must save in distance to be worth having.
const roleCost = 0.1

// medoidsOf clusters several samples, and keeps the medoids that fit another sample best.
func medoidsOf(profiles []*profile, random *rand.Rand) (best []*profile) {
	test, least := sampleOf(profiles, random), math.Inf(1)
	for range trials {
		medoids := cluster(sampleOf(profiles, random))
		cost := roleCost * float64(len(medoids))
		for _, p := range test {
			cost += roleDistance(p, medoids[closest(p, medoids)])
		}
		if cost < least {
			best, least = medoids, cost
		}
	}
	return best
}

// cluster adds medoids while that pays. A medoid's own distance does not count, so no rank is a cluster by itself.
func cluster(sample []*profile) (medoids []*profile) {
	distances := make([][]float64, len(sample))
	for i, a := range sample {
		for _, b := range sample {
			distances[i] = append(distances[i], roleDistance(a, b))
		}
	}
	nearest := slices.Repeat([]float64{2}, len(sample))
	for len(medoids) < mostRoles {
		best, most := 0, 0.0
		for candidate := range sample {
			saved := 0.0
			for i := range sample {
				if i != candidate {
					saved += max(0, nearest[i]-distances[candidate][i])
				}
			}
			if saved > most {
				best, most = candidate, saved
			}
		}
		if len(medoids) > 0 && most < roleCost*float64(len(sample))/4 {
			break
		}
		medoids = append(medoids, sample[best])
		for i := range nearest {
			nearest[i] = min(nearest[i], distances[best][i])
		}
	}
	return medoids
}

// closest returns the place of the candidate that is nearest in flow.
func closest(p *profile, candidates []*profile) (best int) {
	least := math.Inf(1)
	for i, candidate := range candidates {
		if distance := roleDistance(p, candidate); distance < least {
			best, least = i, distance
		}
	}
	return best
}

// remoteness is how far a rank is from the others, by both methods.
type remoteness struct {
	*profile
	medoid, neighbour float64
}

// measure gives each rank its role, and its distances from that role's medoid and from its neighbours in a sample.
func measure(profiles, sample []*profile, random *rand.Rand) []remoteness {
	medoids := medoidsOf(profiles, random)
	all := make([]remoteness, len(profiles))
	var workers parallel.Group
	for worker, count := 0, runtime.GOMAXPROCS(0); worker < count; worker++ {
		workers.Go(func() {
			for i := worker * len(all) / count; i < (worker+1)*len(all)/count; i++ {
				all[i] = remotenessOf(profiles[i], medoids, sample[:min(len(sample), neighbourhood)])
			}
		})
	}
	workers.Wait()
	return all
}

func remotenessOf(p *profile, medoids, neighbours []*profile) remoteness {
	p.role = closest(p, medoids)
	r, distances := remoteness{profile: p, medoid: compare(p, medoids[p.role]).blame()}, make([]float64, 0, neighbourhood)
	for _, other := range neighbours {
		if other != p {
			distances = append(distances, compare(p, other).total())
		}
	}
	// The very nearest may have the same fault.
	if slices.Sort(distances); len(distances) > 0 {
		r.neighbour = distances[len(distances)/8]
	}
	return r
}
