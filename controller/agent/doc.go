// Package agent is the process beside the ranks of one host. It drains their rings into
// the session, feeds a replay its order, and samples stacks. The agents of a job form a
// tree below the controller; what crosses it, over net/rpc, is in package protocol.
package agent
