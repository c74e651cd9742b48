package follow

import (
	"testing"

	"unhang/stat"
)

func TestTheComparisonCorrectsAVariableThatIsNotStoredYet(t *testing.T) {
	for _, c := range []struct {
		name, inMemory string
		compared       float64
		want           string
	}{
		{"a round behind", "0.75", 1.25, "1.25"},
		{"up to date", "1.25", 1.25, "1.25"},
		{"of single precision", "0.1", float64(float32(0.1)), "0.1"},
	} {
		values := []stat.Variable{{Name: "t", Value: c.inMemory, Number: c.inMemory}, {Name: "end", Value: "1", Number: "1"}}
		if side, found := unknownSide([][2]string{{"t", "end"}}, values, [2]float64{1, c.compared}, 64); found {
			values = withCompared(values, side)
		}
		if len(values) != 2 || values[0].Value != c.want || values[1].Value != "1" {
			t.Errorf("%s: got %+v", c.name, values)
		}
	}
}
