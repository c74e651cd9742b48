package variable

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParsePath(t *testing.T) {
	got, err := ParsePath(" *mesh::t%x(3, -2)->next.a[7] ")
	want := Path{Text: "*mesh::t%x(3, -2)->next.a[7]", Name: "mesh::t", Stars: 1, Steps: []Step{
		{Member: "x"}, {Indexes: []int64{3, -2}}, {Member: "next"}, {Member: "a"}, {Indexes: []int64{7}},
	}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
	for _, text := range []string{"", "3", "a[i]", "a[1", "a.", "a b", "f()", "a[99999999999999999999]"} {
		if path, err := ParsePath(text); err == nil {
			t.Errorf("%q gives %+v", text, path)
		}
	}
}

func FuzzParsePath(f *testing.F) {
	f.Add("*mesh::t%x(3,2)->next.a[7]")
	f.Fuzz(func(t *testing.T, text string) {
		path, err := ParsePath(text)
		if again, _ := ParsePath(path.Text); err == nil && !cmp.Equal(path, again) {
			t.Errorf("%+v, then %+v", path, again)
		}
	})
}
