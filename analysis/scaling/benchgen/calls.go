package benchgen

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"unhang/analysis/scaling/trace"
	"unhang/internal/mpi"
)

// What takes the place of a call that a trace says too little about.
const (
	barrier = "A barrier"
	pause   = "A pause of the recorded length"
)

// The arguments of collectives, before the communicator.
var collectives = map[string]string{
	"Bcast":                "inbox(), {bytes}, MPI_BYTE, {peer}, ",
	"Gather":               "out, {bytes}, MPI_BYTE, inbox(), {bytes}, MPI_BYTE, {peer}, ",
	"Scatter":              "out, {bytes}, MPI_BYTE, inbox(), {bytes}, MPI_BYTE, {peer}, ",
	"Allgather":            "out, {bytes}, MPI_BYTE, inbox(), {bytes}, MPI_BYTE, ",
	"Alltoall":             "out, {bytes}, MPI_BYTE, inbox(), {bytes}, MPI_BYTE, ",
	"Reduce":               reduction + "{peer}, ",
	"Allreduce":            reduction,
	"Reduce_scatter_block": reduction,
	"Scan":                 reduction,
	"Exscan":               reduction,
	"Gatherv":              "out, own_bytes, MPI_BYTE, inbox(), got, got_at, MPI_BYTE, {peer}, ",
	"Allgatherv":           "out, own_bytes, MPI_BYTE, inbox(), got, got_at, MPI_BYTE, ",
	"Scatterv":             "out, sent, sent_at, MPI_BYTE, inbox(), total_bytes, MPI_BYTE, {peer}, ",
	"Alltoallv":            "out, sent, sent_at, MPI_BYTE, inbox(), got, got_at, MPI_BYTE, ",
	"Reduce_scatter":       "out, inbox(), sent, MPI_BYTE, MPI_BOR, ",
}

const (
	reduction = "out, inbox(), {bytes}, MPI_BYTE, MPI_BOR, "
	outgoing  = "out, {bytes}, MPI_BYTE, {peer}, {tag}, "
	incoming  = "inbox(), {room}, MPI_BYTE, {source}, {source tag}, {comm}, "
	noRequest = "request = MPI_REQUEST_NULL"
)

// substitutes has the calls for which the program makes another.
var substitutes = map[string]string{
	"Alltoallw": "Alltoallv", // all its data are bytes
	// Nothing in it makes sure that the receive is posted, which a ready send needs.
	"Rsend": "Send", "Irsend": "Isend",
}

// blockingName names the collective that is generated for a call, as if that were blocking.
func blockingName(call mpi.Call) string {
	name := cmp.Or(call.Definition().Blocking, call.Definition().Name)
	return cmp.Or(substitutes[name], name)
}

// isLaidOut reports whether the program makes the call with a count and a displacement for each rank.
func isLaidOut(call *trace.Signature) bool {
	return call.Call.Is(mpi.OwnSize) && collectives[blockingName(call.Call)] != "" && !call.Has(trace.Refused|trace.Failed)
}

var placeholder = regexp.MustCompile(`\{[a-z ]+\}`)

var placeholders = map[string]trace.Field{
	"{peer}": trace.Peer, "{tag}": trace.Tag, "{bytes}": trace.Bytes, "{source}": trace.Source, "{source tag}": trace.SourceTag,
	"{room}": trace.Room, "{requests}": trace.Requests, "{which}": trace.Which,
}

func (g *generator) call(node *trace.Node, within scope) {
	statement := g.statement(node, within)
	if node.Opens() && !node.Has(trace.Polling) {
		statement = cmp.Or(statement, noRequest) + ", keep()"
	}
	if statement == "" {
		return
	}
	g.line("%s;%s", placeholder.ReplaceAllStringFunc(statement, func(name string) string {
		switch {
		case name == "{comm}":
			return g.comms.name(node.Comm)
		case name == "{source}" && g.KeepWildcards && node.Has(trace.AnySource):
			return "MPI_ANY_SOURCE"
		case name == "{source tag}" && g.KeepWildcards && node.Has(trace.AnyTag):
			return "MPI_ANY_TAG"
		case name == "{room}" && g.KeepWildcards && node.Call.Kind() == mpi.MatchedReceive:
			return "LARGEST"
		}
		return g.value(node, placeholders[name], within)
	}), onlyIf(node.Has(trace.Stuck|trace.Polling), " /* the job got no further */"))
}

