package session_test

import (
	"fmt"
	"log"

	"unhang/session"
)

// The session of all examples is that of `unhang demo`: four ranks, of which one takes a message that was meant for a later receive.
func openDemo() (*session.Session, *session.Job) {
	s, err := session.Open("testdata/format1.unhang")
	if err != nil {
		log.Fatal(err)
	}
	job, err := s.Job(0)
	if err != nil {
		log.Fatal(err)
	}
	return s, job
}

func ExampleOpen() {
	s, err := session.Open("testdata/format1.unhang")
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	for _, job := range s.Jobs {
		fmt.Printf("job %d had %d ranks and %s\n", job.Number, job.Ranks, job.Outcome())
		for _, host := range job.Hosts {
			fmt.Printf("ranks %s ran on %s\n", host.Ranks, host.Host)
		}
	}
	// Output:
	// job 1 had 4 ranks and hung
	// ranks 0-3 ran on example
}

// List the calls of rank 1, and the messages that it got.
func ExampleJob_Events() {
	s, job := openDemo()
	defer s.Close()
	definitions, err := job.Definitions()
	if err != nil {
		log.Fatal(err)
	}
	for event, err := range job.Events(1) {
		if err != nil {
			log.Fatal(err)
		}
		switch {
		case event.Kind == session.EventEnter:
			fmt.Printf("%s: %s\n", definitions.Sites[event.Site], definitions.Describe(event.Shape))
		case event.Has(session.FlagTakes):
			fmt.Printf("  got %d bytes from rank %d\n", event.Bytes, event.Peer)
		}
	}
	// Output:
	// tag_race.c:45: MPI_Init
	// tag_race.c:51: MPI_Barrier
	// tag_race.c:25: MPI_Probe from any rank, tag 222
	// tag_race.c:26: MPI_Recv from rank 0, tag 222
	//   got 4 bytes from rank 0
	// tag_race.c:27: MPI_Send to rank 0, tag 223, 4 bytes
	// tag_race.c:33: MPI_Wait
	// tag_race.c:25: MPI_Probe from any rank, tag 222
	// tag_race.c:26: MPI_Recv from rank 3, tag 222
	//   got 4 bytes from rank 3
	// tag_race.c:27: MPI_Send to rank 3, tag 223, 4 bytes
	// tag_race.c:33: MPI_Wait
	// tag_race.c:51: MPI_Barrier
}

// Say where each rank of a hung job waits.
func ExampleJob_Moment() {
	s, job := openDemo()
	defer s.Close()
	moment, err := job.Moment()
	if err != nil {
		log.Fatal(err)
	}
	for rank, state := range moment.State.Ranks {
		for _, thread := range state.Threads {
			for _, wait := range state.Waits(thread) {
				fmt.Printf("rank %d waits in %s\n", rank, wait.Call)
			}
		}
	}
	// Output:
	// rank 0 waits in MPI_Recv
	// rank 1 waits in MPI_Barrier
	// rank 2 waits in MPI_Barrier
	// rank 3 waits in MPI_Recv
}

// Print the program's own frames on the stack of rank 1.
func ExampleSample() {
	s, job := openDemo()
	defer s.Close()
	moment, err := job.Moment()
	if err != nil {
		log.Fatal(err)
	}
	sample := moment.Samples[0][1]
	for _, frame := range sample.Threads[0].Frames {
		if frame.Kind == session.FrameProgram && frame.Line > 0 {
			fmt.Println(frame.Function, "at", frame.Site())
		}
	}
	// Output:
	// main at tag_race.c:51
}

// Find the races: receives that could have matched another message.
func ExampleJob_History() {
	s, job := openDemo()
	defer s.Close()
	history, err := job.History()
	if err != nil {
		log.Fatal(err)
	}
	for rank, own := range history.Ranks {
		for n := own.Skipped + 1; n <= own.Receives(); n++ {
			receive := history.Receive(rank, n)
			for _, other := range history.Alternatives(rank, n) {
				fmt.Printf("rank %d at %s took from rank %d, and could have from rank %d\n",
					rank, history.Sites[receive.Site], receive.Source, other.Rank)
			}
		}
	}
	// Output:
	// rank 1 at tag_race.c:26 took from rank 0, and could have from rank 3
}

// A send begins before its receive completes.
func ExamplePrecedence() {
	s, job := openDemo()
	defer s.Close()
	history, err := job.History()
	if err != nil {
		log.Fatal(err)
	}
	receive := history.Receive(1, 1)
	sent := session.Place{Rank: receive.Send.Rank, Mark: history.At(receive.Send).Begin}
	received := session.Place{Rank: 1, Mark: history.At(receive.Operation).End}
	precedence := history.Precedence()
	fmt.Println(precedence.Before(sent, received), precedence.Before(received, sent))
	// Output:
	// true false
}
