package stepping

import (
	"strings"
	"testing"
)

var lineBreakpoints = map[string]string{
	"a.c:42":                                    "a.c:42",
	"line=src/my file.c:7 rank=0-3":             "src/my file.c:7 rank=0-3",
	"a.c:42 rank=1 if  rank==1 && i>2":          "a.c:42 if rank==1 && i>2 rank=1",
	"if.F90:3 if(x /= x) rank=0,2":              "if.F90:3 if (x /= x) rank=0,2",
	"elif.c:3 if verify > 1e-3 && rank != diff": "elif.c:3 if verify > 1e-3 && rank != diff",
}

func TestParseLineBreakpoint(t *testing.T) {
	for text, want := range lineBreakpoints {
		if b, err := ParseLineBreakpoint(text); err != nil || b.String() != want {
			t.Errorf("%q gives %q, %v", text, b, err)
		}
	}
	for text, want := range map[string]string{
		"a.c": "is no line", ":3": "is no line", "a.c:0": "is no line", "a.c:3 if": "needs a condition",
		"a.c:3 if rank=0": "needs a condition", "a.c:3 rank=x": "rank=x", "a.c:3 if i >": "cannot read the condition",
	} {
		if _, err := ParseLineBreakpoint(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func FuzzParseLineBreakpoint(f *testing.F) {
	for text := range lineBreakpoints {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if b, err := ParseLineBreakpoint(text); err == nil && (b.File == "" || b.Line < 1 || !strings.Contains(text, b.File[:1])) {
			t.Errorf("%q gives %+v", text, b)
		}
	})
}
