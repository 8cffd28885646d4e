// Package syntax asks DuckDB's parser what tokens can't tell: which names are CTEs, which SELECT a table
// or a star belongs to, and which columns a query may use. That takes about a millisecond.
package syntax

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/sql"
)

// A selection is one SELECT of a text, as DuckDB's parser sees it.
type selection struct {
	parent     *selection
	items      []*item // of its own FROM clause, in order
	stars      []star
	positions  []position
	from       int  // where the first thing after FROM starts
	isNatural  bool // it has a NATURAL join
	usesGroups bool // an alias takes a group of the pattern of COLUMNS
}

// An item is a table, a subquery or anything else with columns in a FROM clause.
type item struct {
	table *Table // nil for all but a table that is no CTE
	alias string

	// ShowHidden's notes.
	columns *Columns
	shown   []Shown
}

// A mention is a column's name in an expression.
type mention struct {
	in       *selection
	parts    []string
	start    int
	isResult bool // it is all of an entry in the select list, with no alias
}

// A position is #index, for a column of the FROM clause.
type position struct{ index, start, end int }

// A Table is a table reference that starts Offset bytes into the text.
type Table struct {
	Offset      int
	Name, alias string
	columnNames []string // that follow its alias
}

// A star is * or table.*. Its offset is -1 when FROM stands without SELECT.
type star struct {
	offset    int
	table     string
	isPattern bool // COLUMNS of a pattern or a lambda
}

// A Tree is what sluice needs of a query's syntax tree.
type Tree struct {
	text       *sql.Text
	Tables     []Table // all of them, CTEs aside, in the text's order
	selections []*selection
	mentions   []mention
	// unplaced counts, by name, the tables for which DuckDB gives no offset, CTEs aside.
	unplaced map[string]int
	uses     uses
}

// Parse finds the tables in t. A text that DuckDB can't serialise has none, and gets its
// error when it is bound.
func Parse(db *duck.DB, t *sql.Text) (*Tree, error) {
	tree, err := serialise(db, t)
	if err != nil {
		return nil, err
	}
	s := &Tree{text: t, unplaced: map[string]int{}}
	s.walk(tree, place{})
	s.placeTables()
	slices.SortFunc(s.Tables, func(a, b Table) int { return a.Offset - b.Offset })
	return s, nil
}

func serialise(db *duck.DB, t *sql.Text) (tree any, err error) {
	serialised, err := db.Strings("SELECT json_serialize_sql($1::VARCHAR, skip_null := true, skip_empty := true)", duck.Param{Name: "1", Value: t.SQL})
	if err == nil {
		err = json.Unmarshal([]byte(serialised[0]), &tree)
	}
	return tree, err
}

// placeTables finds the table of TABLE t, SUMMARIZE t or DESCRIBE t among the tokens.
func (s *Tree) placeTables() {
	found := map[string][]Table{}
	for _, table := range s.text.TableNames() {
		if s.text.At(table.First-1).IsAny("TABLE", "SUMMARIZE", "DESCRIBE", "DESC") {
			name := NameOf(s.text, table)
			found[name] = append(found[name], Table{Offset: s.text.At(table.First).Start, Name: name})
		}
	}
	for name, count := range s.unplaced {
		if len(found[name]) == count { // or else one of them is a CTE
			s.Tables = append(s.Tables, found[name]...)
		}
	}
}

// A place is what surrounds a node of the tree.
type place struct {
	ctes      []string
	enclosing []*selection
	inFrom    bool   // directly in the innermost selection's FROM clause
	path      string // the first keys that lead here from the innermost query
	offset    int    // of the node above
}

func (p place) withCTE(name any) place {
	if name, ok := name.(string); ok {
		p.ctes = append(slices.Clip(p.ctes), strings.ToLower(name))
	}
	return p
}

