package access

import "slices"

// File is what one host knows of a file.
type File struct {
	Path       string `json:"path"`   // without symbolic links
	Kernel     string `json:"kernel"` // the host's boot id, since device numbers mean nothing beyond it
	Filesystem uint64 `json:"filesystem"`
	Device     uint64 `json:"device"`
	Inode      uint64 `json:"inode"`
	// Handle and Birth tell the files apart that had one inode in turn. Either is 0 if the file system has none.
	Handle uint64 `json:"handle,omitempty"`
	Birth  uint64 `json:"birth,omitempty"`
}

// The types that statfs reports for file systems that belong to one host: ext2 to ext4, XFS, Btrfs,
// ZFS, F2FS, bcachefs, tmpfs, ramfs, hugetlbfs, overlay, SquashFS, JFS, ReiserFS, FAT and exFAT.
var localFilesystems = []uint64{
	0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0xca451a4e, 0x01021994, 0x858458f6,
	0x958458f6, 0x794c7630, 0x73717368, 0x3153464a, 0x52654973, 0x4d44, 0x2011bab0,
}

const fuse = 0x65735546

func (f File) isLocal() bool { return slices.Contains(localFilesystems, f.Filesystem) }

func (f File) onItsHost() File {
	if f.Path = ""; f.Handle != 0 {
		f.Birth = 0
	}
	return f
}

// onAnyHost keeps of a network file what all hosts agree on.
func (f File) onAnyHost() File {
	same := File{Filesystem: f.Filesystem, Inode: f.Inode}
	switch {
	case f.Filesystem == fuse: // its handles, and often its inode numbers, are made up by each mount
		same.Inode, same.Path = 0, f.Path
	case f.Handle != 0:
		same.Handle = f.Handle
	case f.Birth != 0:
		same.Birth = f.Birth
	default:
		same.Path = f.Path
	}
	return same
}

// Identify gives each of the files the place of the first that is the same file.
func Identify(files []File) []int {
	first := make([]int, len(files))
	var root func(int) int
	root = func(i int) int {
		if first[i] != i {
			first[i] = root(first[i])
		}
		return first[i]
	}
	join := func(i, j int) { first[max(root(i), root(j))] = min(root(i), root(j)) }
	seen, mounted := map[File]int{}, map[File]int{}
	meet := func(i int, key File) {
		if other, found := seen[key]; found {
			join(i, other)
		}
		seen[key] = i
	}
	for i, f := range files {
		first[i] = i
		if meet(i, f.onItsHost()); !f.isLocal() {
			meet(i, f.onAnyHost())
			mounted[File{Path: f.Path, Inode: f.Inode}] = i
		}
	}
	// The host that exports a file system sees it as a local one.
	for i, f := range files {
		if other, found := mounted[File{Path: f.Path, Inode: f.Inode}]; found && f.isLocal() && files[other].Kernel != f.Kernel {
			join(i, other)
		}
	}
	for i := range first {
		root(i)
	}
	return first
}
