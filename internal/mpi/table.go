package mpi

import (
	"slices"
	"strings"
)

// Stored journals hold places in this table, so new calls go after all others.
var table = slices.Concat([]Definition{{}}, lifecycle, pointToPoint, completion, collectives, communicators, oneSided, fileAccess)

var lifecycle = []Definition{
	{Name: "Init", Kind: Start, Parameters: "_ _"},
	{Name: "Init_thread", Kind: Start, Parameters: "_ _ _ _"},
	{Name: "Session_init", Kind: Start, Parameters: "_ _ _"},
	{Name: "Finalize", Kind: End},
	{Name: "Session_finalize", Kind: End, Parameters: "session"},
	{Name: "Abort", Parameters: "scope code"},
	{Name: "Wtime"},
	{Name: "Comm_create_errhandler", Parameters: "_ _"},
	{Name: "Buffer_detach", Kind: Synchronize, Parameters: "_ _"},
	{Name: "Buffer_flush", Kind: Synchronize},
	{Name: "Buffer_iflush", Kind: Synchronize, Traits: Nonblocking, Parameters: "request"},
	{Name: "Comm_detach_buffer", Kind: Synchronize, Parameters: "comm _ _"},
	{Name: "Comm_flush_buffer", Kind: Synchronize, Parameters: "comm"},
	{Name: "Comm_iflush_buffer", Kind: Synchronize, Traits: Nonblocking, Parameters: "comm request"},
	{Name: "Session_detach_buffer", Kind: Synchronize, Parameters: "_ _ _"},
	{Name: "Session_flush_buffer", Kind: Synchronize, Parameters: "_"},
	{Name: "Session_iflush_buffer", Kind: Synchronize, Traits: Nonblocking, Parameters: "_ request"},
}

const (
	message  = "buffer count type peer tag comm"
	twoWay   = "buffer count type peer tag in in_count in_type source in_tag comm"
	replaced = "buffer count type peer tag source in_tag comm"
	parts    = "buffer partitions count type peer tag comm _ request"
)

func sends(name string, traits Trait) []Definition {
	twin := nonblockingName(name)
	return []Definition{
		{Name: name, Kind: Send, Traits: traits, Parameters: message, Twin: twin},
		{Name: twin, Kind: Send, Traits: traits | Nonblocking, Parameters: message + " request"},
		{Name: name + "_init", Traits: Persistent, Parameters: message + " request", Twin: twin},
	}
}

func nonblockingName(name string) string { return "I" + strings.ToLower(name) }

var pointToPoint = slices.Concat(sends("Send", 0), sends("Ssend", Synchronous), sends("Bsend", Buffered), sends("Rsend", 0), []Definition{
	{Name: "Recv", Kind: Receive, Parameters: message + " status"},
	{Name: "Irecv", Kind: Receive, Traits: Nonblocking, Parameters: message + " request"},
	{Name: "Recv_init", Traits: Persistent, Parameters: message + " request", Twin: "Irecv"},
	{Name: "Probe", Kind: Probe, Parameters: "peer tag comm status"},
	{Name: "Iprobe", Kind: Probe, Traits: Polls, Parameters: "peer tag comm flag status"},
	{Name: "Mprobe", Kind: MatchedProbe, Parameters: "peer tag comm message status"},
	{Name: "Improbe", Kind: MatchedProbe, Traits: Polls, Parameters: "peer tag comm flag message status"},
	{Name: "Mrecv", Kind: MatchedReceive, Parameters: "buffer count type message status"},
	{Name: "Imrecv", Kind: MatchedReceive, Traits: Nonblocking, Parameters: "buffer count type message request"},
	{Name: "Sendrecv", Kind: Compound, Parameters: twoWay + " status"},
	{Name: "Sendrecv_replace", Kind: Compound, Parameters: replaced + " status"},
	{Name: "Isendrecv", Kind: Compound, Traits: Nonblocking, Parameters: twoWay + " request"},
	{Name: "Isendrecv_replace", Kind: Compound, Traits: Nonblocking, Parameters: replaced + " request"},
	{Name: "Start", Kind: Compound, Traits: Nonblocking, Parameters: "request"},
	{Name: "Startall", Kind: Compound, Traits: Nonblocking, Parameters: "n requests"},
	{Name: "Psend_init", Traits: Persistent, Parameters: parts, Twin: "Isend"},
	{Name: "Precv_init", Traits: Persistent, Parameters: parts, Twin: "Irecv"},
	{Name: "Pready", Parameters: "_ _"},
	{Name: "Pready_range", Parameters: "_ _ _"},
	{Name: "Pready_list", Parameters: "_ _ _"},
	{Name: "Parrived", Kind: Synchronize, Traits: Polls, Parameters: "_ _ flag"},
	{Name: "Cancel", Parameters: "request"},
	{Name: "Request_free", Parameters: "request"},
})

