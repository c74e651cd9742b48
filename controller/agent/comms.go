package agent

import (
	"encoding/binary"
	"hash/fnv"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/rempi"
	"unhang/session"
)

// localComm is a communicator as one rank sees it.
type localComm struct {
	id    session.CommID
	peers []int32 // the world rank of each rank that it can address
	// made counts its children, by what they have in common.
	made map[uint64]uint64
}

func (c localComm) worldRank(peer int32) int32 {
	switch {
	case peer < 0:
		return peer
	case int(peer) >= len(c.peers):
		return journal.PeerNone // the call will fail
	}
	return c.peers[peer]
}

func hashWords(words ...uint64) uint64 {
	hash := fnv.New64a()
	_ = binary.Write(hash, binary.LittleEndian, words)
	return hash.Sum64()
}

// group returns a list of world ranks, shared with every equal list of the job, and its hash.
func (j *job) group(data []byte) ([]int32, uint64) {
	if len(data) == 0 {
		return nil, 0
	}
	hash := fnv.New64a()
	hash.Write(data)
	key := hash.Sum64()
	if j.groups[key] == nil {
		const mostShared = 1024
		if len(j.groups) >= mostShared {
			clear(j.groups)
		}
		members := make([]int32, len(data)/4)
		for i := range members {
			if members[i] = int32(binary.NativeEndian.Uint32(data[4*i:])); members[i] < 0 || int(members[i]) >= j.info.Ranks {
				members[i] = journal.PeerOutside
			}
		}
		j.groups[key] = members
	}
	return j.groups[key], key
}

// defineComm derives an identity without communication. All members make the same
// communicators from the same parent in the same order, so each counts to the same number.
func (r *rank) defineComm(event *rempi.Event, data []byte) {
	r.releaseComms()
	parent := r.comms[uint32(event.Bytes)]
	comm := &session.Comm{Parent: parent.id, MadeBy: mpi.Call(event.Call), Site: r.siteOf(event)}
	local, members := localComm{peers: parent.peers}, uint64(0)
	if event.Peer < 0 {
		comm.File = string(data)
	} else {
		split := min(4*int(event.Peer), len(data))
		var own, other uint64
		comm.Members, own = r.job.group(data[:split])
		comm.Remote, other = r.job.group(data[split:])
		// A sum, because the two sides of an intercommunicator see the groups the other way round.
		local.peers, members = comm.Members, own+other
		if comm.Remote != nil {
			local.peers = comm.Remote
		}
	}
	kin := hashWords(uint64(parent.id), members, uint64(event.Tag))
	comm.ID = session.CommID(hashWords(kin, r.countChild(uint32(event.Bytes), kin)) | 2)
	if comm.MadeBy.Kind() == mpi.Start && event.Tag == 0 {
		comm.ID = journal.World
	}
	local.id = comm.ID
	r.comms[event.Comm] = local
	r.job.addComm(comm)
	if comm.MadeBy.Is(mpi.Persistent) {
		r.commEnds.note(comm.ID, freed|hasRequests) // it goes with its request, which the journal does not tie to it
	}
}

func (r *rank) countChild(parentNumber uint32, kin uint64) uint64 {
	parent := r.comms[parentNumber]
	if parent.made == nil {
		parent.made = map[uint64]uint64{}
		r.comms[parentNumber] = parent
	}
	parent.made[kin]++
	return parent.made[kin]
}

func (j *job) addComm(comm *session.Comm) {
	if j.comms[comm.ID] != nil {
		return
	}
	j.unstoredComms = append(j.unstoredComms, comm)
	whole, packed := *comm, packedComm{*comm, comm.Members.Runs(), comm.Remote.Runs()}
	packed.Comm.Members, packed.Comm.Remote = nil, nil
	if parent := j.comms[comm.Parent]; comm.Members == nil && parent != nil {
		whole.Members, whole.Remote = parent.Members, parent.Remote
		packed.Members, packed.Remote = j.packedComms[comm.Parent].Members, j.packedComms[comm.Parent].Remote
	}
	j.comms[comm.ID], j.packedComms[comm.ID] = &whole, packed
	const mostUnstored = 4096
	if len(j.unstoredComms) >= mostUnstored {
		j.storeDefinitions()
	}
}
