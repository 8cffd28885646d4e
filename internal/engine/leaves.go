package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/engine/outline"
	"github.com/sluice/sluice/internal/sql"
)

// tableOf opens what a part of a FROM clause names. The relation is nil if it is no name, or may be a CTE's.
func (r *Run) tableOf(t outlined, from *outline.Tables) (target, *Relation) {
	if from.Name == "" || t.MayDefine(from.Name) {
		return target{}, nil
	}
	found := r.targetOf(from.Name, t.query.names)
	relation, err := found.open()
	if err != nil {
		return target{}, nil
	}
	return found, relation
}

// aliasOf is what qualifies a leaf's columns. relation is the leaf's by tableOf.
func aliasOf(from *outline.Tables, relation *Relation) string {
	if relation == nil {
		return cmp.Or(from.Alias, from.Name)
	}
	return cmp.Or(from.Alias, relation.Alias)
}

// selectIn returns the one SELECT of the view, the CTE or the subquery that a leaf of s reads, and its text. It is nil if
// there is none, or if its columns are renamed. relation is the leaf's by tableOf.
func (r *Run) selectIn(texts outlines, t outlined, s *outline.Select, from *outline.Tables, relation *Relation) (outlined, *outline.Select) {
	if relation == nil {
		return t, t.Only(t.QueryOf(s, from))
	}
	for _, view := range texts {
		if view.query == r.views[relation] && !view.query.renames {
			return view, view.Only(outline.Span{To: len(view.Tokens)})
		}
	}
	return t, nil
}

// describeLeaf finds the alias and the columns of a leaf. It binds the leaf only if the text doesn't show them.
func (r *Run) describeLeaf(t outlined, s *outline.Select, from *outline.Tables) (alias string, names []string) {
	if alias, names = r.readLeaf(t, s, from); names != nil {
		return alias, names
	}
	query := "FROM " + t.Source(from.Span)
	if slices.ContainsFunc(t.Tokens[from.From:from.To], func(token sql.Token) bool { return token.IsName() && t.MayDefine(token.Text) }) {
		query = t.InScope(s, query)
	}
	trial := r.newTrial("")
	trial.lendsAll = true
	_ = trial.run(func() error { // the query's own bind says why it fails
		columns, err := r.Conn.Columns(query)
		for _, column := range columns {
			names = append(names, column.Name)
		}
		return err
	})
	return alias, names
}

// readLeaf gives no names unless it is sure of them all.
func (r *Run) readLeaf(t outlined, s *outline.Select, from *outline.Tables) (alias string, names []string) {
	target, relation := r.tableOf(t, from)
	switch {
	case from.Renames || target.hidden != nil || s.Recursive:
	case relation != nil && relation.Table != nil:
		names = relation.Table.columnNames(false)
	default:
		names = r.readSelectList(r.selectIn(r.joins.texts, t, s, from, relation))
	}
	return aliasOf(from, relation), names
}

// readSelectList names the columns of a SELECT, which may be nil, whose items all have AS, or are a bare star or columns of its only leaf.
func (r *Run) readSelectList(t outlined, s *outline.Select) (names []string) {
	if s == nil {
		return nil
	}
	var alias string
	var columns []string
	if s.Tables != nil && s.Tables.IsLeaf() {
		alias, columns = r.readLeaf(t, s, s.Tables)
	}
	if _, hasList := s.Clauses["SELECT"]; !hasList {
		return columns
	}
	items, _ := t.Items(s)
	for _, item := range items {
		name := bareColumn(t, item, alias)
		switch i := slices.IndexFunc(columns, func(column string) bool { return name != "" && strings.EqualFold(column, name) }); {
		case t.At(item.To-2).Is("AS") && t.At(item.To-1).IsName() && !expands(t, item):
			names = append(names, t.At(item.To-1).Text)
		case i >= 0:
			names = append(names, columns[i])
		case t.Source(item) == "*" && columns != nil:
			names = append(names, columns...)
		default:
			return nil
		}
	}
	seen := map[string]bool{}
	for _, name := range names {
		seen[strings.ToLower(name)] = true
	}
	if len(seen) < len(names) { // DuckDB renames the second
		return nil
	}
	return names
}

// expands reports whether an item of a select list may stand for several columns.
func expands(t outlined, item outline.Span) bool {
	for i := item.From; i < item.To; i++ {
		if t.At(i).IsAny("COLUMNS", "UNNEST", "UNLIST") || t.At(i).Is("*") && (i == item.From || t.At(i-1).Is(".")) {
			return true
		}
	}
	return false
}
