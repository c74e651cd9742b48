package memory

import (
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

// hierarchy names the files of one version of cgroups.
type hierarchy struct {
	filesystem, controller string
	limitFile, usageFile   string
	cached                 []string // in memory.stat: what the kernel frees before it kills
}

var hierarchies = []hierarchy{
	{"cgroup", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", []string{"total_active_file", "total_inactive_file"}},
	{"cgroup2", "", "memory.max", "memory.current", []string{"active_file", "inactive_file", "slab_reclaimable"}},
}

// cgroupLimits returns those of the process's cgroup and of all above it. Slurm sets its limit two or three levels up.
func cgroupLimits(root fs.FS) (limits []Limit) {
	for _, h := range hierarchies {
		mount, below, found := h.locate(root)
		for found {
			if limit, limited := h.limitIn(root, path.Join(mount, below)); limited {
				limits = append(limits, limit)
			}
			found = below != "/"
			below = path.Dir(below)
		}
	}
	return limits
}

// locate returns where the hierarchy is mounted, and the process's cgroup below that.
func (h hierarchy) locate(root fs.FS) (mount, below string, found bool) {
	own, isMember := h.ownCgroup(root)
	if !isMember {
		return "", "", false
	}
	mounts, _ := fs.ReadFile(root, "proc/self/mountinfo")
	for line := range strings.Lines(string(mounts)) {
		place, filesystem, _ := strings.Cut(line, " - ")
		where, what := strings.Fields(place), strings.Fields(filesystem)
		if len(where) < 5 || len(what) < 3 || what[0] != h.filesystem {
			continue
		}
		hasMemory := h.controller == "" || slices.Contains(strings.Split(what[2], ","), h.controller)
		// A container may have only its own part of the hierarchy mounted.
		rest, isInside := strings.CutPrefix(own+"/", strings.TrimSuffix(where[3], "/")+"/")
		if hasMemory && isInside {
			return where[4], path.Clean("/" + rest), true
		}
	}
	return "", "", false
}

func (h hierarchy) ownCgroup(root fs.FS) (string, bool) {
	text, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(text)) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) == 3 && slices.Contains(strings.Split(parts[1], ","), h.controller) {
			return parts[2], true
		}
	}
	return "", false
}

func (h hierarchy) limitIn(root fs.FS, dir string) (Limit, bool) {
	inRoot := strings.TrimPrefix(dir, "/")
	stat := readNumbers(root, path.Join(inRoot, "memory.stat"))
	total, limited := readNumber(root, path.Join(inRoot, h.limitFile))
	// Version 1 also tells the limit of a parent that a container cannot see.
	if inherited, known := stat["hierarchical_memory_limit"]; known {
		total = min(total, inherited)
	}
	if !limited || total > math.MaxInt64/2 {
		return Limit{}, false
	}
	used, _ := readNumber(root, path.Join(inRoot, h.usageFile))
	for _, name := range h.cached {
		used -= stat[name]
	}
	return Limit{
		Total: total, Free: total - max(0, used) + readHeap().free, shared: true,
		source: fmt.Sprintf("that the cgroup %s allows", dir),
		remedy: func(enough int64) string {
			return fmt.Sprintf("Ask for more, in Slurm with `--mem=%dM`", enough/mebibyte+1)
		},
	}, true
}

func readNumber(root fs.FS, name string) (int64, bool) {
	text, _ := fs.ReadFile(root, name)
	number, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return number, err == nil
}
