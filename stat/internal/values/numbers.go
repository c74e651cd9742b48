package values

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

func (o object) showBase(t *entry) shown {
	switch encodingOf(t) {
	case encodingFloat:
		return o.showReal(t, o.place, byteSize(t))
	case encodingComplex:
		half := byteSize(t) / 2
		re, im := o.showReal(t, o.place, half), o.showReal(t, o.place.plus(half), half)
		if re.Missing && im.Missing {
			return re
		}
		return shown{Value: "(" + re.Value + ", " + im.Value + ")", NaN: re.NaN || im.NaN}
	case encodingBoolean, encodingSigned, encodingSignedChar, encodingUnsigned, encodingUnsignedChar, encodingUTF:
		return o.showInteger(t)
	}
	return missing(errUnknownType)
}

func (o object) showInteger(t *entry) shown {
	number, err := o.integer(byteSize(t), isSigned(t))
	if err != nil {
		return missing(err)
	}
	v := shown{Value: number.String(), Number: number.String()}
	isTruth := encodingOf(t) == encodingBoolean && number.BitLen() <= 1
	switch {
	case isTruth && o.inFortran(t):
		v.Value = fmt.Sprintf(".%t.", number.Sign() != 0)
	case isTruth:
		v.Value = fmt.Sprint(number.Sign() != 0)
	case isCharacter(t) && ' ' <= number.Int64() && number.Int64() <= '~':
		v.Value += " " + strconv.QuoteRune(rune(number.Int64()))
	case slices.Contains(handleTypes, mpiTypeName(o.typ)):
		return shown{Value: nameOfHandle(uint32(number.Int64()))}
	}
	return v
}

func (o object) integer(size uint64, signed bool) (*big.Int, error) {
	const widest = 16
	width := 8 * size
	if o.bits.width > 0 {
		width = o.bits.width
		size = (o.bits.shift + width + 7) / 8
	}
	if size == 0 || size > widest || width > 8*widest {
		return nil, errUnknownType
	}
	data := make([]byte, size)
	if err := o.read(data, o.place); err != nil {
		return nil, err
	}
	slices.Reverse(data)
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(width))
	number := new(big.Int).SetBytes(data)
	number.Rsh(number, uint(o.bits.shift)).Mod(number, modulus)
	if signed && number.Bit(int(width)-1) == 1 {
		number.Sub(number, modulus)
	}
	return number, nil
}

func (o object) showEnumerator(t *entry) shown {
	base := underlying(t.Type())
	size := byteSize(t)
	number, err := o.integer(size, base == nil || isSigned(base))
	if err != nil {
		return missing(err)
	}
	v := shown{Value: number.String(), Number: number.String()}
	for _, enumerator := range t.Children() {
		value, ok := enumerator.Constant(dwarf.AttrConstValue)
		if ok && extend(uint64(value^number.Int64()), 8*size, false) == 0 {
			v.Value = enumerator.Name()
			break
		}
	}
	return v
}

// showReal gives the fewest digits that tell the number from all others of its type.
func (o object) showReal(t *entry, from place, size uint64) shown {
	if size != 4 && size != 8 && size != 16 {
		return missing(errUnknownType)
	}
	isExtended := size == 16 && o.binary.file.Machine == elf.EM_X86_64 && !strings.Contains(t.Name(), "128") && !strings.Contains(t.Name(), "kind=16")
	if isExtended {
		size = 10
	}
	data := make([]byte, size)
	if err := o.read(data, from); err != nil {
		return missing(err)
	}
	var text string
	if size <= 8 {
		text = strconv.FormatFloat(decodeReal(data), 'g', -1, 8*int(size))
	} else {
		text = formatWideReal(data)
	}
	return shown{Value: text, Number: text, NaN: text == "NaN"}
}

func decodeReal(data []byte) float64 {
	if len(data) == 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(data))
}

// formatWideReal takes the 10 bytes of x87, which store the leading bit, or the 16 of IEEE's quadruple precision.
func formatWideReal(data []byte) string {
	const bias, highestExponent = 16383, 0x7fff
	top := binary.LittleEndian.Uint16(data[len(data)-2:])
	exponent, negative := int(top&highestExponent), top > highestExponent
	digits := slices.Clone(data[:len(data)-2])
	slices.Reverse(digits)
	mantissa := new(big.Int).SetBytes(digits)
	fractionBits := 112
	if len(data) == 10 {
		fractionBits = 63
	}
	mantissa.SetBit(mantissa, fractionBits, 0)
	if exponent == highestExponent && mantissa.Sign() != 0 {
		return "NaN"
	}
	if exponent > 0 {
		mantissa.SetBit(mantissa, fractionBits, 1)
	}
	value := new(big.Float).SetPrec(uint(fractionBits + 1)).SetInt(mantissa)
	value.SetMantExp(value, max(exponent, 1)-bias-fractionBits)
	if exponent == highestExponent {
		value.SetInf(false)
	}
	if negative {
		value.Neg(value)
	}
	if exponent > bias+1100 || exponent < bias-1100 {
		// Printing so many digits takes milliseconds, and such a number is mostly a variable that was never set.
		return formatExtreme(value)
	}
	return value.Text('g', -1)
}

// formatExtreme gives six digits of a number beyond the range of a float64.
func formatExtreme(value *big.Float) string {
	if value.Sign() == 0 || value.IsInf() {
		return value.Text('g', -1)
	}
	fraction := new(big.Float)
	binaryExponent := value.MantExp(fraction)
	leading, _ := fraction.Float64()
	logarithm := math.Log10(math.Abs(leading)) + float64(binaryExponent)*math.Log10(2)
	exponent := math.Floor(logarithm)
	return fmt.Sprintf("%.6ge%+d", math.Copysign(math.Pow(10, logarithm-exponent), leading), int(exponent))
}
