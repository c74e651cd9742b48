package controller

import (
	"testing"

	"unhang/session"
)

func TestAMereWarningReadsNoVariables(t *testing.T) {
	warning, onRequest, hang := sampleRequest{outcome: session.Running}, sampleRequest{outcome: session.Running, byUser: true}, sampleRequest{outcome: session.Hung}
	if warning.inspection(1).Variables || !onRequest.inspection(1).Variables || !hang.inspection(1).Variables {
		t.Error("variables are for a hang and for the user's request only")
	}
}