var completion = []Definition{
	{Name: "Wait", Kind: WaitsForAll, Parameters: "request status"},
	{Name: "Waitall", Kind: WaitsForAll, Parameters: "n requests status"},
	{Name: "Waitany", Kind: WaitsForAny, Parameters: "n requests index status"},
	{Name: "Waitsome", Kind: WaitsForAny, Parameters: "n requests finished indices status"},
	{Name: "Test", Kind: WaitsForAll, Traits: Polls, Parameters: "request flag status"},
	{Name: "Testall", Kind: WaitsForAll, Traits: Polls, Parameters: "n requests flag status"},
	{Name: "Testany", Kind: WaitsForAny, Traits: Polls, Parameters: "n requests index flag status"},
	{Name: "Testsome", Kind: WaitsForAny, Traits: Polls, Parameters: "n requests finished indices status"},
	{Name: "Request_get_status", Kind: WaitsForAll, Traits: Polls, Parameters: "handle flag status"},
	{Name: "Request_get_status_all", Kind: WaitsForAll, Traits: Polls, Parameters: "n requests flag status"},
	{Name: "Request_get_status_any", Kind: WaitsForAny, Traits: Polls, Parameters: "n requests index flag status"},
	{Name: "Request_get_status_some", Kind: WaitsForAny, Traits: Polls, Parameters: "n requests finished indices status"},
}

// A collective reads from one buffer and writes to another. Each has blocks of one size, of several, or also of several types.
const (
	fromEven, toEven     = "from from_count from_type ", "to to_count to_type "
	fromUneven, toUneven = "from from_counts from_places from_type ", "to to_counts to_places to_type "
	fromMixed, toMixed   = "from from_counts from_places from_types ", "to to_counts to_places to_types "
	reduced              = "from to count type _ "
)

func collective(name string, flow Flow, traits Trait, parameters string) []Definition {
	twin := nonblockingName(name)
	return []Definition{
		{Name: name, Kind: Collective, Traits: traits, Flow: flow, Parameters: parameters},
		{Name: twin, Kind: Collective, Traits: traits | Nonblocking, Flow: flow, Parameters: parameters + " request"},
		{Name: name + "_init", Kind: Collective, Traits: traits | Persistent, Parameters: parameters + " _ request", Twin: twin},
	}
}

var collectives = slices.Concat(
	collective("Barrier", Everyone, 0, "comm"),
	collective("Bcast", FromRoot, SameSize, "to count type root comm"),
	collective("Gather", ToRoot, SameSize, fromEven+toEven+"root comm"),
	collective("Gatherv", NoFlow, OwnSize, fromEven+toUneven+"root comm"),
	collective("Scatter", FromRoot, SameSize, fromEven+toEven+"root comm"),
	collective("Scatterv", NoFlow, OwnSize, fromUneven+toEven+"root comm"),
	collective("Allgather", Everyone, SameSize, fromEven+toEven+"comm"),
	collective("Allgatherv", NoFlow, OwnSize, fromEven+toUneven+"comm"),
	collective("Alltoall", Everyone, SameSize, fromEven+toEven+"comm"),
	collective("Alltoallv", NoFlow, OwnSize, fromUneven+toUneven+"comm"),
	collective("Alltoallw", NoFlow, OwnSize, fromMixed+toMixed+"comm"),
	collective("Reduce", ToRoot, SameSize|Reduces, reduced+"root comm"),
	collective("Allreduce", Everyone, SameSize|Reduces, reduced+"comm"),
	collective("Reduce_scatter", NoFlow, OwnSize|Reduces, "from to counts type _ comm"),
	collective("Reduce_scatter_block", Everyone, SameSize|Reduces, reduced+"comm"),
	collective("Scan", Prefix, SameSize|Reduces, reduced+"comm"),
	collective("Exscan", Prefix, SameSize|Reduces, reduced+"comm"),
	collective("Neighbor_allgather", NoFlow, OwnSize, fromEven+toEven+"comm"),
	collective("Neighbor_allgatherv", NoFlow, OwnSize, fromEven+toUneven+"comm"),
	collective("Neighbor_alltoall", NoFlow, OwnSize, fromEven+toEven+"comm"),
	collective("Neighbor_alltoallv", NoFlow, OwnSize, fromUneven+toUneven+"comm"),
	collective("Neighbor_alltoallw", NoFlow, OwnSize, fromMixed+toMixed+"comm"),
)

