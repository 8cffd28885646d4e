// Package engine runs a query on DuckDB with its tables read through package scan. A query is first
// planned, by the passes in plan.go, which read no source. Then it is executed.
package engine

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine/syntax"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/source"
)

// Names says what the names in one text mean: a statement's, or a view's. A statement is bound
// several times, so the same question must get the same Relation, or the same error.
type Names interface {
	// Has reports whether name is a table, a view or a path, without opening it.
	Has(name string) (bool, error)
	// Open opens a table, a view or a path.
	Open(name string) (*Relation, error)
	// IsSource reports whether name is a data source. Only with search may that be slow.
	IsSource(name string, search bool) (bool, error)
	// Call opens a source with the options of a call.
	Call(source string, options []sql.Option) (*Relation, error)
	// Where returns Names for opening one path or call, whose table may ask about its condition.
	Where(w Where) Names
	// List gives the rows of a listing.
	List(l syntax.Listing) (*Relation, error)
	// IsStream reports whether the word STREAM, before a name, is the keyword and not a table.
	IsStream(next string, isCall bool) (bool, error)
	// Stream opens what follows that keyword. The options are nil unless it is a source call.
	Stream(name string, options []sql.Option) (*Relation, error)
	// Vet may refuse a text before DuckDB sees it.
	Vet(text *sql.Text) error
}

// A Relation is what a name stands for. It has one of Table, Query and View.
type Relation struct {
	// Name is for messages, and Alias qualifies its columns.
	Name, Alias string
	Table       *Table
	// Query is SQL that sluice wrote.
	Query string
	View  *View
}

// A Table is read through a source.
type Table struct {
	source.Table
	Source string
	// Columns are those of the table's schema that queries may use.
	Columns *arrow.Schema
	Policy  scan.Policy
	// Slow says that rows may come far apart, and should be passed on as they come.
	Slow bool
	// AsSQL says that Table is a scan.SQLTable, and that this DuckDB may read it by itself.
	AsSQL bool
}

// skipsFiles reports whether DuckDB may read the table by itself, and a filter could rule out some of its files.
func (t *Table) skipsFiles() bool {
	return t.AsSQL && slices.ContainsFunc(t.Columns.Fields(), func(f arrow.Field) bool { return !t.ignoresKeysOf(f.Name) })
}

// ignoresKeysOf reports whether DuckDB may read the table by itself, and no keys of a column could rule out any of its files.
func (t *Table) ignoresKeysOf(column string) bool {
	return t.AsSQL && !t.Table.(scan.SQLTable).SkipsFilesBy(column)
}

func (t *Table) isSmall() bool {
	sized, ok := t.Table.(scan.SizedTable)
	return ok && sized.IsSmall()
}

func (t *Table) hiddenColumns() []string { return t.columnNames(true) }

func (t *Table) columnNames(hidden bool) (names []string) {
	for _, f := range t.Columns.Fields() {
		if source.IsHidden(f) == hidden {
			names = append(names, f.Name)
		}
	}
	return names
}

// A View is a user's query under a name.
type View struct {
	Query   string
	Columns []string // new names for the first columns
	Names   Names
}

// An UnknownError says that a name means nothing. The engine adds its place.
type UnknownError struct{ Name, Message string }

func (e *UnknownError) Error() string { return e.Message }
func (e *UnknownError) Unwrap() error { return fault.NotFound }
