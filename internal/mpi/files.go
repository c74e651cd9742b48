package mpi

import "slices"

func fileCalls(verb string) []Definition {
	const here, at = "file _ count type", "file offset _ count type"
	name, nonblocking := "File_"+verb, "File_i"+verb
	return []Definition{
		{Name: name, Kind: FileAccess, Parameters: here + " _"},
		{Name: name + "_at", Kind: FileAccess, Parameters: at + " _"},
		{Name: name + "_shared", Kind: FileAccess, Parameters: here + " _"},
		{Name: name + "_all", Kind: Collective, Parameters: here + " _"},
		{Name: name + "_at_all", Kind: Collective, Parameters: at + " _"},
		{Name: name + "_ordered", Kind: Collective, Parameters: here + " _"},
		{Name: nonblocking, Kind: FileAccess, Traits: Nonblocking, Parameters: here + " request"},
		{Name: nonblocking + "_at", Kind: FileAccess, Traits: Nonblocking, Parameters: at + " request"},
		{Name: nonblocking + "_shared", Kind: FileAccess, Traits: Nonblocking, Parameters: here + " request"},
		{Name: nonblocking + "_all", Kind: Collective, Traits: Nonblocking, Parameters: here + " request"},
		{Name: nonblocking + "_at_all", Kind: Collective, Traits: Nonblocking, Parameters: at + " request"},
		{Name: name + "_all_begin", Kind: Collective, Parameters: here},
		{Name: name + "_at_all_begin", Kind: Collective, Parameters: at},
		{Name: name + "_ordered_begin", Kind: Collective, Parameters: here},
		{Name: name + "_all_end", Kind: Collective, Parameters: "file _ _"},
		{Name: name + "_at_all_end", Kind: Collective, Parameters: "file _ _"},
		{Name: name + "_ordered_end", Kind: Collective, Parameters: "file _ _"},
	}
}

var fileAccess = slices.Concat([]Definition{
	{Name: "File_open", Kind: Collective, Parameters: "comm name mode _ opened"},
	{Name: "File_close", Kind: Collective, Parameters: "closed"},
	{Name: "File_delete", Kind: FileAccess, Parameters: "name _"},
	{Name: "File_set_view", Kind: Collective, Parameters: "file displacement etype filetype _ _"},
	{Name: "File_set_size", Kind: Collective, Parameters: "file length"},
	{Name: "File_preallocate", Kind: Collective, Parameters: "file _"},
	{Name: "File_set_info", Kind: Collective, Parameters: "file _"},
	{Name: "File_set_atomicity", Kind: Collective, Parameters: "file atomic"},
	{Name: "File_sync", Kind: Collective, Parameters: "file"},
	{Name: "File_seek", Kind: FileAccess, Parameters: "file _ _"},
	{Name: "File_seek_shared", Kind: Collective, Parameters: "file distance whence"},
}, fileCalls("read"), fileCalls("write"))
