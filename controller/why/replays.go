package why

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"unhang/controller"
	"unhang/controller/hunt"
	"unhang/controller/protocol"
	"unhang/controller/rerun"
	"unhang/internal/store"
	"unhang/session"
)

// replays runs those of one inquiry. Each finds the job's files as the first did, and none is kept.
type replays struct {
	*Options
	ctx     context.Context
	job     *session.Job
	count   int
	files   *rerun.Series // nil before the first
	began   time.Time
	scratch string
}

// replay is one that is under way.
type replay struct {
	*controller.Run
	series   *replays
	last     *protocol.Snapshot
	recorded uint64 // the activity of the record's ranks
	notices  int
	remindAt time.Duration
}

func (r *replays) close() {
	if r.scratch != "" {
		_ = os.RemoveAll(r.scratch) // the next inquiry or hunt tries again
	}
}

func (r *replays) prepare() (err error) {
	if r.files != nil {
		return nil
	}
	// The refusal comes before anything is made or said.
	if risk, err := rerun.RiskOf(r.Session, r.Files, r.Run.Launch); err != nil || risk.NeedsConsent() && !r.Files.Consent {
		_, err = rerun.Prepare(r.Session, r.Files, r.Run.Launch)
		return err
	}
	if r.scratch, err = hunt.MakeScratch(); err != nil {
		return err
	}
	r.began = time.Now()
	r.files, err = rerun.NewSeries(r.Files, true)
	return err
}

// run starts a replay with what is special about it, and ends it once use has returned.
func (r *replays) run(purpose string, special controller.Options, use func(*replay) error) error {
	if err := r.prepare(); err != nil {
		return err
	}
	return r.files.FromFreshStart(r.ctx, func() error {
		if err := r.clearWorkdir(); err != nil {
			return err
		}
		options := r.optionsFor(special)
		r.count++
		r.Say(fmt.Sprintf("replay %d, %s", r.count, purpose))
		run, err := controller.Start(options)
		if err != nil {
			return err
		}
		current := &replay{Run: run, series: r, recorded: recordedActivity(r.job), remindAt: 2 * time.Second}
		err = use(current)
		current.end()
		if s, err := session.Open(options.Output); err == nil {
			r.files.Note(s)
			s.Close()
		}
		if current.last != nil && current.last.Divergence != nil && !options.Flips() {
			err = Diverged{current.last.Divergence}
		}
		return cmp.Or(r.ctx.Err(), err)
	})
}

func (r *replays) optionsFor(special controller.Options) controller.Options {
	options, replay := r.Run, controller.Replay{}
	if special.Replay != nil {
		replay = *special.Replay
	}
	replay.Session, replay.Job, replay.Options = r.Session, r.job.Number, r.Files
	options.Replay, options.Batch, options.CallPaths = &replay, special.Batch, true
	options.Output, options.Unlisted, options.Unsampled = filepath.Join(r.scratch, fmt.Sprint(r.count)), true, true
	// Another order may take the job to files that the recorded one never got to write.
	if options.Flips() {
		options.Guard = r.files.Guard(false)
		options.Guard.LinksOnly = options.Guard.LinksOnly && r.Files.Consent
		options.Guard.Updates = !r.Files.Consent && store.SessionOf(r.Session).HasUnlistedOutputs()
	}
	return options
}

// clearWorkdir removes the results that earlier replays have left there, so that the next needs no consent that the user has not given.
// Without consent there were none at first.
func (r *replays) clearWorkdir() error {
	if r.Files.Workdir == "" || r.Files.Consent {
		return nil
	}
	workdir, err := filepath.Abs(r.Files.Workdir)
	risk, riskErr := rerun.RiskOf(r.Session, r.Files, r.Run.Launch)
	for _, path := range risk.Overwritten {
		// A link in the work directory may lead to the user's own files.
		if info, statErr := os.Lstat(path); err == nil && statErr == nil && strings.HasPrefix(path, workdir+"/") && info.ModTime().After(r.began) {
			err = os.Remove(path)
		}
	}
	return cmp.Or(err, riskErr)
}

// tidy leaves the files as the first replay found them, for a hunt.
func (r *replays) tidy() error {
	if r.files == nil {
		return nil
	}
	return r.files.FromFreshStart(r.ctx, r.clearWorkdir)
}

func recordedActivity(job *session.Job) (activity uint64) {
	moment, err := job.Moment()
	if err != nil {
		return 0 // the findings have read it
	}
	for rank := range moment.State.Ranks {
		activity += protocol.ActivityOf(&moment.State.Ranks[rank])
	}
	return activity
}

// reached is how far the replay has got. It is 1 where the record ends.
func (r *replay) reached() float64 {
	var activity uint64
	for _, rank := range r.last.Ranks {
		activity += rank.Call.Operation + rank.Progress
	}
	return float64(activity) / float64(max(1, r.recorded))
}

// see takes each snapshot, and says how far the replay is, less and less often.
func (r *replay) see(snapshot *protocol.Snapshot) {
	const longestPause = 30 * time.Second
	r.last = snapshot
	for ; r.series.count == 1 && r.notices < len(snapshot.Notices); r.notices++ {
		r.series.Say(snapshot.Notices[r.notices].Text)
	}
	if snapshot.Elapsed > r.remindAt && snapshot.Stage < protocol.Ending {
		r.series.Say(fmt.Sprintf("replay %d: %.0f%% of the recorded calls after %s", r.series.count, 100*min(1, r.reached()), snapshot.Elapsed.Round(time.Second)))
		r.remindAt = snapshot.Elapsed + min(snapshot.Elapsed, longestPause)
	}
}

// await follows the replay until something holds, or it has ended.
func (r *replay) await(holds func() bool) error {
	for {
		select {
		case <-r.series.ctx.Done():
			return r.series.ctx.Err()
		case snapshot, isOpen := <-r.Snapshots():
			if !isOpen {
				return nil
			}
			if r.see(snapshot); snapshot.Stage == protocol.Ended || holds() {
				return snapshot.Err
			}
		}
	}
}

// farBeyond is how many times as far as its record a replay may get before it counts as not failing like that.
const farBeyond = 2

// finish lets a batch replay run to its end, or until it has got so many times as far as the record. It opens its session.
func (r *replay) finish(limit float64) (*session.Session, *session.Job, error) {
	if err := r.await(func() bool { return r.reached() >= limit || r.outlivesItsRanks() }); err != nil {
		return nil, nil, err
	}
	r.end()
	return r.open()
}

// outlivesItsRanks is true for a launcher that stays after a crash, as Open MPI's sometimes does.
func (r *replay) outlivesItsRanks() bool {
	const lingering = 3 * time.Second
	return min(r.last.Lingering, r.last.Verdict.Silence) > lingering && !r.KillLingering()
}

// open returns the replay's session so far, and the job that repeats the one in question.
func (r *replay) open() (*session.Session, *session.Job, error) {
	s, err := session.Open(r.last.Session)
	if err != nil {
		return nil, nil, err
	}
	job, err := s.Job(min(r.series.job.Number, len(s.Jobs)))
	if err != nil {
		s.Close()
	}
	return s, job, err
}

func (r *replay) end() {
	r.Close()
	for snapshot := range r.Snapshots() {
		r.last = snapshot
	}
}
