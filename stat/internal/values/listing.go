package values

import (
	"debug/dwarf"
	"strings"

	"unhang/stat/internal/variable"
)

// limits bound what is shown of one variable.
type limits struct {
	members    int // that a variable is flattened into
	elements   int
	searched   int // elements that are searched for a NaN
	characters int
	text       int // bytes of a whole value
}

var (
	listed   = limits{members: 64, elements: 8, searched: 1024, characters: 80, text: 300}
	askedFor = limits{members: 200, elements: 100, searched: 1 << 20, characters: 1000, text: 4000}
	// nested is for an element of an array.
	nested = limits{members: 4, elements: 4, characters: 24, text: 100}
)

const (
	deepestMember = 3
	// membersOfMember keeps one large member from crowding out those after it.
	membersOfMember = 16
)

// listing flattens variables into their members, so that ranks can be compared member by member.
type listing struct {
	limits
	variables []variable.Variable
	more      bool

	names map[string]bool
	role  variable.Role
}

func newListing(limits limits) *listing { return &listing{limits: limits, names: map[string]bool{}} }

func (l *listing) addRoot(root named, room int) {
	l.role = root.role
	l.add(root.name, root.object, 0, len(l.variables)+min(room, l.members))
}

// add lists an object or its members, until the listing has a length of end.
func (l *listing) add(name string, declared object, depth, end int) {
	o := declared.resolved()
	separator := "."
	if o.fortran {
		separator = "%"
	}
	before := len(l.variables)
	if target, isPointer := o.pointee(); isPointer && depth == 0 && mpiTypeName(o.typ) == "" && target.hasMembers() {
		if name != "this" {
			l.emit(name, declared)
		}
		o, separator = target, "->"
	}
	if depth < deepestMember && o.hasMembers() {
		if depth > 0 {
			end = min(end, before+membersOfMember)
		}
		l.addMembers(parenthesised(name)+separator, o, depth+1, end)
	}
	if len(l.variables) == before {
		l.emit(name, declared)
	}
}

func parenthesised(name string) string {
	if strings.HasPrefix(name, "*") {
		return "(" + name + ")"
	}
	return name
}

func (l *listing) addMembers(prefix string, record object, depth, end int) {
	for name, member := range record.shownFields() {
		if len(l.variables) >= end {
			l.more = true
			return
		}
		l.add(prefix+name, member, depth, end)
	}
}

func (l *listing) emit(name string, o object) {
	const longestName = 256
	name = shorten(name, longestName)
	if l.names[name] {
		return // a base class's member that another hides
	}
	l.names[name] = true
	v := o.show(l.limits, 0)
	v.Name = name
	v.Role = l.role
	v.Value = shorten(v.Value, l.text)
	if o.typ != nil {
		v.Type = o.binary.typeName(o.typ)
	}
	l.variables = append(l.variables, v)
}

// hasMembers is true for a record that exists, and whose members mean something to the user.
func (o object) hasMembers() bool {
	t := o.kind()
	if !isRecord(t) || t.IsDeclaration() || o.place.err != nil {
		return false
	}
	if standard := standardName(t); standard != "" && standard != "pair" || strings.HasPrefix(t.Name(), "_IO_") {
		return false
	}
	return !o.place.isInMemory() || o.read(make([]byte, 1), o.place) == nil
}

// shownFields leaves out what belongs to the compiler, the C library or MPI.
func (o object) shownFields() func(yield func(string, object) bool) {
	isStatus := mpiTypeName(o.typ) == "MPI_Status" || o.kind().Name() == "mpi_status"
	return func(yield func(string, object) bool) {
		for name, member := range o.fields() {
			isPrivate := isStatus && !strings.HasPrefix(strings.ToUpper(name), "MPI_")
			isHidden := strings.HasPrefix(name, "__") || strings.HasPrefix(name, "_vptr") || strings.HasPrefix(name, "_M_")
			if !isPrivate && !isHidden && !hasTag(member.kind(), dwarf.TagPtrToMemberType) && !yield(name, member) {
				return
			}
		}
	}
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}
