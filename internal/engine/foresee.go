package engine

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine/outline"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/sql/quote"
	"github.com/sluice/sluice/source"
)

// A scan's filters are known only once its table has columns, and finding those in a bucket means listing it.
// So a table that a query names by a URL may ask for the filters on its folders' keys beforehand.

// A Where is the condition that the rows of one table reference must meet.
type Where struct {
	// Text tells it from the statement's others.
	Text string
	// Filters returns some that are true of every row that the query can use, and test only those columns.
	Filters func(columns []arrow.Field) []source.Filter
}

const foreseenHint = "\nThe columns are those of the folders that WHERE keeps. To look in all of them, set the option columnsFrom to 'all'."

var lacksField = regexp.MustCompile(`(?i)column|in struct`)

func isURL(text string) bool { return strings.Contains(text, "://") }

// whereOf reports whether a path or a source call has a WHERE that tests its rows as they are. It passes
// over one that is written twice, since one table then serves both, and fetches once.
func (r *Run) whereOf(t *sql.Text, table sql.TableName) (Where, bool) {
	if !t.Has("WHERE") {
		return Where{}, false
	}
	o := outline.Of(t)
	written := func(table sql.TableName) string {
		if table.IsCall {
			table.After = o.Group(table.After).To
		}
		return o.Source(outline.Span{From: table.First, To: table.After})
	}
	s := o.Around(table.First)
	if s == nil || s.Clauses["WHERE"].IsEmpty() || !s.Clauses["USING"].IsEmpty() ||
		slices.ContainsFunc(t.TableNames(), func(other sql.TableName) bool { return other != table && written(other) == written(table) }) {
		return Where{}, false
	}
	var leaf *outline.Tables
	s.Tables.Walk(func(part *outline.Tables) {
		if part.IsLeaf() && part.From <= table.First && table.First < part.To {
			leaf = part
		}
	})
	// In brackets, it may be part of something that the outline hasn't understood.
	if leaf == nil || leaf.Renames || o.At(table.First).Depth != o.At(leaf.From).Depth || !s.Tables.KeepsAsIs(leaf.Span) {
		return Where{}, false
	}
	alias := cmp.Or(leaf.Alias, sql.PathAlias(table.Name))
	return Where{Text: o.Source(s.Span), Filters: func(columns []arrow.Field) []source.Filter {
		filters := r.foresee(alias, columns, conditionsOn(o, s, alias, columns))
		r.foresaw = r.foresaw || filters != nil
		return filters
	}}, true
}

// conditionsOn returns the conjuncts of WHERE that read nothing but some columns of one table.
func conditionsOn(o *outline.Outline, s *outline.Select, alias string, columns []arrow.Field) (conditions []string) {
	isColumn := func(name string) bool {
		return slices.ContainsFunc(columns, func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
	}
	isMerged := false // then the name may stand for another table's column
	s.Tables.Walk(func(join *outline.Tables) {
		isMerged = isMerged || join.Natural || slices.ContainsFunc(join.Using, isColumn)
	})
	isOther := func(path []string) bool {
		if len(path) == 2 && strings.EqualFold(path[0], alias) {
			return !isColumn(path[1])
		}
		return len(path) > 1 || isMerged || !isColumn(path[0])
	}
	for _, conjunct := range o.Conjuncts(s.Clauses["WHERE"]) {
		if paths := o.Paths(conjunct); paths != nil && !slices.ContainsFunc(paths, isOther) && o.IsRepeatable(conjunct) {
			conditions = append(conditions, "("+o.Source(conjunct)+")")
		}
	}
	return conditions
}

// foresee has DuckDB offer the conditions to a table of just those columns. If it can't, the query's own bind says why.
func (r *Run) foresee(alias string, columns []arrow.Field, conditions []string) []source.Filter {
	if conditions == nil || r.resolving {
		return nil
	}
	const name = "sluice foreseen"
	inner := NewRun(r.ctx, r.Setup, "FROM "+quote.Ident(name)+" AS "+quote.Ident(alias)+" WHERE "+strings.Join(conditions, " AND "))
	defer func() { _ = inner.Close() }() // it has read nothing
	relation := &Relation{Name: alias, Alias: alias, Table: &Table{Columns: arrow.NewSchema(columns, nil)}}
	inner.generated[name] = target{open: func() (*Relation, error) { return relation, nil }}
	if inner.resolveNames() != nil {
		return nil
	}
	trial, err := inner.tryBind()
	if err != nil || len(trial.references) != 1 || len(trial.references[0].bindings) != 1 {
		return nil
	}
	return trial.references[0].bindings[0].filters
}
