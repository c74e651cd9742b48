package values

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The values of DW_AT_encoding.
const (
	encodingBoolean      = 0x02
	encodingComplex      = 0x03
	encodingFloat        = 0x04
	encodingSigned       = 0x05
	encodingSignedChar   = 0x06
	encodingUnsigned     = 0x07
	encodingUnsignedChar = 0x08
	encodingUTF          = 0x10
)

const longestChain = 32 // of types that refer to one another

func encodingOf(t *entry) int64 {
	encoding, _ := t.Constant(dwarf.AttrEncoding)
	return encoding
}

func isSigned(t *entry) bool {
	return encodingOf(t) == encodingSigned || encodingOf(t) == encodingSignedChar
}

func byteSize(t *entry) uint64 {
	size, _ := t.Constant(dwarf.AttrByteSize)
	return uint64(size)
}

func hasTag(t *entry, tags ...dwarf.Tag) bool { return t != nil && slices.Contains(tags, t.Tag) }

func isAlias(t *entry) bool {
	return hasTag(t, dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType)
}

func isRecord(t *entry) bool {
	return hasTag(t, dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType)
}

func isReference(t *entry) bool {
	return hasTag(t, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType)
}

// isCharacter is false for signed and unsigned char, which mostly hold numbers.
func isCharacter(t *entry) bool { return hasTag(t, dwarf.TagBaseType) && t.Name() == "char" }

// underlying looks through typedefs and qualifiers. It is nil for void.
func underlying(t *entry) *entry {
	for range longestChain {
		if !isAlias(t) {
			return t
		}
		t = t.Type()
	}
	return nil
}

// mpiTypeName returns the typedef of MPI, such as MPI_Comm, that a type goes by; or nothing.
func mpiTypeName(t *entry) string {
	for hop := 0; hop < longestChain && isAlias(t); hop++ {
		if strings.HasPrefix(t.Name(), "MPI_") {
			return t.Name()
		}
		t = t.Type()
	}
	return ""
}

func isNamedScope(e *entry) bool {
	isScope := isRecord(e) || hasTag(e, dwarf.TagNamespace, dwarf.TagModule) || hasTag(e, dwarf.TagEnumerationType) && e.Has(dwarf.AttrEnumClass)
	return isScope && e.Name() != ""
}

// qualifiedName leaves out the namespaces by which a standard library tells its versions apart.
func qualifiedName(e *entry) string {
	name := e.Name()
	for outer := e.Declaration().Parent; outer != nil && outer.Tag != dwarf.TagSubprogram; outer = outer.Parent {
		if isNamedScope(outer) && outer.Name() != "__cxx11" && outer.Name() != "__1" {
			name = outer.Name() + "::" + name
		}
	}
	return name
}

var (
	stringTemplate   = regexp.MustCompile(`std::(__\w+::)?basic_string<char, std::(__1::)?char_traits<char>, std::(__1::)?allocator<char> ?>`)
	defaultArguments = regexp.MustCompile(`, std::(__1::)?(allocator|default_delete|less|hash|equal_to)<([^<>]|<[^<>]*>)*> ?`)
)

func (x *Index) typeName(t *entry) string {
	const longestName = 120
	return x.typeNames.get(t, func() string {
		name := stringTemplate.ReplaceAllString(spell(t, longestChain), "std::string")
		name = defaultArguments.ReplaceAllString(name, "")
		return shorten(strings.ReplaceAll(name, " >", ">"), longestName)
	})
}

func spell(t *entry, depth int) string {
	if t == nil || depth == 0 {
		return "void"
	}
	fortran, _ := t.InFortran()
	inner := func() string { return spell(t.Type(), depth-1) }
	switch t.Tag {
	case dwarf.TagPointerType:
		if fortran {
			return inner()
		}
		return strings.Replace(inner()+" *", "* *", "**", 1)
	case dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		if fortran {
			return inner()
		}
		return inner() + " &"
	case dwarf.TagConstType:
		if fortran || hasTag(t.Type(), dwarf.TagPointerType, dwarf.TagArrayType) || isReference(t.Type()) {
			return inner()
		}
		return "const " + inner()
	case dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType:
		return inner()
	case dwarf.TagArrayType:
		return inner() + spellDimensions(t, fortran)
	case dwarf.TagStringType:
		return "character"
	case dwarf.TagSubroutineType:
		return "function"
	}
	if t.Name() == "" {
		return "unnamed type"
	}
	return qualifiedName(t)
}

func spellDimensions(array *entry, fortran bool) string {
	var extents []string
	for _, subrange := range array.Children() {
		count, isCounted := subrange.Constant(dwarf.AttrCount)
		upper, isBounded := subrange.Constant(dwarf.AttrUpperBound)
		switch {
		case fortran:
			extents = append(extents, ":")
		case isCounted || isBounded:
			extents = append(extents, fmt.Sprint(cmp.Or(count, upper+1)))
		default:
			extents = append(extents, "")
		}
	}
	if fortran {
		return "(" + strings.Join(extents, ",") + ")"
	}
	return "[" + strings.Join(extents, "][") + "]"
}

// complete returns the definition of a C++ class that a unit only declares, if another unit has it.
func (x *Index) complete(t *entry) *entry {
	if !isRecord(t) || !t.IsDeclaration() {
		return t
	}
	return x.definitions.get(t, func() *entry {
		name := qualifiedName(t)
		if isRuntimes(name) {
			return t
		}
		class, _, _ := strings.Cut(t.Name(), "<")
		for _, unit := range x.file.UnitsWithMethods(fmt.Sprint(len(class), class)) {
			if found := findRecord(unit, name, longestChain); found != nil {
				return found
			}
		}
		return t
	})
}

func findRecord(scope *entry, name string, depth int) *entry {
	for _, e := range scope.Children() {
		if depth == 0 || !isNamedScope(e) || !strings.Contains(name, e.Name()) {
			continue
		}
		if isRecord(e) && !e.IsDeclaration() && qualifiedName(e) == name {
			return e
		}
		if found := findRecord(e, name, depth-1); found != nil {
			return found
		}
	}
	return nil
}
