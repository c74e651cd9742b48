package follow

import (
	"regexp"
	"slices"
	"strings"

	"unhang/stat"
)

// valuesOf reads the names of a condition in the innermost frame of its function. Those of macros and functions come to nothing.
func valuesOf(in *stat.Inspection, at stat.Frame, names []string) (found []stat.Variable) {
	const most, mostMembers = 12, 4
	frame := frameOf(in, at)
	if frame < 0 {
		return nil
	}
	for _, name := range names {
		values, err := in.Lookup(frame, withNumbers(in, frame, name))
		if len(values) == 1 {
			values[0].Name = name
		}
		isKnown := func(v stat.Variable) bool { return len(values) > 0 && v.Name == values[0].Name }
		if err == nil && !slices.ContainsFunc(found, isKnown) {
			for _, value := range values[:min(len(values), mostMembers)] {
				value.Value = shortened(value.Value)
				found = append(found, value)
			}
		}
	}
	return found[:min(len(found), most)]
}

// shortened cuts a long array or text, which a lookup gives in full.
func shortened(value string) string {
	const longest = 80
	if len(value) <= longest {
		return value
	}
	if end := strings.LastIndex(value[:longest], ", "); end > 0 && strings.HasSuffix(value, "}") {
		return value[:end] + ", ...}"
	}
	return strings.ToValidUTF8(value[:longest], "") + "..."
}

// frameOf returns -1 if the function is not on the stack.
func frameOf(in *stat.Inspection, at stat.Frame) int {
	for i, each := range slices.Backward(in.Frames()) {
		if each.Function == at.Function {
			return i
		}
	}
	return -1
}

var namedSubscript = regexp.MustCompile(`[\[(,][A-Za-z_]\w*`)

// withNumbers turns "a[i]" into "a[3]".
func withNumbers(in *stat.Inspection, frame int, path string) string {
	return namedSubscript.ReplaceAllStringFunc(path, func(subscript string) string {
		if values, _ := in.Lookup(frame, subscript[1:]); len(values) == 1 && values[0].Number != "" {
			return subscript[:1] + values[0].Number
		}
		return subscript
	})
}
