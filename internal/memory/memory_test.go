package memory

import (
	"strings"
	"testing"
	"testing/fstest"
)

// imitation is a tree of files that imitates /proc and /sys. No real cgroup takes part.
func imitation(files map[string]string) fstest.MapFS {
	root := fstest.MapFS{}
	for name, text := range files {
		root[name] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	return root
}

// Each has a limit of 1 GiB, of which 512 MiB are used, half of them by files that the kernel can drop.
var imitatedCgroups = map[string]map[string]string{
	"version 2, with the limit on a parent": {
		"proc/self/cgroup":                       "0::/job/step/task",
		"proc/self/mountinfo":                    "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw",
		"sys/fs/cgroup/job/step/task/memory.max": "max",
		"sys/fs/cgroup/job/memory.max":           "1073741824",
		"sys/fs/cgroup/job/memory.current":       "536870912",
		"sys/fs/cgroup/job/memory.stat":          "anon 268435456\nactive_file 134217728\ninactive_file 134217728",
	},
	"version 2, in a container": {
		"proc/self/cgroup":             "0::/",
		"proc/self/mountinfo":          "30 1 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw",
		"sys/fs/cgroup/memory.max":     "1073741824",
		"sys/fs/cgroup/memory.current": "536870912",
		"sys/fs/cgroup/memory.stat":    "inactive_file 268435456",
	},
	"version 1 beside version 2, mounted elsewhere": {
		"proc/self/cgroup":                 "5:cpu:/other\n4:cpuset,memory:/job\n0::/",
		"proc/self/mountinfo":              "1 0 0:1 / /cg/cpu rw - cgroup cgroup rw,cpu\n2 0 0:2 / /cg/mem rw - cgroup cgroup rw,cpuset,memory\n3 0 0:3 / /cg/unified rw - cgroup2 cgroup2 rw",
		"cg/mem/memory.limit_in_bytes":     "9223372036854771712",
		"cg/mem/job/memory.limit_in_bytes": "1073741824",
		"cg/mem/job/memory.usage_in_bytes": "536870912",
		"cg/mem/job/memory.stat":           "total_inactive_file 268435456",
	},
	"version 1, in a container that cannot see the parent with the limit": {
		"proc/self/cgroup":         "4:memory:/pod/box",
		"proc/self/mountinfo":      "2 0 0:2 /pod/box /cg rw - cgroup cgroup rw,memory",
		"cg/memory.limit_in_bytes": "9223372036854771712",
		"cg/memory.usage_in_bytes": "536870912",
		"cg/memory.stat":           "hierarchical_memory_limit 1073741824\ntotal_active_file 268435456",
	},
}

func TestTheLimitOfAnImitatedCgroupIsFound(t *testing.T) {
	for name, files := range imitatedCgroups {
		limits := cgroupLimits(imitation(files))
		// The test's own free heap comes on top.
		if len(limits) != 1 || limits[0].Total != 1<<30 || limits[0].Free < 768*mebibyte || limits[0].Free > 800*mebibyte {
			t.Errorf("%s: %+v", name, limits)
		}
	}
	if limits := cgroupLimits(imitation(nil)); len(limits) > 0 {
		t.Errorf("without any files: %+v", limits)
	}
}

func TestAJobIsLeftHalfOfWhatIsFree(t *testing.T) {
	limit := cgroupLimits(imitation(imitatedCgroups["version 2, with the limit on a parent"]))[0]
	limit.Free = 768 * mebibyte
	LeaveRoomForJob()
	defer besideJob.Store(false)
	const want = "reading needs about 400 MiB of memory, but only 768 MiB is free of the 1024 MiB that the cgroup /sys/fs/cgroup/job allows, " +
		"and half of that is left to the job. Ask for more, in Slurm with `--mem=1157M`"
	if got := (&Shortage{"reading", 400 * mebibyte, limit}).Error(); limit.usable() != 384*mebibyte || !strings.HasPrefix(got, want) {
		t.Errorf("%d bytes are usable; %s", limit.usable(), got)
	}
}

func FuzzCgroups(f *testing.F) {
	for _, files := range imitatedCgroups {
		f.Add(files["proc/self/cgroup"], files["proc/self/mountinfo"])
	}
	f.Fuzz(func(_ *testing.T, own, mounts string) {
		cgroupLimits(imitation(map[string]string{"proc/self/cgroup": own, "proc/self/mountinfo": mounts}))
	})
}
