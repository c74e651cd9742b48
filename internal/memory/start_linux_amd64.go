package memory

// start is called by the kernel, and never from Go.
func start() //nolint:unused // the linker names it
