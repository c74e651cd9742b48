package stat

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"unhang/stat/internal/proc"
)

const (
	inLeaf  = "leaf stuck.c@inlined > inlined stuck.c@pause"
	inPause = "main stuck.c@middle > middle stuck.c@leaf > " + inLeaf
)

func TestBuilds(t *testing.T) {
	for name, flags := range map[string]string{
		"DWARF 4":              "-gdwarf-4",
		"DWARF 5":              "-gdwarf-5",
		"64-bit DWARF":         "-g -gdwarf64",
		"unoptimised":          "-g -O0",
		"not PIE":              "-g -no-pie",
		"compressed":           "-g -gz",
		"compressed GNU style": "-g -gz=zlib-gnu",
		"link-time optimised":  "-g -flto",
		"only .debug_frame":    "-g -fno-asynchronous-unwind-tables",
		"no .eh_frame_hdr":     "-g -Wl,--no-eh-frame-hdr",
		"unused code dropped":  "-g -ffunction-sections -Wl,--gc-sections",
	} {
		t.Run(name, func(t *testing.T) {
			program := build(t, "gcc", "stuck.c", strings.Fields(flags)...)
			sample := awaitTree(t, start(t, program, "pause"), inPause)
			source, _ := filepath.Abs("testdata/stuck.c")
			if where, _ := sample.Where(); where.File != source || !where.Inlined || where.Module != program {
				t.Errorf("Where() = %+v", where)
			}
		})
	}
}

func TestStaticProgram(t *testing.T) {
	pid := start(t, build(t, "gcc", "stuck.c", "-g", "-static"), "pause")
	eventually(t, func() string {
		got := outline(Merge([][]Sample{{sampleOf(t, pid)}}, Options{}))[0]
		if strings.HasPrefix(got, withSites(t, inPause)) {
			return ""
		}
		return got
	})
}

func TestAgreesWithElfutils(t *testing.T) {
	program := build(t, "gcc", "stuck.c", "-g")
	for how, tree := range map[string]string{
		"pause": inPause,
		"fault": "main stuck.c@call_fault > fault stuck.c@fault > <signal handler called> > handler stuck.c@handler > " + inLeaf,
	} {
		pid := start(t, program, how, "with handler")
		awaitTree(t, pid, tree)
		awaitStatus(t, pid, "S (sleeping)")
		var want, got []string
		listing := run(t, "eu-stack", "-s", "-i", "-p", fmt.Sprint(pid))
		for _, frame := range regexp.MustCompile(`(?m)^#\d+.*(?:\n +(?:.*/)?(\S+?:\d+))?`).FindAllStringSubmatch(listing, -1) {
			want = append(want, frame[1])
		}
		for _, frame := range slices.Backward(sampleOf(t, pid).Threads[0].Frames) {
			frame.Module = "" // eu-stack gives no site where there is no line
			got = append(got, frame.Site())
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: -eu-stack +ours:\n%s\n%s", how, diff, listing)
		}
	}
}

func TestSeparateDebugFiles(t *testing.T) {
	split := func(t *testing.T, program, debugFile string) {
		run(t, "objcopy", "--only-keep-debug", program, debugFile)
		run(t, "objcopy", "--strip-all", "--add-gnu-debuglink="+debugFile, program)
	}
	t.Run("by checksum", func(t *testing.T) {
		program := build(t, "gcc", "stuck.c", "-g", "-Wl,--build-id=none")
		split(t, program, program+".debug")
		awaitTree(t, start(t, program, "pause"), inPause)
	})
	t.Run("after dwz", func(t *testing.T) {
		program := build(t, "gcc", "stuck.c", "-g")
		run(t, "dwz", "-m", program+".shared", program, build(t, "gcc", "stuck.c", "-g"))
		split(t, program, program+".debug")
		awaitTree(t, start(t, program, "pause"), inPause)
	})
	t.Run("of another build", func(t *testing.T) {
		program := build(t, "gcc", "stuck.c", "-g")
		split(t, program, program+".debug")
		run(t, "objcopy", "--only-keep-debug", build(t, "gcc", "stuck.c", "-g", "-O0"), program+".debug")
		awaitUnnamed(t, start(t, program, "pause"))
	})
}

