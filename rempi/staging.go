package rempi

import (
	"slices"
	"strings"
)

// The loader would search for a C library of the auditor's own, and no auditor sees that search.
var withoutLibc = []string{"-nostdlib", "-ffreestanding", "-fno-exceptions", "-fno-stack-protector", "-fno-sanitize=all", "-U_FORTIFY_SOURCE", "-Wl,-z,defs,-z,now,--as-needed,-Bsymbolic"}

// WithStaging returns the library for LD_AUDIT, and adds the one that stages Python's imports to a list for LD_PRELOAD.
// That comes last, so that the others see the original paths. With an error, the list is unchanged.
func (b Builder) WithStaging(preload string) (audit, extended string, err error) {
	imports, err := b.cached("libunhang-imports", "", func(dir, output string) error { return b.compilePlain(dir, "imports", output) })
	if err != nil {
		return "", preload, err
	}
	b.Flags = slices.Concat(b.Flags, withoutLibc)
	if audit, err = b.cached("libunhang-audit", "", func(dir, output string) error { return b.compilePlain(dir, "audit", output) }); err != nil {
		return "", preload, err
	}
	return audit, strings.TrimPrefix(preload+":"+imports, ":"), nil
}
