// Package session reads what unhang has recorded. A session is a directory or one saved file, and holds
// one or more MPI jobs. Opening one runs nothing, and needs neither MPI nor the program.
//
// Begin with [Open] and [Session.Job]. Then:
//
//	To learn                                 Call             And read about
//	the launch line, and how the run ended   Open             Manifest, JobInfo
//	where each rank was at the end           Job.Moment       Moment, RankState, Sample
//	what its variables held then             Job.Variables    Variables, Variable
//	every MPI call of one rank               Job.Events       Event, Shape, Call
//	the source line or communicator of one   Job.Definitions  Definitions, Site, Comm
//	which send each receive matched          Job.History      History, Receive
//	what else a wildcard could have matched  Job.History      History, Ref
//	what happened before what                Job.History      Precedence
//	what the job printed                     Session.Output   Line
//
// All ranks are those of MPI_COMM_WORLD. Times count from the session's start. Text comes from the job,
// and may hold control characters.
//
// Most types here are aliases, for which go doc lists no fields or methods. So the comment of each names those
// that a reader needs, as in "go doc unhang/session.History". For all of them, ask for the type behind the alias, as
// in "go doc unhang/internal/history.History". A program needs to import only this package.
//
// The names that are marked deprecated serve writers and unhang itself. They keep working.
//
// docs/format.md says how another module imports this package.
package session
