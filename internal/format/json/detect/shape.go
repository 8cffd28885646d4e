package detect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format/json/tape"
	"github.com/sluice/sluice/internal/values/sparktype"
)

// maxTypeDepth is how deep a detected type nests. What lies deeper is JSON text.
const maxTypeDepth = 150

// A shape is what was seen of the values at one path.
type shape struct {
	depth int
	// opaque says that what the values hold is of no interest, and unused that they aren't either.
	opaque, unused bool
	facts
	// stated are the column's patterns, and times are those of them that every string has matched.
	stated, times []Time

	members map[string]*shape
	element *shape
}

type facts struct {
	// first orders the members of an object by where each first appears.
	first position
	kinds uint16 // a bit for each tape.Kind
	// wide says that some integer needs a DECIMAL, and vast that one doesn't fit that either.
	wide, vast bool
	// signed says that some integer has a minus sign, and unsigned that some has none.
	signed, unsigned bool
}

type position struct{ task, offset int64 }

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.task, q.task), cmp.Compare(p.offset, q.offset))
}

const (
	integers = 1 << tape.Integer
	numbers  = integers | 1<<tape.Real
	texts    = 1<<tape.String | 1<<tape.Escaped | 1<<tape.Unicode
)

// merge returns what both shapes have seen. It may change a, but neither changes nor keeps b.
func merge(a, b *shape) *shape {
	if b == nil {
		return a
	} else if a == nil {
		a = &shape{unused: b.unused, opaque: b.opaque, times: slices.Clone(b.times), members: map[string]*shape{}}
	}
	if a.kinds == 0 || b.kinds != 0 && b.first.compare(a.first) < 0 {
		a.first = b.first
	}
	a.kinds, a.wide, a.vast = a.kinds|b.kinds, a.wide || b.wide, a.vast || b.vast
	a.signed, a.unsigned = a.signed || b.signed, a.unsigned || b.unsigned
	a.times = slices.DeleteFunc(a.times, func(t Time) bool { return !slices.Contains(b.times, t) })
	a.element = merge(a.element, b.element)
	for key, member := range b.members {
		a.members[key] = merge(a.members[key], member)
	}
	return a
}

// dataType is STRING for values of several kinds, and for those that tell nothing. So is an object
// with an empty key, unless every key must be named.
func (s *shape) dataType(req *Request) arrow.DataType {
	switch kinds := s.kinds &^ (1 << tape.Null); {
	case kinds == 0 || s.opaque:
	case kinds == 1<<tape.Boolean:
		return arrow.FixedWidthTypes.Boolean
	case kinds == integers && s.vast:
	// Both signs make a DECIMAL in DuckDB and in the first release, and results depend on the type.
	case kinds == integers && (s.wide || s.signed && s.unsigned && !req.PrefersBigint):
		return &arrow.Decimal128Type{Precision: maxDigits}
	case kinds == integers:
		return arrow.PrimitiveTypes.Int64
	case kinds&^numbers == 0:
		return arrow.PrimitiveTypes.Float64
	case kinds&^texts == 0 && len(s.times) > 0:
		return s.times[0].Type
	case kinds == 1<<tape.Array:
		return sparktype.ListOf(sparktype.Nullable(cmp.Or(s.element, &shape{}).dataType(req)))
	case kinds == 1<<tape.Object:
		if keys := s.keys(); len(keys) > 0 && (req.EveryKey || !slices.Contains(keys, "")) {
			return arrow.StructOf(s.fields(keys, req)...)
		}
	}
	return arrow.BinaryTypes.String
}

// keys leaves out those that only broken rows have.
func (s *shape) keys() []string {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(s.members)), func(key string) bool {
		return s.members[key].kinds == 0 && !s.members[key].unused
	})
	slices.SortFunc(keys, func(a, b string) int {
		return cmp.Or(s.members[a].first.compare(s.members[b].first), cmp.Compare(a, b))
	})
	return keys
}

func (s *shape) fields(keys []string, req *Request) []arrow.Field {
	fields := make([]arrow.Field, 0, len(keys))
	for i, name := range names(keys) {
		if member := s.members[keys[i]]; !req.LikeSpark || !member.isHollow() {
			fields = append(fields, arrow.Field{Name: name, Type: member.dataType(req), Nullable: true})
		}
	}
	return fields
}

// isHollow reports whether the values are objects that hold nothing but such objects, or arrays of them.
func (s *shape) isHollow() bool {
	switch kinds := s.kinds &^ (1 << tape.Null); {
	case s.opaque:
	case kinds == 1<<tape.Array:
		return s.element != nil && s.element.isHollow()
	case kinds == 1<<tape.Object:
		return !slices.ContainsFunc(s.keys(), func(key string) bool { return !s.members[key].isHollow() })
	}
	return false
}

// unnamable finds a key, at any depth, that can't be the name of its field.
func (s *shape) unnamable() (key string, ok bool) {
	keys := s.keys()
	for i, name := range names(keys) {
		if name != keys[i] {
			return keys[i], true
		} else if key, ok := s.members[name].unnamable(); ok {
			return key, true
		}
	}
	if s.element == nil {
		return "", false
	}
	return s.element.unnamable()
}

// names gives a number to each key that SQL can't use as it is: an empty one, or one that differs from
// an earlier one only in letter case. The number is higher than that of any key which looks numbered,
// so that [Names] can find the key's field.
func names(keys []string) []string {
	highest, taken := map[string]int{}, map[string]bool{"": true}
	for _, key := range keys {
		if stem, number := cutNumber(strings.ToLower(key)); number > highest[stem] {
			highest[stem] = number
		}
	}
	all := slices.Clone(keys)
	for i, key := range keys {
		folded := strings.ToLower(key)
		if taken[folded] {
			highest[folded]++
			all[i] = fmt.Sprintf("%s_%d", key, highest[folded])
		}
		taken[folded] = true
	}
	return all
}

// cutNumber takes a name such as id_2 apart. The number is 0 for any other name.
func cutNumber(name string) (stem string, number int) {
	i := strings.LastIndexByte(name, '_')
	if number, err := strconv.ParseUint(name[i+1:], 10, 62); i >= 0 && err == nil {
		return name[:i], int(number)
	}
	return "", 0
}

// Names finds the field of a struct that a key fills.
type Names struct{ exact, folded, numbered map[string]int }

// NamesOf prepares for the keys of a struct.
func NamesOf(fields []arrow.Field) *Names {
	n := &Names{map[string]int{}, map[string]int{}, map[string]int{}}
	highest := map[string]int{}
	for i, f := range fields {
		n.exact[f.Name], n.folded[strings.ToLower(f.Name)] = i, i
		if stem, number := cutNumber(f.Name); number > highest[stem] {
			highest[stem], n.numbered[stem] = number, i
		}
	}
	return n
}

// Find returns the place of the field that has the key's own name, or else the name that detection
// would give it, or else its name in other letter case. It returns -1 if there is none.
func (n *Names) Find(key string) (place int, exact bool) {
	if place, ok := n.exact[key]; ok {
		return place, true
	}
	folded, isFolded := n.folded[strings.ToLower(key)]
	if place, ok := n.numbered[key]; ok && (isFolded || key == "") {
		return place, false
	} else if isFolded {
		return folded, false
	}
	return -1, false
}
