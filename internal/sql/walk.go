package sql

import "strings"

// A TableName is a place where a text names a table or a path, or calls a source or a table function.
// A CTE's name counts as a table's.
type TableName struct {
	Name string
	// First is the index of the name's first token, and After that of the token after its last.
	First, After int
	// IsCall says that token After opens a list of arguments.
	IsCall bool
	// AfterStream says that it follows the word STREAM, which is listed too. It may just as well be the
	// alias of a table named stream.
	AfterStream bool
}

// TableNames walks a script, which need not be valid. DuckDB's parser can't do this job, for it refuses a
// source call's dotted option keys. Rewriting and masking both rest on it, so they agree on what a call is.
func (t *Text) TableNames() []TableName {
	type level struct {
		inFrom bool // a comma here starts another table
		noFrom bool // FROM here is part of a function's syntax
		inRows bool // of a VALUES that stands for a table, so a comma before a bracket starts a row
	}
	var names []TableName
	levels := []level{{}}
	next, streamed := -1, -1 // the tokens at which a table may start, and one after STREAM
	var first Token          // of the statement, or of a flow's
	for i, token := range t.Tokens {
		levels = levels[:token.Depth+1]
		here, before, expected := &levels[token.Depth], t.At(i-1), i == next
		if i == 0 || before.Is(";") || token.Is("MERGE") && t.At(i+1).Is("INTO") {
			first = token
		}
		switch {
		case token.Is(";"):
			*here = level{}
		case token.IsAny("(", "[", "{"):
			nested := expected && token.Is("(")
			levels = append(levels, level{inFrom: nested, noFrom: before.IsAny("extract", "substring", "trim", "overlay")})
			if nested {
				next = i + 1
			}
		case before.Is("."):
		case token.Is("TO") && token.Depth == 0 && first.Is("COPY"), token == first && token.Is("COPY") && !t.At(i+1).Is("("):
			next = i + 1
		case token.Is("FROM"):
			if !here.noFrom && (!before.Is("DISTINCT") || !t.At(i-2).IsAny("IS", "NOT")) {
				here.inFrom, next = true, i+1
			}
		case token.Is("USING") && token.Depth == 0 && !here.inFrom && first.Is("MERGE"),
			token.Is("USING") && token.Depth == 0 && first.Is("DELETE") && !t.At(i+1).Is("("):
			here.inFrom, next = first.Is("DELETE"), i+1
		case token.Is("VALUES") && expected && !before.Is("(") && t.At(i+1).Is("("):
			here.inRows = true
		case token.Is(",") && here.inRows && t.At(i+1).Is("("):
		case token.IsAny("JOIN", "LATERAL"), token.Is(",") && here.inFrom:
			here.inRows, next = false, i+1
		case token.IsAny("PIVOT", "UNPIVOT", "PIVOT_WIDER", "PIVOT_LONGER", "SUMMARIZE", "DESCRIBE", "TABLE") && (!here.inFrom || before.Is("(")),
			token.Is("DESC") && (i == 0 || before.IsAny("(", ";")),
			token.IsAny("EXTENDED", "FORMATTED") && before.IsAny("DESCRIBE", "DESC", "TABLE") && t.At(i+1).IsName():
			here.inFrom, next = false, i+1
		case token.IsAny("SELECT", "WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER", "LIMIT", "UNION", "EXCEPT", "INTERSECT"),
			token.Is("VALUES") && t.At(i+1).Is("("), // or else it is a name
			token.Is("WITH") && !t.At(i+1).Is("ORDINALITY"):
			here.inFrom = false
		case expected && t.At(i+1).Is(":"): // alias: table
			next = i + 2
		case expected && (token.IsName() || token.Kind == String):
			name, after := t.DottedName(i)
			names = append(names, TableName{name, i, after, token.IsName() && t.At(after).Is("("), streamed == i})
			if token.Is("STREAM") && after == i+1 && streamed != i && !t.At(after).IsAny("AS", "ON", "USING") {
				next, streamed = after, after
			}
		}
	}
	return names
}

// StartOf is the offset of a table's name, or of the LATERAL before it, which only a call may follow.
func (t *Text) StartOf(table TableName) int {
	if before := t.At(table.First - 1); table.IsCall && before.Is("LATERAL") {
		return before.Start
	}
	return t.At(table.First).Start
}

// MayDefine reports whether the text may have a CTE of that name. It never misses one.
func (t *Text) MayDefine(name string) bool {
	for i, token := range t.Tokens {
		if strings.EqualFold(token.Text, name) && t.At(i+1).IsAny("AS", "(", "USING") && t.At(i-1).IsAny("WITH", "RECURSIVE", ",") {
			return true
		}
	}
	return false
}