func onlyIf(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// statement returns a call's C with placeholders, or nothing.
func (g *generator) statement(node *trace.Node, within scope) string {
	name, last := node.Call.Definition().Name, "MPI_STATUS_IGNORE)"
	if node.Call.Is(mpi.Nonblocking) {
		last = "&request)"
	}
	switch kind := node.Call.Kind(); {
	case node.Waits():
		return completion(node)
	case name == "Request_free":
		return "if (take({requests}, {which}) && *taken != MPI_REQUEST_NULL) MPI_Request_free(taken)"
	case kind == mpi.MatchedReceive:
		return "take({requests}, {which}), MPI_" + name + "(inbox(), {room}, MPI_BYTE, &message, " + last
	case node.Has(trace.Cancelled) && kind == mpi.Receive:
		return "MPI_Irecv(inbox(), 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, &request), MPI_Cancel(&request)"
	case node.Has(trace.Refused | trace.Failed | trace.Cancelled):
		return ""
	case node.Exchanges():
		return "MPI_Sendrecv(" + outgoing + incoming + last
	case kind == mpi.Send:
		name = cmp.Or(substitutes[name], name)
		return "MPI_" + name + "(" + outgoing + "{comm}" + onlyIf(node.Opens(), ", &request") + ")"
	case kind == mpi.Receive:
		return "MPI_" + name + "(" + incoming + last
	case node.Has(trace.Polling) && (kind == mpi.Probe || kind == mpi.MatchedProbe):
		return "for (found = 0; !found;) MPI_Iprobe({source}, {source tag}, {comm}, &found, " + last
	case kind == mpi.Probe:
		return "MPI_Probe({source}, {source tag}, {comm}, " + last
	case kind == mpi.MatchedProbe:
		return "MPI_Mprobe({source}, {source tag}, {comm}, &message, " + last
	case kind == mpi.Collective:
		if stuck := g.stuckOnObject(node); stuck != "" {
			return stuck
		}
		return g.collective(node)
	case name == "Abort":
		return "MPI_Abort(MPI_COMM_WORLD, {tag})"
	case name == "Comm_free" && g.comms.madeInPlace(node.Comm) && within.once:
		return "MPI_Comm_free(&{comm})"
	case kind >= mpi.OneSided:
		g.standIn(pause, node)
		return spendInside(node) + onlyIf(node.Opens(), ", "+noRequest)
	}
	return ""
}

func spendInside(node *trace.Node) string {
	if node.Has(trace.Stuck | trace.Polling) {
		return fmt.Sprintf("stay() /* for %s */", node.Call)
	}
	return fmt.Sprintf("spend(%s) /* for %s */", decimal(node.Inside), node.Call)
}

func (g *generator) standIn(instead string, node *trace.Node) {
	if name := node.Call.String(); !slices.Contains(g.standIns[instead], name) {
		g.standIns[instead] = append(g.standIns[instead], name)
	}
}

// completion waits for exactly the requests that the call completed, or for those that it lacked at the end.
func completion(node *trace.Node) string {
	const take = "take({requests}, {which})"
	forAny := node.Call.Kind() == mpi.WaitsForAny
	switch {
	case node.Has(trace.Polling) && forAny:
		return "for (int n = (found = 0, " + take + "); !found;) MPI_Testany(n, taken, &chosen, &found, MPI_STATUS_IGNORE)"
	case node.Has(trace.Polling):
		return "for (int n = (found = 0, " + take + "); !found;) MPI_Testall(n, taken, &found, statuses)"
	case node.Has(trace.Stuck) && forAny:
		return "MPI_Waitany(" + take + ", taken, &chosen, MPI_STATUS_IGNORE)"
	case node.Call.Is(mpi.Peeks):
		return ""
	case node.Call.Is(mpi.CompletesMany):
		return "MPI_Waitall(" + take + ", taken, statuses)"
	}
	return take + ", MPI_Wait(taken, MPI_STATUS_IGNORE)"
}

func (g *generator) collective(node *trace.Node) string {
	name, before, after := blockingName(node.Call), "", ""
	arguments, known := collectives[name]
	isSplit := name == "Comm_split" || name == "Comm_split_type"
	switch {
	case g.comms.makes[node] != 0:
		return g.creation(g.comms.makes[node], "{comm}")
	case isSplit && !g.comms.isInter(node.Comm):
		return "MPI_Comm_split({comm}, 0, rank, &made), MPI_Comm_free(&made)"
	case node.Call.Is(mpi.MakesComm) && !node.Opens():
		return "MPI_Comm_dup({comm}, &made), MPI_Comm_free(&made)"
	case name == "Barrier":
	case !known || g.comms.isInter(node.Comm):
		g.standIn(barrier, node)
		name, arguments, after = "Barrier", "", fmt.Sprintf(" /* for %s */", node.Call)
		if node.Has(trace.Stuck) || node.Call.Is(mpi.OnFile) {
			after = ", " + spendInside(node)
		}
	case node.Call.Is(mpi.OwnSize):
		how := map[bool]string{false: "WHOLE", true: "DIVIDED"}[node.Call.SizeIsTotal()]
		before = fmt.Sprintf("lay_out(%s, %s, {comm}), ", g.shares(node.Comm), how)
	}
	if node.Opens() {
		return before + "MPI_I" + strings.ToLower(name) + "(" + arguments + "{comm}, &request)" + after
	}
	return before + "MPI_" + name + "(" + arguments + "{comm})" + after
}
