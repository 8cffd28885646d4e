package engine

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine/outline"
	"github.com/sluice/sluice/internal/sql"
)

// A textSpan is some tokens of one of the query's texts.
type textSpan struct {
	text outlined
	outline.Span
}

// A loneTable is all that a SELECT reads, perhaps through views, CTEs and subqueries that only filter it and pick columns.
// No filter has a subquery, which DuckDB would join to it.
type loneTable struct {
	table  *Table
	target target
	name   textSpan
	// columns are those that the SELECT sees, which alias qualifies.
	columns []arrow.Field
	alias   string
	// lists are the select lists on the way that have no star.
	lists []textSpan
}

func (r *Run) loneTable(texts outlines, t outlined, s *outline.Select) *loneTable {
	from := s.Tables
	if from == nil || !from.IsLeaf() || s.Recursive || from.Renames || t.HasSubquery(s.Clauses["WHERE"]) {
		return nil
	}
	target, relation := r.tableOf(t, from)
	alias := aliasOf(from, relation)
	isSame := func(name sql.TableName) bool {
		return name.First != from.Named.From && strings.EqualFold(name.Name, from.Name)
	}
	switch {
	case relation == nil && from.Name != "" && slices.ContainsFunc(t.TableNames(), isSame), r.views[relation] != nil && r.views[relation].mentions != 1:
		return nil // a CTE or a view that something else reads too
	case relation != nil && relation.Table != nil && target.hidden == nil:
		return &loneTable{table: relation.Table, target: target, name: textSpan{t, from.Named}, columns: relation.Table.Columns.Fields(), alias: alias}
	}
	inner, within := r.selectIn(texts, t, s, from, relation)
	found := r.passedOn(texts, inner, within)
	if found != nil {
		found.alias = alias
	}
	return found
}

// passedOn returns the lone table of a SELECT, which may be nil, if that gives some of its rows and columns as they are.
func (r *Run) passedOn(texts outlines, t outlined, s *outline.Select) *loneTable {
	if s == nil {
		return nil
	}
	for clause := range s.Clauses {
		if clause != "SELECT" && clause != "FROM" && clause != "WHERE" {
			return nil
		}
	}
	from := r.loneTable(texts, t, s)
	items, distinct := t.Items(s)
	if from == nil || distinct {
		return nil
	} else if items == nil || len(items) == 1 && t.Source(items[0]) == "*" {
		return from
	}
	var picked []arrow.Field
	for _, item := range items {
		name := bareColumn(t, item, from.alias)
		i := slices.IndexFunc(from.columns, func(f arrow.Field) bool { return name != "" && strings.EqualFold(f.Name, name) })
		if i < 0 {
			return nil
		}
		picked = append(picked, from.columns[i])
	}
	from.columns, from.lists = picked, append(from.lists, textSpan{t, items[len(items)-1]})
	return from
}

// bareColumn returns the name in an item of a select list that is just a column, perhaps under its own name, or else "".
func bareColumn(t outlined, item outline.Span, alias string) string {
	if last := t.At(item.To - 1); item.To-item.From > 2 && t.At(item.To-2).Is("AS") && t.At(item.To-3).Text == last.Text {
		item.To -= 2
	}
	path := t.Path(item)
	if len(path) == 1 || len(path) == 2 && strings.EqualFold(path[0], alias) {
		return path[len(path)-1]
	}
	return ""
}
