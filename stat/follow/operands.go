package follow

import (
	"encoding/binary"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"unhang/internal/flow"
	"unhang/stat"
)

// A condition such as "sqrt(r) < tol" compares a number that no variable holds, and in optimised code a variable may be gone
// by then. The comparison has both numbers. If one is that of a side which is known, the other belongs to the other side.

// comparedValue is for a thread that stands at a comparison.
func (w *watch) comparedValue(stop stat.Stop, f fork, o origin, known []stat.Variable) (stat.Variable, bool) {
	reals := f.block().Reals
	if reals.Size == 0 || o.statement == nil || stop.PC != w.biasOf(f.routine)+f.block().Compare {
		return stat.Variable{}, false
	}
	var numbers [2]float64
	for i, operand := range reals.Operands {
		data := make([]byte, 8)
		if !w.readOperand(data[:reals.Size], stop, operand, w.biasOf(f.routine)) {
			return stat.Variable{}, false
		}
		if numbers[i] = math.Float64frombits(binary.LittleEndian.Uint64(data)); reals.Size == 4 {
			numbers[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
		}
	}
	return unknownSide(o.statement.Comparisons(), known, numbers, 8*reals.Size)
}

func (w *watch) readOperand(data []byte, stop stat.Stop, operand flow.Operand, bias uint64) bool {
	if operand.Vector != flow.NoRegister {
		return copy(data, stop.Vector(operand.Vector)) == len(data)
	}
	base := bias
	if operand.Base != flow.NoRegister {
		base = stop.Register(operand.Base)
	}
	if operand.Index != flow.NoRegister {
		base += operand.Scale * stop.Register(operand.Index)
	}
	return w.tracee.Read(data, base+operand.Offset)
}

var (
	realLiteral = regexp.MustCompile(`^(-?[\d.]+)(?:[eEd]([-+]?\d+))?(?:[fF]|_\w+)?$`)
	plainPath   = regexp.MustCompile(`^[A-Za-z_](\w|[.%]|->)*$`)
)

// unknownSide gives nothing unless exactly one comparison of the source fits the numbers.
func unknownSide(comparisons [][2]string, known []stat.Variable, numbers [2]float64, bits int) (stat.Variable, bool) {
	valueOf := func(side string) (float64, bool) {
		if match := realLiteral.FindStringSubmatch(side); match != nil {
			side = match[1] + strings.TrimSuffix("e"+match[2], "e")
		} else if i := slices.IndexFunc(known, func(v stat.Variable) bool { return v.Name == side }); i >= 0 {
			side = known[i].Number
		} else {
			return 0, false
		}
		value, err := strconv.ParseFloat(side, bits)
		return value, err == nil
	}
	var found []stat.Variable
	for _, sides := range comparisons {
		for i, side := range sides {
			value, isKnown := valueOf(sides[1-i])
			at := slices.Index(numbers[:], value)
			if !isKnown || at < 0 {
				continue
			}
			shown, isShown := valueOf(side)
			// An optimiser may keep a global in a register, and store it only after the test.
			isStale := len(comparisons) == 1 && plainPath.MatchString(side) && !isSameNumber(shown, numbers[1-at])
			switch {
			case isShown && !isStale, value == 0 && !plainPath.MatchString(side): // a compiler rewrites "-x > 0"
				return stat.Variable{}, false
			default:
				text := strconv.FormatFloat(numbers[1-at], 'g', -1, bits)
				found = append(found, stat.Variable{Name: side, Role: stat.Local, Value: text, Number: text, NaN: math.IsNaN(numbers[1-at])})
			}
		}
	}
	if len(found) != 1 {
		return stat.Variable{}, false
	}
	return found[0], true
}

// isSameNumber allows for a variable of single precision that is compared in double.
func isSameNumber(shown, compared float64) bool {
	return shown == compared || float64(float32(shown)) == compared || math.IsNaN(shown) && math.IsNaN(compared)
}

// withCompared puts the value first, or in the place of a variable that is gone or out of date.
func withCompared(values []stat.Variable, compared stat.Variable) []stat.Variable {
	i := slices.IndexFunc(values, func(v stat.Variable) bool { return v.Name == compared.Name })
	if i < 0 {
		return slices.Insert(values, 0, compared)
	}
	if values[i].Missing || values[i].Number != "" {
		compared.Type, compared.Role = values[i].Type, values[i].Role
		values[i] = compared
	}
	return values
}
