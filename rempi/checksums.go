package rempi

// checksumming surrounds the statements that make a call.
func (w wrapper) checksumming(making []string) []string { return making }
