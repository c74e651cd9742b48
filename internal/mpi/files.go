package mpi

import "slices"

func fileCalls(verb string) []Definition {
	const here, at = "file _ count type", "file offset _ count type"
	name, nonblocking := "File_"+verb, "File_i"+verb
	return []Definition{
		{Name: name, Kind: FileAccess, Parameters: here + " _"},
		{Name: name + "_at", Kind: FileAccess, Parameters: at + " _"},
		{Name: name + "_shared", Kind: FileAccess, Traits: SharedPointer, Parameters: here + " _"},
		{Name: name + "_all", Kind: Collective, Parameters: here + " _"},
		{Name: name + "_at_all", Kind: Collective, Parameters: at + " _"},
		{Name: name + "_ordered", Kind: Collective, Traits: Ordered, Parameters: here + " _"},
		{Name: nonblocking, Kind: FileAccess, Traits: Nonblocking, Parameters: here + " request"},
		{Name: nonblocking + "_at", Kind: FileAccess, Traits: Nonblocking, Parameters: at + " request"},
		{Name: nonblocking + "_shared", Kind: FileAccess, Traits: Nonblocking | SharedPointer, Parameters: here + " request"},
		{Name: nonblocking + "_all", Kind: Collective, Traits: Nonblocking, Parameters: here + " request"},
		{Name: nonblocking + "_at_all", Kind: Collective, Traits: Nonblocking, Parameters: at + " request"},
		{Name: name + "_all_begin", Kind: Collective, Parameters: here, EndedBy: name + "_all_end"},
		{Name: name + "_at_all_begin", Kind: Collective, Parameters: at, EndedBy: name + "_at_all_end"},
		{Name: name + "_ordered_begin", Kind: Collective, Traits: Ordered, Parameters: here, EndedBy: name + "_ordered_end"},
		{Name: name + "_all_end", Kind: Collective, Traits: EndsSplit, Parameters: "file _ _"},
		{Name: name + "_at_all_end", Kind: Collective, Traits: EndsSplit, Parameters: "file _ _"},
		{Name: name + "_ordered_end", Kind: Collective, Traits: Ordered | EndsSplit, Parameters: "file _ _"},
	}
}

var fileAccess = allWith(OnFile, slices.Concat([]Definition{
	{Name: "File_open", Kind: Collective, Traits: MovesNoData, Parameters: "comm name mode _ opened"},
	{Name: "File_close", Kind: Collective, Traits: Frees, Parameters: "closed"},
	{Name: "File_delete", Kind: FileAccess, Parameters: "name _"},
	{Name: "File_set_view", Kind: Collective, Parameters: "file displacement etype filetype _ _"},
	{Name: "File_set_size", Kind: Collective, Traits: MovesNoData, Parameters: "file length"},
	{Name: "File_preallocate", Kind: Collective, Parameters: "file _"},
	{Name: "File_set_info", Kind: Collective, Parameters: "file _"},
	{Name: "File_set_atomicity", Kind: Collective, Parameters: "file atomic"},
	{Name: "File_sync", Kind: Collective, Parameters: "file"},
	{Name: "File_seek", Kind: FileAccess, Parameters: "file _ _"},
	{Name: "File_seek_shared", Kind: Collective, Parameters: "file distance whence"},
}, fileCalls("read"), allWith(Writes, fileCalls("write"))))