func awaitUnnamed(t *testing.T, pid int) {
	want := regexp.MustCompile(`^(program\+0x[0-9a-f]+( > |$)){3}$`)
	eventually(t, func() string {
		if got := outline(Merge([][]Sample{{sampleOf(t, pid)}}, Options{}))[0]; !want.MatchString(got) {
			return "got " + got
		}
		return ""
	})
}

func TestStrippedFunctionsDoNotBorrowNames(t *testing.T) {
	// _start stays in the dynamic symbols, and precedes the static functions.
	awaitUnnamed(t, start(t, build(t, "gcc", "stuck.c", "-s", "-Wl,--export-dynamic-symbol=_start"), "pause"))
}

func TestWithoutAddressRanges(t *testing.T) {
	program := build(t, "gcc", "stuck.c", "-g")
	run(t, "objcopy", "--remove-section=.debug_aranges", program)
	awaitTree(t, start(t, program, "pause"), inPause)
}

func TestReplacedProgram(t *testing.T) {
	program := build(t, "gcc", "stuck.c", "-g")
	old := start(t, program, "pause")
	if err := os.Rename(build(t, "gcc", "stuck.c", "-g", "-O0"), program); err != nil {
		t.Fatal(err)
	}
	awaitTree(t, old, inPause)
	awaitTree(t, start(t, program, "pause"), inPause)
}

// Without privileges, a deleted library can be read only from the memory of its process.
func TestImageFromMemoryUnwinds(t *testing.T) {
	pid := start(t, build(t, "gcc", "stuck.c", "-g"), "pause")
	want := awaitTree(t, pid, inPause).Threads[0].Frames
	space, err := NewSampler().openSpace(pid)
	if err != nil {
		t.Fatal(err)
	}
	defer space.Close()
	for i := range space.maps {
		if mapping := &space.maps[i]; strings.Contains(mapping.Path, "/libc.") {
			mapping.Path = "/no such directory/libc.so.6"
			if mapping.Executable {
				mapping.End-- // which hides it in /proc/PID/map_files too
			}
		}
	}
	captures, err := space.captureThreads(t.Context(), proc.Threads(pid), nil)
	if got := space.symbolize(captures[0]); err != nil || len(got) != len(want) {
		t.Errorf("got %v, %v; want %v", functions(got), err, functions(want))
	}
}

func TestAwkwardStacks(t *testing.T) {
	program := build(t, "gcc", "stuck.c", "-g")
	t.Run("call through a null pointer", func(t *testing.T) {
		sample := awaitTree(t, start(t, program, "null", "with handler"),
			"main stuck.c@call_null > call_null stuck.c@null > <signal handler called> > handler stuck.c@handler > "+inLeaf)
		if where, _ := sample.Where(); where.Function != "call_null" {
			t.Errorf("Where() = %+v", where)
		}
	})
	t.Run("threads", func(t *testing.T) {
		sample := awaitTree(t, start(t, program, "thread"), "main stuck.c@join", "worker stuck.c@worker > "+inLeaf)
		if first := sample.Threads[0]; !first.Main || first.Name != "program" || sample.Threads[1].Main {
			t.Errorf("threads: %+v", sample.Threads)
		}
	})
	t.Run("main thread has exited", func(t *testing.T) {
		awaitTree(t, start(t, program, "orphan"), "worker stuck.c@worker > "+inLeaf)
	})
	t.Run("deep recursion", func(t *testing.T) {
		pid := start(t, program, "recurse")
		awaitStatus(t, pid, "S (sleeping)")
		names := functions(sampleOf(t, pid).Threads[0].Frames)
		for _, want := range []string{"main", gapFunction, "leaf"} {
			if !slices.Contains(names, want) || len(names) != 2*framesAtEachEnd+1 {
				t.Errorf("no %s in these %d frames: %v", want, len(names), names)
			}
		}
	})
	t.Run("vdso", func(t *testing.T) {
		pid := start(t, program, "clock")
		want := withSites(t, "main stuck.c@clock")
		awaitTree(t, pid, want)
		eventually(t, func() string {
			sample := sampleOf(t, pid)
			frames := sample.Threads[0].Frames
			if where, _ := sample.Where(); where.Function != "main" || frames[0].Function != "_start" {
				t.Fatalf("frames: %v", functions(frames))
			}
			if frames[len(frames)-1].Module != "[vdso]" {
				return "never seen in the vdso"
			}
			return ""
		})
	})
}

