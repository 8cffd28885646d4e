package syntax

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql"
)

// A Reach says what a query does with the columns that it doesn't name.
type Reach int

const (
	// NamedOnly queries do nothing with them.
	NamedOnly Reach = iota
	// ToResult ones pass them to the result by a star. Without them the rows and the other columns are the same.
	ToResult
	// Anywhere ones may use them in any way.
	Anywhere
)

// uses counts the ways in which a tree gets at columns without naming them.
type uses struct {
	stars int
	// Of those, innerStars pass columns to a query that takes them by name, and resultStars to the result.
	innerStars, resultStars int
	byPosition              bool
	callsTableFunction      bool
}

func (u *uses) note(kind string, node map[string]any) {
	switch kind {
	case "STAR":
		u.stars++
	case "POSITIONAL_REFERENCE", "PIVOT", "SHOW_REF":
		u.byPosition = true
	case "TABLE_FUNCTION":
		u.callsTableFunction = true
	case "JOIN":
		u.byPosition = u.byPosition || node["ref_type"] == "NATURAL" || node["alias"] != nil
	case "BASE_TABLE":
		u.byPosition = u.byPosition || node["column_name_alias"] != nil
	case "SUBQUERY":
		if isTable := node["class"] == nil; isTable && node["column_name_alias"] == nil || node["subquery_type"] == "EXISTS" {
			u.innerStars += passingStars(child(child(node, "subquery"), "node"))
		}
	}
	for _, entry := range ListOf[map[string]any](child(node, "cte_map")["map"]) {
		if cte := child(entry, "value"); cte["aliases"] == nil {
			u.innerStars += passingStars(child(cte, "query_node"))
		}
	}
	for _, statement := range ListOf[map[string]any](node["statements"]) {
		u.resultStars += passingStars(child(statement, "node"))
	}
}

func child(node map[string]any, key string) map[string]any {
	found, _ := node[key].(map[string]any)
	return found
}

// passingStars counts the stars of a SELECT that does no more with their columns than pass them on.
func passingStars(query map[string]any) (count int) {
	if query["aggregate_handling"] != "STANDARD_HANDLING" || query["group_expressions"] != nil {
		return 0
	}
	mayBePosition := func(order map[string]any) bool {
		class := child(order, "expression")["class"]
		return class == "CONSTANT" || class == "COLLATE" || class == "PARAMETER"
	}
	for _, modifier := range ListOf[map[string]any](query["modifiers"]) {
		if modifier["type"] == "DISTINCT_MODIFIER" || slices.ContainsFunc(ListOf[map[string]any](modifier["orders"]), mayBePosition) {
			return 0
		}
	}
	for _, item := range ListOf[map[string]any](query["select_list"]) {
		if item["type"] == "STAR" && item["columns"] != true && item["alias"] == nil {
			count++
		}
	}
	return count
}

// Reach is given the names that qualify tables' columns though the text doesn't show them, such as a file's.
func (s *Tree) Reach(aliases ...string) Reach {
	if len(s.selections) == 0 || s.uses.byPosition || s.uses.stars > s.uses.innerStars+s.uses.resultStars {
		return Anywhere
	}
	rows := slices.Clone(aliases)
	for _, table := range s.Tables {
		rows = append(rows, table.Name)
	}
	for _, selection := range s.selections {
		for _, item := range selection.items {
			rows = append(rows, item.alias)
		}
	}
	isWholeRow := func(m mention) bool {
		return len(m.parts) > 0 && (hasName(rows, m.parts[len(m.parts)-1]) || strings.HasPrefix(strings.ToLower(m.parts[len(m.parts)-1]), "unnamed_subquery"))
	}
	switch {
	case slices.ContainsFunc(s.mentions, isWholeRow):
		return Anywhere
	case s.uses.resultStars > 0:
		return ToResult
	}
	return NamedOnly
}

// Words are whatever could be a column's name in some texts, in lower case.
type Words map[string]bool

// Has reports whether a column may be named.
func (w Words) Has(column string) bool { return w[strings.ToLower(column)] }

// Add takes in a word, and the name that DuckDB would have made it from to tell two columns apart, as id_1 is from id.
func (w Words) Add(word string) {
	for word = strings.ToLower(word); !w[word]; {
		w[word] = true
		if stem := strings.TrimRight(word, "0123456789"); stem != word && (strings.HasSuffix(stem, "_") || strings.HasSuffix(stem, ":")) {
			word = stem[:len(stem)-1]
		}
	}
}

// AddWords takes in the text's.
func (s *Tree) AddWords(to Words) {
	for _, m := range s.mentions {
		for _, part := range m.parts {
			to.Add(part)
		}
	}
	to.AddTokens(s.text) // USING's columns, for one, are in no expression
}

// AddTokens takes in every token of a text.
func (w Words) AddTokens(t *sql.Text) {
	for _, token := range t.Tokens {
		w.Add(token.Text)
	}
}

// ColumnUse tells which columns the query may use of a table that it names itself, and that alias
// qualifies.
func (s *Tree) ColumnUse(alias string, isView func(name string) bool) scan.ColumnUse {
	// A table that it or a view names in a string, for query(), passes for the query's own.
	if s.uses.callsTableFunction || s.Reach(alias) != NamedOnly || slices.ContainsFunc(s.Tables, func(t Table) bool { return isView(t.Name) }) {
		return nil
	}
	words := Words{}
	s.AddWords(words)
	return words.Has
}
