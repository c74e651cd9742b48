package stat

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// framesIn reads frames such as "solve:src/solve.c@lib/libsolve.so". Paths lie below root, where each
// source is made unless its name starts with "gone". A frame is in the binary "app" unless it says otherwise or is Python's.
func framesIn(t *testing.T, root, text string) (frames []Frame) {
	below := func(path string) string {
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(root, path)
	}
	for word := range strings.FieldsSeq(text) {
		word, module, _ := strings.Cut(word, "@")
		function, file, _ := strings.Cut(word, ":")
		frame := Frame{Function: strings.TrimPrefix(function, "?"), File: below(file), Module: below(cmp.Or(module, "app")), Offset: 16}
		if file != "" {
			frame.Line = 7
		}
		if strings.HasSuffix(file, ".py") {
			frame = ScriptFrame(function, frame.File, 7)
		}
		if file != "" && !filepath.IsAbs(file) && !strings.HasPrefix(file, "gone") {
			touch(t, frame.File)
		}
		frames = append(frames, frame)
	}
	return frames
}

func touch(t *testing.T, path string) {
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
}

func leadOf(frames []Frame) string {
	own := Innermost(frames)
	return strings.TrimSpace(frames[own].Name() + " " + LibraryCall(frames, own))
}

func TestWhoseCodeAFrameIs(t *testing.T) {
	for name, c := range map[string]struct{ path, want string }{
		"own helpers":               {"main:p/src/main.c sum:p/include/comm.h", "sum"},
		"own shared library":        {"main:p/main.c sum:q/sum.c@q/libsum.so", "sum"},
		"static library":            {"main:p/main.c norm reduce", "main norm"},
		"library whose source left": {"main:p/main.c norm:gone/vec.c@sw/libvec.so", "main norm"},
		"system header":             {"main:p/main.c norm:/usr/include/vec.h", "main norm"},
		"foreign header":            {"main:p/main.c norm:sw/include/vec/vec.h", "main norm"},
		"fetched source":            {"main:p/main.c norm:p/build/_deps/vec-src/vec.c", "main norm"},
		"installed with source":     {"main:p/main.c norm:src/vec.c@opt/vec/lib/libvec.so.1", "main norm"},
		"spack":                     {"main:p/main.c norm:spack-stage-vec-1.0/vec.c", "main norm"},
		"conda by its record":       {"main:p/main.c norm:src/vec.c@env/lib/libvec.so", "main norm"},
		"well known":                {"main:p/main.c VecNorm:petsc/vec.c@petsc/lib/libpetsc.so", "main VecNorm"},
		"project in opt":            {"main:opt/p/main.c step:opt/p/step.c norm:opt/vec/vec.c", "step norm"},
		"callback":                  {"main:p/main.c solve@/usr/lib/libvec.so monitor:p/main.c norm@/usr/lib/libvec.so", "monitor norm"},
		"unnamed entry":             {"main:p/main.c ?@/usr/lib/libvec.so reduce@/usr/lib/libvec.so", "main reduce"},
		"nameless library":          {"main:p/main.c ?@/usr/lib/libvec.so.2", "main libvec"},
		"without -g":                {"main step norm@sw/libvec.so", "step norm"},
		"sources elsewhere":         {"main:gone/main.c step:gone/step.c norm", "step norm"},
		"main without -g":           {"main step:p/step.c norm", "step norm"},
		"no code of the user's":     {"main@/usr/bin/lmp exchange@/usr/lib/liblammps.so ?@/usr/lib/liblammps.so", "exchange"},
		"package":                   {"run:p/run.py create:v/site-packages/h5/group.py H5D@/usr/lib/libh5.so", "run create"},
		"special method":            {"run:p/run.py __exit__:v/site-packages/h5/files.py", "run h5.__exit__"},
		"framework above":           {"main:v/site-packages/fw/cli.py test:p/test.py", "test"},
	} {
		root := t.TempDir()
		touch(t, root+"/env/conda-meta/history")
		frames := framesIn(t, root, c.path)
		NewSampler().MarkLibraries(frames)
		if got := leadOf(frames); got != c.want {
			t.Errorf("%s: %s leads with %q, want %q", name, c.path, got, c.want)
		}
	}
}

func TestOwnershipCorrectsTheGuess(t *testing.T) {
	root := t.TempDir()
	list := strings.Fields
	for want, said := range map[string]Ownership{
		"step norm":   {},
		"main step":   {Libraries: list("*/ste?.c")},
		"reduce":      {Own: list("libvec")},
		"norm reduce": {Own: list(root + "/opt"), Libraries: list("vec/inner/")},
		"main step ":  Ownership{Own: list("step.c")}.Then(Ownership{Libraries: list("step.c")}),
	} {
		frames := framesIn(t, root, "main:p/main.c step:p/step.c norm:opt/vec/norm.c@opt/libvec.so.3 reduce:opt/vec/inner/reduce.c@opt/libvec.so.3")
		(&Sampler{Ownership: said}).MarkLibraries(frames)
		if got := leadOf(frames); got != strings.TrimSpace(want) {
			t.Errorf("with %+v it leads with %q, want %q", said, got, want)
		}
	}
}

func TestWhichWorkersAwaitWork(t *testing.T) {
	const start = "clone@/lib/libc.so.6 start_thread@/lib/libc.so.6 "
	for text, want := range map[string]bool{
		start + "?@/lib/libgomp.so.1 ?@/lib/libgomp.so.1":                            true,
		start + "?@/lib/libopenblasp-r0.3.so pthread_cond_wait@/lib/libc.so.6":       true,
		start + "?@/lib/libopenblasp-r0.3.so dgemm_kernel@/lib/libopenblasp-r0.3.so": false,
		start + "?@/lib/libgomp.so.1 region pthread_cond_wait@/lib/libc.so.6":        false,
		start + "?@/lib/libgomp.so.1 sleep@/lib/libc.so.6":                           false,
		start + "?@/lib/libomp.so.5 pthread_cond_timedwait@/lib/libc.so.6":           false,
		start + "serve GOMP_parallel@/lib/libgomp.so.1 ?@/lib/libgomp.so.1":          false,
		"?@/lib/libgomp.so.1 ?@/lib/libgomp.so.1 pthread_cond_wait@/lib/libc.so.6":   false,
	} {
		thread := Stack{Frames: framesIn(t, "/src", text)}
		for i, frame := range thread.Frames {
			thread.Frames[i].Kind = moduleKind(frame.Module)
		}
		if thread.AwaitsWork() != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}