func (s *Tree) walk(tree any, p place) {
	if list, ok := tree.([]any); ok {
		for _, item := range list {
			s.walk(item, p)
		}
	}
	node, ok := tree.(map[string]any)
	if !ok {
		return
	}
	for _, entry := range ListOf[map[string]any](child(node, "cte_map")["map"]) {
		s.walk(entry["value"], place{ctes: p.ctes, enclosing: p.enclosing})
		p = p.withCTE(entry["key"])
	}
	kind, _ := node["type"].(string)
	s.uses.note(kind, node)
	p = s.visit(kind, node, p)
	if strings.HasSuffix(kind, "_NODE") {
		p.path = ""
	}
	for _, key := range slices.Sorted(maps.Keys(node)) {
		inner := p
		inner.inFrom = key == "from_table" || p.inFrom && kind == "JOIN" && (key == "left" || key == "right")
		if strings.Count(p.path, "/") < 4 {
			inner.path += "/" + key
		}
		if kind == "RECURSIVE_CTE_NODE" && key == "right" {
			inner = inner.withCTE(node["cte_name"])
		}
		if key != "cte_map" {
			s.walk(node[key], inner)
		}
	}
}

func (s *Tree) visit(kind string, node map[string]any, p place) place {
	var innermost *selection
	if len(p.enclosing) > 0 {
		innermost = p.enclosing[len(p.enclosing)-1]
	}
	if kind == "SELECT_NODE" {
		found := &selection{parent: innermost, from: -1}
		s.selections = append(s.selections, found)
		p.enclosing = append(slices.Clip(p.enclosing), found)
		return p
	}
	innermost = cmp.Or(innermost, new(selection))
	offset := -1
	if location, ok := node["query_location"].(float64); ok && location < 1<<32 {
		offset = int(location)
	}
	if p.inFrom && offset >= 0 && (innermost.from < 0 || offset < innermost.from) {
		innermost.from = offset
	}
	length, _ := node["query_location_length"].(float64)
	alias, _ := node["alias"].(string)
	innermost.usesGroups = innermost.usesGroups || strings.Contains(strings.ReplaceAll(alias, `\0`, ""), `\`)
	found := &item{alias: alias}
	if p.inFrom && kind != "JOIN" {
		innermost.items = append(innermost.items, found)
	}
	switch kind {
	case "BASE_TABLE":
		s.visitTable(node, found, offset, p.ctes)
	case "JOIN":
		innermost.isNatural = innermost.isNatural || p.inFrom && node["ref_type"] == "NATURAL"
	case "STAR":
		table, _ := node["relation_name"].(string)
		if offset < 0 && node["columns"] == true { // *COLUMNS(…)
			offset = s.text.At(s.text.IndexAt(p.offset) + 1).Start
		} else if offset < 0 && p.path != "/select_list" {
			break // the one that a lambda in COLUMNS filters
		}
		innermost.stars = append(innermost.stars, star{offset, table, node["expr"] != nil})
	case "POSITIONAL_REFERENCE":
		// By itself after ORDER BY or DISTINCT ON, it is a column of the result.
		if index, _ := node["index"].(float64); p.path != "/modifiers/orders/expression" && p.path != "/modifiers/distinct_on_targets" {
			innermost.positions = append(innermost.positions, position{int(index), offset, offset + int(length)})
		}
	case "COLUMN_REF":
		parts := ListOf[string](node["column_names"])
		s.mentions = append(s.mentions, mention{innermost, parts, offset, p.path == "/select_list" && alias == ""})
	case "FUNCTION": // t.f() is f(t)
		qualified, _ := node["qualified_name"].(map[string]any)
		if path := ListOf[string](qualified["path"]); len(path) > 1 {
			s.mentions = append(s.mentions, mention{in: innermost, parts: path[:len(path)-1], start: offset})
		}
	}
	p.offset = offset
	return p
}

func (s *Tree) visitTable(node map[string]any, found *item, offset int, ctes []string) {
	qualified, _ := node["qualified_name"].(map[string]any)
	path := ListOf[string](qualified["path"])
	table := Table{Offset: offset, Name: JoinName(path), alias: found.alias, columnNames: ListOf[string](node["column_name_alias"])}
	found.alias = cmp.Or(found.alias, table.Name)
	switch isCTE := len(path) == 1 && slices.Contains(ctes, strings.ToLower(table.Name)); {
	case isCTE:
	case offset < 0:
		s.unplaced[table.Name]++
	default:
		s.Tables, found.table = append(s.Tables, table), &table
	}
}

// ListOf returns the items of a decoded JSON array that have the type T.
func ListOf[T any](tree any) []T {
	items, _ := tree.([]any)
	var list []T
	for _, item := range items {
		if v, ok := item.(T); ok {
			list = append(list, v)
		}
	}
	return list
}