func TestCPlusPlus(t *testing.T) {
	awaitTree(t, start(t, build(t, "g++", "stuck.cpp", "-g")),
		"main stuck.cpp@solve > mesh::Grid::solve stuck.cpp@wait > mesh::Grid::wait stuck.cpp@sleep")
}

func TestShimIsHidden(t *testing.T) {
	shim := filepath.Join(t.TempDir(), "libunhang-test.so")
	run(t, "gcc", "-O2", "-g", "-fno-optimize-sibling-calls", "-shared", "-fPIC", "-o", shim, "testdata/shim.c")
	program := build(t, "gcc", "stuck.c", "-g", "-fPIC")
	for how, want := range map[string]string{
		"recv":  "main stuck.c@recv > MPI_Recv",
		"fault": "main stuck.c@call_fault > fault stuck.c@fault",
	} {
		cmd := exec.Command(program, how)
		cmd.Env = []string{"LD_PRELOAD=" + shim}
		pid := launch(t, cmd)
		awaitStatus(t, pid, "S (sleeping)")
		awaitTree(t, pid, want)
	}
}

func TestResolve(t *testing.T) {
	program := build(t, "gcc", "stuck.c", "-g")
	pid := start(t, program, "pause")
	where, _ := awaitTree(t, pid, inPause).Where()
	if err := os.Rename(build(t, "gcc", "stuck.c", "-g", "-O0"), program); err != nil {
		t.Fatal(err)
	}
	binaries := NewSampler().Binaries(pid)
	frames := binaries.Find(program).Resolve(where.Offset)
	if len(frames) != 2 || frames[0].Function != "leaf" || frames[0].Inlined || frames[1] != where {
		t.Errorf("got %+v, want leaf and %+v", frames, where)
	}
	for _, module := range []string{"/no/such/file", "testdata/stuck.c", "testdata", ""} {
		want := Frame{Module: module, Offset: 0x1a2b}
		if frames := binaries.Find(module).Resolve(0x1a2b); len(frames) != 1 || frames[0] != want {
			t.Errorf("%q: got %+v", module, frames)
		}
	}
}

// Without privileges, a library that has been replaced cannot be opened any more.
func TestHeldLibraryOutlivesItsFile(t *testing.T) {
	library := build(t, "gcc", "stuck.c", "-g", "-shared", "-fPIC")
	program := filepath.Join(t.TempDir(), "empty")
	run(t, "gcc", "-o", program, library)
	pid := start(t, program, "pause")
	want := awaitTree(t, pid, inPause).Threads[0].Frames
	holder := NewSampler()
	holder.Binaries(pid).Hold()
	if err := os.Rename(build(t, "gcc", "stuck.c", "-g", "-O0", "-shared", "-fPIC"), library); err != nil {
		t.Fatal(err)
	}
	space, err := holder.openSpace(pid)
	if err != nil {
		t.Fatal(err)
	}
	defer space.Close()
	for i := range space.maps {
		if mapping := &space.maps[i]; mapping.Path == library && mapping.Executable {
			mapping.End-- // which hides it in /proc/PID/map_files
		}
	}
	captures, err := space.captureThreads(t.Context(), proc.Threads(pid), nil)
	if diff := cmp.Diff(want, space.symbolize(captures[0])); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}
