package keys

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/sluice/sluice/internal/values/sparktype"
	"github.com/sluice/sluice/source"
)

// A Set gathers the keys of a push while its query runs.
type Set struct {
	Push
	most int

	lock sync.Mutex
	// distinct stops growing once it has more than most.
	distinct  map[any]bool
	low, high any
	// useless says why no scan can be told anything.
	useless string
	sealed  bool
}

// Gather starts recording. Past most keys, only their range is kept.
func (p Push) Gather(most int) *Set {
	s := &Set{Push: p, most: max(most, 1), distinct: map[any]bool{}}
	p.From.Recorder = s
	return s
}

// Discard stops recording.
func (s *Set) Discard() {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.useless, s.distinct = "no scan is told them", nil
}

// Wants implements duck.Recorder.
func (s *Set) Wants() bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.useless == ""
}

var errLateKey = errors.New("internal error: a join key came after its scan had started; " +
	"SET sluice.pushdown.joinKeys = false and SET sluice.pushdown.subqueries = false avoid this")

// Record implements duck.Recorder.
func (s *Set) Record(values any) error {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.useless != "" {
		return nil
	}
	grew := true
	switch values := values.(type) {
	case []int64:
		grew = add(s, values, cmp.Compare)
	case []decimal128.Num:
		grew = add(s, values, decimal128.Num.Cmp)
	case []float64:
		if slices.ContainsFunc(values, math.IsNaN) {
			s.useless = "one is NaN"
		} else {
			grew = add(s, values, cmp.Compare)
		}
	case []string:
		if grew = add(s, values, strings.Compare); len(s.distinct) > s.most {
			s.useless = fmt.Sprintf("there are more than %d (sluice.maxKeys), and text has no useful range", s.most)
		}
	default:
		s.useless = "their type can't be read"
	}
	if grew && s.sealed {
		return errLateKey
	}
	return nil
}

func add[T comparable](s *Set, values []T, compare func(a, b T) int) (grew bool) {
	if len(values) == 0 {
		return false
	}
	before := len(s.distinct)
	for i := 0; i < len(values) && len(s.distinct) <= s.most; i++ {
		if (i == 0 || values[i] != values[i-1]) && !s.distinct[values[i]] {
			s.distinct[values[i]] = true
		}
	}
	if low := slices.MinFunc(values, compare); s.low == nil || compare(low, s.low.(T)) < 0 {
		s.low, grew = low, true
	}
	if high := slices.MaxFunc(values, compare); s.high == nil || compare(high, s.high.(T)) > 0 {
		s.high, grew = high, true
	}
	return grew || len(s.distinct) > before
}

// An Offer is what a scan can be told of a Set.
type Offer struct {
	// IsScalar says that it is a subquery's value.
	IsScalar bool
	Filters  []source.Filter
	// NoMatch says that no row can pass the comparison.
	NoMatch bool
	// Summary is for EXPLAIN ANALYZE.
	Summary string
}

// Offer is called once every key has been recorded. most is the scan's own cap.
func (s *Set) Offer(path []string, t arrow.DataType, most int) Offer {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.useless != "" {
		return Offer{Summary: "none offered, because " + s.useless}
	}
	s.sealed = true
	on := func(op source.Op, values ...any) source.Filter {
		return source.Filter{Op: op, Path: path, Type: t, Values: values}
	}
	bound := func(op source.Op, key any) []source.Filter {
		if value, fit := convert(key, s.From.Type, t); fit == fits {
			return []source.Filter{on(op, value)}
		}
		return nil
	}
	var offer Offer
	switch count := len(s.distinct); {
	case count == 0:
		return noMatch
	case count == 1 && (s.Op != source.Equal || s.IsScalar), s.Op == source.Greater, s.Op == source.GreaterOrEqual:
		offer = Offer{Filters: bound(s.Op, s.low), Summary: "offered as one value"}
	case s.Op == source.Less, s.Op == source.LessOrEqual:
		offer = Offer{Filters: bound(s.Op, s.high), Summary: "offered as one value"}
	case s.Op != source.Equal:
		return Offer{Summary: "none offered, because there are several"}
	case count <= most:
		return s.list(on(source.In))
	case t.ID() == arrow.STRING || t.ID() == arrow.BINARY:
		return Offer{Summary: fmt.Sprintf("none offered, because there are more than %d (sluice.maxKeys), and text has no useful range", most)}
	default:
		offer.Filters = append(bound(source.GreaterOrEqual, s.low), bound(source.LessOrEqual, s.high)...)
		offer.Summary = fmt.Sprintf("offered as a range, because there are more than %d (sluice.maxKeys)", most)
	}
	if offer.Filters == nil {
		return unfit
	}
	return offer
}

var (
	noMatch = Offer{NoMatch: true, Summary: "there are none that could match, so the source wasn't read"}
	unfit   = Offer{Summary: "none offered, because one has no exact form in the column's type"}
)

func (s *Set) list(in source.Filter) Offer {
	for key := range s.distinct {
		switch value, fit := convert(key, s.From.Type, in.Type); fit {
		case fits:
			in.Values = append(in.Values, value)
		case unspeakable:
			return unfit
		case equalsNone:
		}
	}
	if in.Values == nil {
		return noMatch
	}
	slices.SortFunc(in.Values, sparktype.CompareValues)
	return Offer{Filters: []source.Filter{in}, Summary: fmt.Sprint(len(in.Values), " offered")}
}
