package controller

import (
	"context"
	"slices"
	"time"

	"unhang/controller/protocol"
	"unhang/session"
)

// startersOf asks the agents for the ranks that wait in MPI_Init, and for those of their launch that have ended.
func (s *sampler) startersOf(ctx context.Context, request sampleRequest) []protocol.Starters {
	waiting := request.status.Startup.Waiting
	if len(waiting) == 0 || request.agentsAreLate {
		return nil
	}
	return s.network.Starters(ctx, waiting[0])
}

// storeFailedStart gives a job to a launch that has failed before any rank got through MPI_Init. It reports whether a rank's own end explains that.
func (r *Run) storeFailedStart(starters []protocol.Starters) bool {
	if len(starters) == 0 {
		return false
	}
	launch := starters[0].Launch
	starters = slices.DeleteFunc(starters, func(s protocol.Starters) bool { return s.Launch != launch })
	var hasMPI, hasLeft, isMissed bool
	for _, host := range starters {
		hasMPI = hasMPI || host.HasMPI
		for _, p := range host.Part.Processes {
			hasLeft = hasLeft || p.LeftBeforeInit()
			isMissed = isMissed || p.InitSite != 0 || p.ExitStatus != 0 || p.Fatal.Call != ""
		}
	}
	if !hasMPI || !hasLeft || !isMissed {
		return false
	}
	_, _, err := r.sampler.bare.Sample(r.sampler.dir, nil, starters, session.Crashed, time.Since(r.sampler.started), false)
	return err == nil
}
