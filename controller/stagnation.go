package controller

import (
	"context"

	"unhang/analysis/diagnosis"
	"unhang/controller/judge"
	"unhang/session"
)

// look samples a job that may only look alive. The user hears of it only if the diagnosis agrees.
func (r *Run) look(decision judge.Decision) {
	request := r.sampleRequest(session.Running, decision.Cause)
	request.stagnation = &decision.Suspicion.Stagnation
	request.evidence = decision.Suspicion.Evidence
	r.loop.start(func(ctx context.Context) func() {
		taken := r.sampler.take(ctx, request)
		return func() {
			if taken.diagnosis == nil || !diagnosis.Stagnates(taken.diagnosis.Findings) {
				return
			}
			r.judge.Confirm(decision.Suspicion)
			r.record.noteStagnation(r.judge.Stagnation())
			r.show(taken)
		}
	})
}

// noteStagnation keeps it in the manifest, so that a job which is killed has the same finding.
func (c *recording) noteStagnation(stagnation *session.Stagnation) {
	if stagnation != c.manifest.Stagnation {
		c.manifest.Stagnation = stagnation
		_ = c.writeManifest() // the last write reports a failure
	}
}
