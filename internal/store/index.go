package store

import (
	"cmp"
	"maps"
	"slices"

	"unhang/internal/chunk"
	"unhang/internal/journal"
)

// journalIndex says where a job's blocks and checkpoints lie. It is made from the headers of the chunks alone.
type journalIndex struct {
	blocks [][]located // by rank
	// hosts has the checkpoints of each host that stored any, oldest first.
	hosts [][]located
	// stored is false if the hosts have no more than the states that start their segments.
	stored bool
}

// located is a chunk of the journal.
type located struct {
	segment  *chunk.File
	entry    *chunk.Entry
	position int // among all
}

func (j *Job) readIndex() (*journalIndex, error) {
	index := &journalIndex{blocks: make([][]located, j.Ranks)}
	byHost := map[uint32][]located{}
	position := 0
	for i, share := range j.shares {
		segments, err := share.segments()
		if err != nil {
			return nil, err
		}
		for _, segment := range segments {
			for k, entry := range segment.Entries {
				position++
				at := located{segment, &segment.Entries[k], position}
				if share.hasBlock(entry) {
					index.blocks[entry.Rank] = append(index.blocks[entry.Rank], at)
				} else if host, is := j.checkpointOf(i, entry); is {
					byHost[host] = append(byHost[host], at)
					index.stored = index.stored || entry.Kind == checkpointChunk
				}
			}
		}
	}
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		index.hosts = append(index.hosts, byHost[host])
	}
	return index, nil
}

// checkpointOf returns a number for the host whose state a chunk of a share has, if it has one host's.
func (j *Job) checkpointOf(share int, entry chunk.Entry) (host uint32, is bool) {
	if j.session.storage.archive != nil {
		return entry.Rank, entry.Kind == checkpointChunk // its one stateChunk is of all hosts
	}
	return uint32(share), entry.Kind == checkpointChunk || entry.Kind == stateChunk
}

// savedChunks returns what a saved file takes from a share's journal: the blocks, and each host's states as checkpoints.
func (j *Job) savedChunks(share int, file *chunk.File) *chunk.File {
	entries := file.Entries
	file.Entries = nil
	for _, entry := range entries {
		host, isCheckpoint := j.checkpointOf(share, entry)
		if isCheckpoint {
			entry.Key = chunk.Key{Kind: checkpointChunk, Rank: host}
		}
		if isCheckpoint || entry.Kind == blockChunk {
			file.Entries = append(file.Entries, entry)
		}
	}
	return file
}

// firstAfter returns the number of a rank's first block that lies behind a chunk.
func (x *journalIndex) firstAfter(rank int, at located) int {
	first, _ := slices.BinarySearchFunc(x.blocks[rank], at.position, func(block located, position int) int { return cmp.Compare(block.position, position) })
	return first
}

func (j *Job) readIndexed(at located, block *journal.Block) error {
	return j.readBlock(at.segment, *at.entry, block)
}
