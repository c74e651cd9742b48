package store

// The public session.Session and session.Job embed a handle. Through it unhang's own code
// reaches the rest of this package, which so adds no name to what other programs see.
type (
	// SessionHandle leads to a Session, through SessionOf.
	SessionHandle struct{ session *Session }
	// JobHandle leads to a Job, through JobOf.
	JobHandle struct{ job *Job }
)

// Handle returns what a session.Session embeds.
func (s *Session) Handle() SessionHandle { return SessionHandle{s} }

// Handle returns what a session.Job embeds.
func (j *Job) Handle() JobHandle { return JobHandle{j} }

func (h SessionHandle) storedSession() *Session { return h.session }

func (h JobHandle) storedJob() *Job { return h.job }

// SessionOf takes a *session.Session.
func SessionOf(public interface{ storedSession() *Session }) *Session { return public.storedSession() }

// JobOf takes a *session.Job.
func JobOf(public interface{ storedJob() *Job }) *Job { return public.storedJob() }
