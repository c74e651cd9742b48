package stat

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/pprof/profile"
)

const hostileName = "a\"];x->y;\\N&lt;\n\x1b[2J 9"

func hostileRounds() [][]Sample {
	samples := round("main:1 f:2", "main:1 f:2", "main:1 g")
	samples[2].Threads[0].Frames[1].Function = hostileName
	return [][]Sample{samples, samples}
}

func TestDotKeepsNamesAsText(t *testing.T) {
	var dot bytes.Buffer
	if err := WriteDot(&dot, hostileRounds(), Options{}); err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "tree.dot")
	if err := os.WriteFile(file, dot.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
	var graph struct {
		Objects []struct {
			Drawing []struct{ Text string } `json:"_ldraw_"`
		}
	}
	if err := json.Unmarshal([]byte(run(t, "dot", "-Tjson", file)), &graph); err != nil {
		t.Fatal(err)
	}
	var drawn []string
	for _, node := range graph.Objects {
		drawn = append(drawn, node.Drawing[len(node.Drawing)-1].Text)
	}
	if want := []string{"all ranks", "main app.c:1", "f app.c:2", `a"];x->y;\N&lt;\x0a\x1b[2J 9`}; !slices.Equal(drawn, want) {
		t.Errorf("Graphviz drew %q, want %q", drawn, want)
	}
}

func TestFolded(t *testing.T) {
	var folded bytes.Buffer
	err := WriteFolded(&folded, hostileRounds(), Options{})
	want := `main app.c:1;a"],x->y,\N&lt,\x0a\x1b[2J 9 2` + "\nmain app.c:1;f app.c:2 4\n"
	if err != nil || folded.String() != want {
		t.Errorf("got %q, %v; want %q", &folded, err, want)
	}
}

func TestPprof(t *testing.T) {
	var encoded bytes.Buffer
	if err := WritePprof(&encoded, hostileRounds(), Options{}); err != nil {
		t.Fatal(err)
	}
	decoded, err := profile.Parse(&encoded)
	if err != nil {
		t.Fatal(err)
	}
	first := decoded.Sample[0]
	leaf := first.Location[0].Line[0]
	if len(decoded.Sample) != 6 || !slices.Equal(first.NumLabel["rank"], []int64{0}) || leaf.Function.Name != "f" || leaf.Line != 2 {
		t.Errorf("got %v", decoded)
	}
}
