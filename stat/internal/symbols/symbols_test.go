package symbols

import (
	"debug/dwarf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
)

func run(t testing.TB, command string, args ...string) string {
	t.Helper()
	output, err := exec.Command(command, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

func build(t testing.TB, flags ...string) string {
	program := filepath.Join(t.TempDir(), "program")
	run(t, "gcc", append(flags, "-O2", "-g", "-rdynamic", "-o", program, "../../testdata/stuck.c")...)
	return program
}

func open(t testing.TB, path, debugRoot string) *File {
	data, err := Map(path)
	if err != nil {
		t.Fatal(err)
	}
	file, err := Parse(data, path, debugRoot)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestDebugFileByBuildID(t *testing.T) {
	program, root := build(t, "-Wl,--build-id=0xabcdef01"), t.TempDir()
	if err := os.MkdirAll(root+"/.build-id/ab", 0o755); err != nil {
		t.Fatal(err)
	}
	run(t, "objcopy", "--only-keep-debug", "--compress-debug-sections", program, root+"/.build-id/ab/cdef01.debug")
	run(t, "strip", program)
	file := open(t, program, root)
	main, _ := file.Exported("main")
	if at := file.Locate(main)[0]; at.Function != "main" || filepath.Base(at.File) != "stuck.c" {
		t.Errorf("got %+v", at)
	}
}

func TestSourceThatSharesNoDirectoryWithItsBuild(t *testing.T) {
	source, err := filepath.Abs("../../testdata/stuck.c")
	if err != nil {
		t.Fatal(err)
	}
	for _, compiler := range []string{"gcc", "clang"} {
		program := filepath.Join(t.TempDir(), "program")
		run(t, "env", "--chdir", "/dev", compiler, "-g", "-rdynamic", "-o", program, source)
		file := open(t, program, "")
		main, _ := file.Exported("main")
		if at := file.Locate(main)[0]; at.File != source {
			t.Errorf("%s: got %+v", compiler, at)
		}
	}
}

func TestAUnitWithoutALineTableHasNoReader(t *testing.T) {
	// The table of another unit: a length of 2, and version 4.
	index := &dwarfIndex{sections: map[string][]byte{"line": {2, 0, 0, 0, 4, 0}}}
	u := &unit{index: index, data: &dwarf.Data{}}
	if reader := u.lineReader(&dwarf.Entry{}); reader != nil {
		t.Errorf("got %+v", reader)
	}
}

func TestPLTNamesAgreeWithObjdump(t *testing.T) {
	for _, flags := range [][]string{{"-Wl,-z,lazy"}, {"-Wl,-z,now"}} {
		program := build(t, flags...)
		file := open(t, program, "")
		listing := run(t, "objdump", "-d", "-j", ".plt", "-j", ".plt.sec", program)
		stubs := regexp.MustCompile(`(?m)^(\w+) <(\w+@plt)>:`).FindAllStringSubmatch(listing, -1)
		if len(stubs) == 0 {
			t.Fatalf("no stubs in\n%s", listing)
		}
		for _, stub := range stubs {
			address, _ := strconv.ParseUint(stub[1], 16, 64)
			if got := file.Locate(address + 4)[0].Function; got != stub[2] {
				t.Errorf("%v: got %q, want %q", flags, got, stub[2])
			}
		}
	}
}

func TestReadable(t *testing.T) {
	for name, want := range map[string]string{
		"_ZN4mesh4GridIdE5solveEi.cold": "mesh::Grid::solve", "_ZZ4mainENKUlvE_clEv": "main::{lambda()#1}::operator()",
		"f.constprop.0.isra.0": "f", "main._omp_fn.0": "main._omp_fn.0", "read@@GLIBC_2.2.5": "read", "_Znot": "_Znot",
		"MAIN__": "MAIN", "__solver_MOD_step": "solver::step", "solver_mp_step_": "solver::step", "_QMsolverPstep": "solver::step",
	} {
		if got := readable(name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestTruncatedWhileMapped(t *testing.T) {
	program := build(t)
	file := open(t, program, "")
	main, _ := file.Exported("main")
	if err := os.Truncate(program, 0); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(file.Locate(main)); got != fmt.Sprint([]Location{{}}) {
		t.Errorf("got %s", got)
	}
}

func locateAll(t *testing.T, data []byte) {
	file, err := Parse(data, "", "")
	if err != nil {
		return
	}
	file.Exported("main")
	for address := uint64(0x400100); address < 0x400400; address += 32 {
		if len(file.Locate(address)) == 0 {
			t.Errorf("nothing at %#x", address)
		}
	}
}

func smallBinary(t testing.TB) []byte {
	data, err := os.ReadFile("../unwind/testdata/arm64.elf")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestDamagedBinary(t *testing.T) {
	data := smallBinary(t)
	for i := 0; i < len(data); i += 3 {
		data[i] ^= 0xff
		locateAll(t, data)
		data[i] ^= 0xff
	}
}

func FuzzBinary(f *testing.F) {
	f.Add(smallBinary(f))
	f.Fuzz(locateAll)
}
