package pylines

import (
	"regexp"
	"slices"

	"unhang/stat"
)

var namedIndex = regexp.MustCompile(`([\[,]\s*)([\pL_][\pL\pN_]*)`)

// lookup is Inspection.Lookup, but also takes variables as indexes, as in "error[i]".
func lookup(in *stat.Inspection, frame int, path string) ([]stat.Variable, error) {
	numbered := namedIndex.ReplaceAllStringFunc(path, func(index string) string {
		parts := namedIndex.FindStringSubmatch(index)
		if found, _ := in.Lookup(frame, parts[2]); len(found) == 1 && found[0].Number != "" {
			return parts[1] + found[0].Number
		}
		return index
	})
	found, err := in.Lookup(frame, numbered)
	for i := range found {
		found[i].Name = path + found[i].Name[len(numbered):]
	}
	return found, err
}

// valuesOf reads the paths of a condition. It leaves out what tells nothing, such as a function or a communicator.
func valuesOf(in *stat.Inspection, frame int, paths []string) (values []stat.Variable) {
	const mostValues = 12
	for _, path := range paths {
		found, _ := lookup(in, frame, path) // it may be a builtin
		for _, v := range found {
			isOpaque := v.Value == "<"+v.Type+">"
			isKnown := slices.ContainsFunc(values, func(other stat.Variable) bool { return other.Name == v.Name })
			if !v.Missing && !isOpaque && !isKnown && len(values) < mostValues {
				values = append(values, v)
			}
		}
	}
	return values
}
