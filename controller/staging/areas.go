package staging

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Area is a directory below which files are staged.
type Area struct {
	Path string
	Real string // Path without symbolic links
	// A host stages an area only if it sees there what the reader sees: for one that the
	// user named the same directory, and otherwise the same export.
	Inode      uint64
	Filesystem unix.Fsid
	Export     string
}

// SharedAreas returns this host's network file systems.
func SharedAreas() []Area { return withAliases(readMounts().sharedAreas()) }

func (table mounts) sharedAreas() (areas []Area) {
	for _, m := range table {
		if m.isShared() {
			areas = append(areas, Area{Path: m.point, Real: m.point, Export: m.export()})
		}
	}
	return areas
}

// withAliases adds the names that links in / give to areas and their parts, as /lib does to /usr/lib.
func withAliases(areas []Area) []Area {
	covered := rulesFor(areas, nil)
	top, _ := os.ReadDir("/")
	for _, entry := range top {
		target, err := os.Readlink("/" + entry.Name())
		if target = filepath.Join("/", target); err != nil || !covered.cover(target) {
			continue
		}
		alias := Area{Path: "/" + entry.Name()}
		if m := readMounts().holding(target); m.isShared() {
			alias.Export = m.export()
		} else {
			alias, _ = identify(alias.Path)
		}
		alias.Real = target
		areas = append(areas, alias)
	}
	return areas
}

// NamedAreas returns the areas for directories of the user's choice.
func NamedAreas(prefixes []string) (areas []Area, err error) {
	for _, prefix := range prefixes {
		path, _ := filepath.Abs(prefix)
		area, isDirectory := identify(path)
		if area.Real, err = filepath.EvalSymlinks(path); err != nil || !isDirectory || prefix == "" {
			return nil, fmt.Errorf("--stage-libs: %q is no directory; name directories that all hosts share, as in --stage-libs=/sw,/home/me/app", prefix)
		}
		if areas = append(areas, area); area.Real != path {
			area.Path = area.Real
			areas = append(areas, area)
		}
	}
	return withAliases(areas), nil
}

func identify(path string) (area Area, isDirectory bool) {
	var status unix.Stat_t
	var filesystem unix.Statfs_t
	isDirectory = unix.Stat(path, &status) == nil && unix.Statfs(path, &filesystem) == nil && status.Mode&unix.S_IFMT == unix.S_IFDIR
	return Area{Path: path, Inode: status.Ino, Filesystem: filesystem.Fsid}, isDirectory
}

// isSeenHere touches no area that the user did not name: its server may be down.
func (a Area) isSeenHere(table mounts) bool {
	m := table.holding(a.Real)
	if a.Export != "" {
		return m.export() == a.Export || m.kind == "autofs"
	}
	here, isDirectory := identify(a.Path)
	return isDirectory && here.Inode == a.Inode && (here.Filesystem == a.Filesystem || m.isShared())
}

// rule covers the paths below a prefix, which ends in a slash.
type rule struct {
	prefix string
	staged bool
}

// rules have the longest prefix first, and the first that fits decides.
type rules []rule

// rulesFor leaves out what is mounted inside an area and belongs to this host, such as /proc.
func rulesFor(areas []Area, table mounts) (all rules) {
	for _, area := range areas {
		all = append(all, rule{withSlash(area.Path), true})
	}
	for _, area := range areas {
		for _, m := range table {
			if below, inside := strings.CutPrefix(m.point, withSlash(area.Real)); inside && below != "" && !m.isShared() {
				all = append(all, rule{withSlash(area.Path) + below + "/", false})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b rule) int { return cmp.Compare(len(b.prefix), len(a.prefix)) })
	return all
}

func (all rules) cover(path string) bool {
	path = withSlash(path)
	i := slices.IndexFunc(all, func(r rule) bool { return strings.HasPrefix(path, r.prefix) })
	return i >= 0 && all[i].staged
}

func withSlash(path string) string { return strings.TrimSuffix(path, "/") + "/" }
