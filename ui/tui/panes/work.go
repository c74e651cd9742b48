package panes

import (
	"maps"
	"reflect"
)

// Work keeps the results of whatever is too slow for the path from a key to its frame.
type Work struct {
	results map[any]*result
	running map[reflect.Type]bool
	tasks   []Task
	frame   int
}

type result struct {
	value any
	asked int // the frame in which it was last wanted
}

// Task is work to do on another goroutine.
type Task func() Done

// Done is the outcome of a Task.
type Done struct{ key, value any }

// Ask returns the result of compute for a key. If it is not there yet, it is computed
// in the background and the panes are drawn again; compute must not touch the Scene.
//
// Of each type of key one is computed at a time, so a key that is held down queues nothing.
func Ask[Key comparable, Value any](s *Scene, key Key, compute func() Value) (value Value, ready bool) {
	w := &s.Work
	if kept := w.results[key]; kept != nil {
		kept.asked = w.frame
		return kept.value.(Value), true
	}
	if w.running == nil {
		w.running, w.results = map[reflect.Type]bool{}, map[any]*result{}
	}
	if kind := reflect.TypeFor[Key](); !w.running[kind] {
		w.running[kind] = true
		w.tasks = append(w.tasks, func() Done { return Done{key, compute()} })
	}
	return value, false
}

// takeResult removes a result for any key of a type. It is for those that are too large to be kept.
func takeResult[Key comparable, Value any](s *Scene) (value Value, found bool) {
	for key, kept := range s.Work.results {
		if _, is := key.(Key); is {
			delete(s.Work.results, key)
			return kept.value.(Value), true
		}
	}
	return value, false
}

// Finish takes the outcome of a task.
func (w *Work) Finish(done Done) {
	if kind := reflect.TypeOf(done.key); w.running[kind] {
		delete(w.running, kind)
		w.results[done.key] = &result{done.value, w.frame}
	}
}

// Forget drops the results that no pane wanted in the last frame.
func (w *Work) Forget() {
	maps.DeleteFunc(w.results, func(_ any, kept *result) bool { return kept.asked < w.frame-1 })
}

// EndFrame returns the tasks that were asked for since the last call.
func (w *Work) EndFrame() (tasks []Task) {
	const mostResults = 200
	if w.frame++; len(w.results) > mostResults {
		w.Forget()
	}
	tasks, w.tasks = w.tasks, nil
	return tasks
}
