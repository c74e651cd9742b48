package order

// Calls returns how many of a rank's calls the order covers. It decodes one chunk for each thread.
func (r *Reader) Calls(rank int) (calls uint64, err error) {
	for _, thread := range r.Threads(rank) {
		cursor := r.Cursor(rank, thread, Checks)
		if len(cursor.chunks) == 0 {
			continue
		}
		cursor.chunks = cursor.chunks[len(cursor.chunks)-1:]
		checks, err := cursor.nextChunk()
		if err != nil {
			return 0, err
		}
		if len(checks) > 0 {
			calls += uint64(checks[len(checks)-1].Value)
		}
	}
	return calls, nil
}
