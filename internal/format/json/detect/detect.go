// Package detect finds the columns of JSON files from every row, on several cores.
package detect

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/json/blocks"
	"github.com/sluice/sluice/internal/format/json/tape"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/values/javatime"
)

// maxFields is the most keys that are told apart, at all depths together.
const maxFields = 100_000

// maxDigits is the precision of the widest DECIMAL.
const maxDigits = 38

// A Time is a pattern that the user has stated, and the type of a field whose strings all match it.
type Time struct {
	Type    arrow.DataType
	Pattern *javatime.Pattern
}

// A Request says what to look at.
type Request struct {
	Spec    *blocks.Spec
	Files   []format.File
	Threads int
	// Use tells the columns whose types matter. The others are STRING, and in no particular order.
	Use scan.ColumnUse
	// IsStated tells the columns whose types are known, and Times gives a column's patterns.
	IsStated func(column string) bool
	Times    func(column string) []Time
	// Lenient passes over the broken rows that it can, and Listing also over the rest of a file where it can't.
	Lenient, Listing bool
	// EveryKey asks for a struct even of an object that would be read as text for its empty key.
	EveryKey bool
	// PrefersBigint asks for BIGINT even of integers with and without a sign.
	PrefersBigint bool
	// LikeSpark takes an empty string for null, and leaves out objects that are all empty.
	LikeSpark bool
	// Keep says that a scan in this process is to follow.
	Keep bool
}

// A Finding is what the files hold.
type Finding struct {
	Fields    []arrow.Field
	Rows      int64
	HasBroken bool
	// HasNumbered says that some column isn't named as its key is.
	HasNumbered bool
	// Ranges has, by path, the ranges of files that can't be cut blindly.
	Ranges map[string][]blocks.Range

	row *shape
}

// Unnamable finds a key, at any depth, that can't be the name of its field.
func (f *Finding) Unnamable() (key string, ok bool) { return f.row.unnamable() }

// Kinds lists in order those, other than Null, that a column or a field of its structs has in the files.
func (f *Finding) Kinds(path []string) (kinds []tape.Kind) {
	s := f.row
	for _, name := range path {
		keys := s.keys()
		i := slices.Index(names(keys), name)
		if i < 0 || s.members[keys[i]].opaque {
			return nil
		}
		s = s.members[keys[i]]
	}
	for kind := tape.Null + 1; kind < tape.Broken; kind++ {
		if s.kinds>>kind&1 != 0 {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// Covers reports whether it has the types of all the columns that a query may use.
func (f *Finding) Covers(use scan.ColumnUse) bool {
	for key, member := range f.row.members {
		if member.unused && use.Allows(key) {
			return false
		}
	}
	return true
}

// Columns reads the files.
func Columns(ctx context.Context, req Request) (*Finding, error) {
	s, err := NewSurvey(ctx, req)
	if err != nil {
		return nil, err
	}
	return s.Finish(ctx)
}
