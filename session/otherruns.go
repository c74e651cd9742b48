package session

import "slices"

// OtherRuns picks from a list the latest few sessions that ran the same launch line as this one, and have ended.
func (s *Session) OtherRuns(list []Summary) (paths []string) {
	const most = 4
	for _, other := range list {
		alike := slices.Equal(other.Launch, s.Launch) && len(s.Jobs) > 0 && other.Ranks == s.Jobs[len(s.Jobs)-1].Ranks
		if alike && other.Outcome != Running && !other.Started.Equal(s.Started) && len(paths) < most {
			paths = append(paths, other.Path)
		}
	}
	return paths
}
