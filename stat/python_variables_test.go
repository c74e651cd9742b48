package stat

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// pythonVariables gives those of the script that sleeps, by function and name.
func pythonVariables(t *testing.T, pid int, paths ...string) (found map[string]Variable) {
	eventually(t, func() string {
		found = map[string]Variable{}
		sample := sampler.SampleVariables(t.Context(), []Target{{PID: pid}}, paths...)[0]
		if len(sample.Threads) == 0 || sample.Threads[0].State != "sleeping" {
			return "the script does not sleep"
		}
		for _, frame := range sample.Threads[0].Variables {
			for _, v := range frame.Variables {
				function := sample.Threads[0].Frames[frame.Frame].Function
				found[function[strings.LastIndex(function, ".")+1:]+" "+v.Name] = v
			}
		}
		return ""
	})
	return found
}

func checkValues(t *testing.T, found map[string]Variable, function string, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if got := found[function+" "+name].Value; got != value {
			t.Errorf("%s in %s is %q, want %q", name, function, got, value)
		}
	}
}

func TestPythonVariables(t *testing.T) {
	for _, interpreter := range append(filepath.SplitList(os.Getenv("UNHANG_TEST_PYTHONS")), systemPython) {
		t.Run(interpreter, func(t *testing.T) {
			script := exec.Command(interpreter, "testdata/variables.py")
			output, _ := script.StdoutPipe()
			pid := launch(t, script)
			if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
				t.Fatal(err)
			}
			found := pythonVariables(t, pid)
			checkValues(t, found, "solve", map[string]string{
				"self.grid.nx": "64", "self.grid.name": `"fine"`, "self._round": "7", "steps": "100", "rest": `("x",)`, "quiet": "True", "options": `{"depth": 2}`,
				"nothing": "None", "negative": "-3", "huge": "1180591620717411303424", "zero": "0",
				"half": "0.5", "whole": "3.0", "large": "1e+22", "nan": "NaN", "wave": "(1.0-2.0j)",
				"ascii": `"a\n"`, "latin": `"größe"`, "wide": `"計算"`, "emoji": `"🙂"`, "data": `b"\x00\xff"`, "long": `"` + strings.Repeat("x", 60) + `"...`,
				"items": `[1, "b", [2.5]]`, "pair": "(1, None)", "one": "(1,)", "many": "[0, 1, 2, 3, 4, 5, 6, 7, ... 1000 in all]",
				"table": `{"tol": 0.1, 3: (4, 5)}`, "counts": `{"a": 1}`, "members": "<set of 2>", "rounds": "range(2, 9)", "circle": "[[[... 1 in all]]]",
				"phase": "Phase.SOLVE", "slotted.low": "1", "slotted.high": "2", "slotted.unset": "", "opaque": "<Opaque>", "impostor": "<int>",
				"with_dict.nx": "1", "with_dict.extra": "2", "shared": "11", "later": "", "wait": "", "collections": "",
			})
			checkValues(t, found, "wait", map[string]string{"shared": "11", "steps": "100", "TOLERANCE": "1e-06", "unused": ""})
			checkValues(t, found, "<module>", map[string]string{"unused": "5", "pid_is_set": "True", "Solver": "", "__doc__": ""})
			for name, role := range map[string]Role{"solve steps": Argument, "solve options": Argument, "solve nothing": Local, "wait TOLERANCE": Global} {
				if found[name].Role != role {
					t.Errorf("%s is %q, want %q", name, found[name].Role, role)
				}
			}
			if !found["solve nan"].NaN || found["solve half"].Number != "0.5" || found["solve half"].Type != "float" {
				t.Errorf("got %+v and %+v", found["solve nan"], found["solve half"])
			}

			asked := map[string]string{
				"many[-1]": "999", "items[2][0]": "2.5", `table["tol"]`: "0.1", "table[3][1]": "5", `large_table['k299']`: "299", "self.limit": "50", "unused": "5",
				"many[1000]": "the index 1000 is out of bounds: the length is 1000", "later": "not assigned",
				"self.size": "it takes Python code to compute, which unhang does not run", "self.nope": "this Solver has no nope stored", "nope": "",
			}
			for path, value := range asked {
				checkValues(t, pythonVariables(t, pid, path), "solve", map[string]string{path: value})
			}
			if exec.Command(interpreter, "-c", "import numpy").Run() == nil || interpreter == systemPython {
				checkNumPy(t, pid, found)
			}
		})
	}
}

func checkNumPy(t *testing.T, pid int, found map[string]Variable) {
	checkValues(t, found, "<module>", map[string]string{
		"single": "0.1", "count": "-4", "flag": "True", "residual": "float64 (1,) [2.5]",
		"matrix": "int32 (4, 3) [0, 4, 8, 1, 5, 9, 2, 6, ... 12 in all]", "texts": "str (1,)", "swapped": "float64 (2,)",
		"mapped": "uint8 (4,)", "mapped_view": "uint8 (4,)", // a file system may be what hangs
	})
	if !found["<module> field"].NaN || found["<module> residual"].Number != "2.5" {
		t.Errorf("got %+v and %+v", found["<module> field"], found["<module> residual"])
	}
	checkValues(t, pythonVariables(t, pid, "matrix[1, 2]", "matrix[3]", "field.size"), "<module>",
		map[string]string{"matrix[1, 2]": "9", "matrix[3]": "int32 (3,) [3, 7, 11]", "field.size": "100"})
}