var communicators = []Definition{
	{Name: "Comm_dup", Kind: Collective, Parameters: "comm duplicate"},
	{Name: "Comm_dup_with_info", Kind: Collective, Parameters: "comm _ duplicate"},
	{Name: "Comm_idup", Kind: Collective, Traits: Nonblocking, Parameters: "comm duplicate request"},
	{Name: "Comm_idup_with_info", Kind: Collective, Traits: Nonblocking, Parameters: "comm _ duplicate request"},
	{Name: "Comm_split", Kind: Collective, Flow: Everyone, Parameters: "comm _ _ made"},
	{Name: "Comm_split_type", Kind: Collective, Flow: Everyone, Parameters: "comm _ _ _ made"},
	{Name: "Comm_create", Kind: Collective, Parameters: "comm _ made"},
	{Name: "Comm_create_group", Kind: Collective, Parameters: "comm group tag made"},
	{Name: "Comm_create_from_group", Kind: Collective, Parameters: "group text _ _ made"},
	{Name: "Intercomm_create", Kind: Collective, Parameters: "comm _ _ _ _ joined"},
	{Name: "Intercomm_create_from_groups", Kind: Collective, Parameters: "group _ remote _ text _ _ made"},
	{Name: "Intercomm_merge", Kind: Collective, Parameters: "comm _ made"},
	{Name: "Cart_create", Kind: Collective, Parameters: "comm _ _ _ _ made"},
	{Name: "Cart_sub", Kind: Collective, Parameters: "comm _ made"},
	{Name: "Graph_create", Kind: Collective, Parameters: "comm _ _ _ _ made"},
	{Name: "Dist_graph_create", Kind: Collective, Parameters: "comm _ _ _ _ _ _ _ made"},
	{Name: "Dist_graph_create_adjacent", Kind: Collective, Parameters: "comm _ _ _ _ _ _ _ _ made"},
	{Name: "Comm_spawn", Kind: Collective, Parameters: "_ _ _ _ root comm outside _"},
	{Name: "Comm_spawn_multiple", Kind: Collective, Parameters: "_ _ _ _ _ root comm outside _"},
	{Name: "Comm_accept", Kind: Collective, Parameters: "_ _ root comm outside"},
	{Name: "Comm_connect", Kind: Collective, Parameters: "_ _ root comm outside"},
	{Name: "Comm_join", Kind: Synchronize, Parameters: "_ outside"},
	// Programs free communicators in any order and get away with it, so this is no collective here.
	{Name: "Comm_free", Parameters: "freed"},
	{Name: "Comm_disconnect", Kind: Collective, Parameters: "freed"},
}

const (
	transfer    = "buffer count type peer offset _ _ window"
	accumulate  = "_ count type peer offset _ _ _ window"
	fetchingAll = "_ _ _ result count type peer offset _ _ _ window"
)

var oneSided = []Definition{
	{Name: "Win_create", Kind: Collective, Parameters: "_ _ _ _ comm made_window"},
	{Name: "Win_allocate", Kind: Collective, Parameters: "_ _ _ comm _ made_window"},
	{Name: "Win_allocate_shared", Kind: Collective, Parameters: "_ _ _ comm _ made_window"},
	{Name: "Win_create_dynamic", Kind: Collective, Parameters: "_ comm made_window"},
	{Name: "Win_free", Kind: Collective, Parameters: "freed_window"},
	{Name: "Win_fence", Kind: Collective, Parameters: "_ window"},
	{Name: "Put", Kind: OneSided, Parameters: transfer},
	{Name: "Get", Kind: OneSided, Parameters: transfer},
	{Name: "Rput", Kind: OneSided, Traits: Nonblocking, Parameters: transfer + " request"},
	{Name: "Rget", Kind: OneSided, Traits: Nonblocking, Parameters: transfer + " request"},
	{Name: "Accumulate", Kind: OneSided, Parameters: accumulate},
	{Name: "Raccumulate", Kind: OneSided, Traits: Nonblocking, Parameters: accumulate + " request"},
	{Name: "Get_accumulate", Kind: OneSided, Parameters: fetchingAll},
	{Name: "Rget_accumulate", Kind: OneSided, Traits: Nonblocking, Parameters: fetchingAll + " request"},
	{Name: "Fetch_and_op", Kind: OneSided, Parameters: "_ result type peer offset _ window"},
	{Name: "Compare_and_swap", Kind: OneSided, Parameters: "_ _ result type peer offset window"},
	{Name: "Win_lock", Kind: Lock, Parameters: "mode peer assertion window"},
	{Name: "Win_lock_all", Kind: Lock, Parameters: "_ window"},
	{Name: "Win_unlock", Kind: Unlock, Parameters: "peer window"},
	{Name: "Win_unlock_all", Kind: Unlock, Parameters: "window"},
	{Name: "Win_flush", Kind: Synchronize, Parameters: "peer window"},
	{Name: "Win_flush_all", Kind: Synchronize, Parameters: "window"},
	{Name: "Win_flush_local", Kind: Synchronize, Parameters: "peer window"},
	{Name: "Win_flush_local_all", Kind: Synchronize, Parameters: "window"},
	{Name: "Win_post", Kind: Synchronize, Parameters: "_ _ window"},
	{Name: "Win_start", Kind: Synchronize, Parameters: "_ _ window"},
	{Name: "Win_complete", Kind: Synchronize, Parameters: "window"},
	{Name: "Win_wait", Kind: Synchronize, Parameters: "window"},
	{Name: "Win_test", Kind: Synchronize, Traits: Polls, Parameters: "window flag"},
}
