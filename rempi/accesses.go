package rempi

// tracingAccess surrounds the statements that make a call.
func (w wrapper) tracingAccess(making []string) []string { return making }

// WithAccessTracer adds the library that traces file accesses to a list for LD_PRELOAD.
func (b Builder) WithAccessTracer(preload string) (string, error) { return preload, nil }
