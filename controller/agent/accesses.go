package agent

import "unhang/rempi"

type accessLog struct{}

func (r *rank) takeAccess(event *rempi.Event, data []byte, now reading) {}

func (r *rank) flushAccesses() {}
