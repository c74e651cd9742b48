package staging

import (
	"os"
	"slices"
	"strings"
)

type mount struct{ root, point, kind, source string }

type mounts []mount

var sharedKinds = []string{
	"nfs", "nfs4", "lustre", "gpfs", "beegfs", "ceph", "panfs", "dvs", "wekafs", "afs", "pvfs2", "9p", "virtiofs",
	"fuse.glusterfs", "fuse.ceph-fuse", "fuse.sshfs", "fuse.daos", "fuse.quobyte", "fuse.juicefs",
}

func (m mount) isShared() bool { return slices.Contains(sharedKinds, m.kind) }

// export leaves out the server, which hosts may reach by different names.
func (m mount) export() string {
	return strings.TrimSuffix(m.kind, "4") + " " + m.source[strings.LastIndex(m.source, ":")+1:] + " " + m.root
}

func readMounts() mounts {
	text, _ := os.ReadFile("/proc/self/mountinfo")
	return parseMounts(string(text))
}

func parseMounts(text string) (table mounts) {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	for line := range strings.Lines(text) {
		// id parent device root point options... - kind source options
		before, after, _ := strings.Cut(line, " - ")
		if place, what := strings.Split(before, " "), strings.Split(after, " "); len(place) >= 5 && len(what) >= 2 {
			table = append(table, mount{unescape(place[3]), unescape(place[4]), what[0], unescape(what[1])})
		}
	}
	return table
}

// holding returns the mount that a path without links lies in. A later one hides an earlier one.
func (table mounts) holding(path string) (found mount) {
	for _, m := range table {
		if strings.HasPrefix(withSlash(path), withSlash(m.point)) && len(m.point) >= len(found.point) {
			found = m
		}
	}
	return found
}
