package outline

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/engine/syntax"
	"github.com/sluice/sluice/internal/sql"
)

// Tables are a FROM clause or a part of one: a join, or else a leaf such as a table or a subquery.
type Tables struct {
	Span

	Left, Right *Tables
	// Kind is INNER, LEFT, RIGHT, FULL, SEMI, ANTI, CROSS, ASOF or POSITIONAL.
	Kind    string
	On      Span
	Using   []string
	Natural bool

	// Name is that of a table, a view, a path or a CTE, and Named its tokens.
	Name  string
	Named Span
	// Alias is the one that is written, or else a table function's name.
	Alias string
	// Renames says that the alias has a list of columns.
	Renames bool
}

// IsLeaf reports whether it is no join.
func (t *Tables) IsLeaf() bool { return t.Left == nil }

// Walk calls f with every part, each join after its sides.
func (t *Tables) Walk(f func(*Tables)) {
	if t != nil {
		t.Left.Walk(f)
		t.Right.Walk(f)
		f(t)
	}
}

// Leaves counts them.
func (t *Tables) Leaves() int {
	if t.IsLeaf() {
		return 1
	}
	return t.Left.Leaves() + t.Right.Leaves()
}

// KeepsAsIs reports whether WHERE sees the rows of a leaf, and never nulls in their place.
func (t *Tables) KeepsAsIs(leaf Span) bool {
	switch {
	case t.IsLeaf():
		return true
	case leaf.To <= t.Left.To:
		return slices.Contains([]string{"INNER", "CROSS", "LEFT", "SEMI", "ANTI"}, t.Kind) && t.Left.KeepsAsIs(leaf)
	}
	return slices.Contains([]string{"INNER", "CROSS", "RIGHT"}, t.Kind) && t.Right.KeepsAsIs(leaf)
}

var joinWords = []string{"JOIN", "NATURAL", "INNER", "LEFT", "RIGHT", "FULL", "OUTER", "SEMI", "ANTI", "CROSS", "ASOF", "POSITIONAL"}

// readTables returns nil for what it doesn't understand.
func (o *Outline) readTables(clause Span) (all *Tables) {
	for _, item := range o.List(clause) {
		t := o.readLeaf(item)
		for t != nil && t.To < item.To {
			t = o.readJoin(t, Span{t.To, item.To})
		}
		if t == nil {
			return nil
		}
		if all != nil {
			t = &Tables{Span: Span{all.From, t.To}, Left: all, Right: t, Kind: "CROSS"}
		}
		all = t
	}
	return all
}

// joinAt returns the token after JOIN if the words of a join start at i, or else -1.
func (o *Outline) joinAt(i int) int {
	for ; o.IsKeyword(i, joinWords...); i++ {
		if o.At(i).Is("JOIN") {
			return i + 1
		}
	}
	return -1
}

func (o *Outline) readJoin(left *Tables, rest Span) *Tables {
	start := o.joinAt(rest.From)
	if start < 0 {
		return nil
	}
	join := &Tables{Left: left, Right: o.readLeaf(Span{start, rest.To}), Kind: "INNER"}
	if join.Right == nil {
		return nil
	}
	for _, word := range o.Tokens[rest.From : start-1] {
		join.Natural = join.Natural || word.Is("NATURAL")
		if !word.IsAny("NATURAL", "OUTER") && join.Kind == "INNER" {
			join.Kind = strings.ToUpper(word.Text)
		}
	}
	at := join.Right.To
	join.Span = Span{left.From, at}
	switch {
	case at+1 < rest.To && o.At(at).Is("USING") && o.At(at+1).Is("("):
		join.To = o.Group(at + 1).To
		for _, column := range o.List(o.Group(at + 1).Inside()) {
			join.Using = append(join.Using, o.At(column.From).Text)
		}
	case at+1 < rest.To && o.At(at).Is("ON"):
		join.To = rest.To
		for i := range o.top(Span{at + 1, rest.To}) {
			if o.joinAt(i) >= 0 || o.IsKeyword(i, "ON", "USING", "PIVOT", "UNPIVOT", "TABLESAMPLE") {
				join.To = i
				break
			}
		}
		join.On = Span{at + 1, join.To}
	case !join.Natural && join.Kind != "CROSS" && join.Kind != "POSITIONAL":
		return nil
	}
	return join
}

// readLeaf reads what stands at the start of a span, which may be a join in brackets.
func (o *Outline) readLeaf(s Span) *Tables {
	leaf, i := &Tables{}, s.From
	if o.At(i + 1).Is(":") {
		leaf.Alias, i = o.At(i).Text, i+2
	}
	if o.At(i).Is("LATERAL") {
		i++
	}
	first, function := i, ""
	switch token := o.At(i); {
	case i >= s.To || token.Is("VALUES"):
		return nil
	case token.Is("("):
		i = o.Group(i).To
	case token.IsName() || token.Kind == sql.String:
		parts := []string{token.Text}
		for i++; o.At(i).Is(".") && o.At(i+1).IsName(); i += 2 {
			parts = append(parts, o.At(i+1).Text)
		}
		if i < s.To && o.At(i).Is("(") {
			function, i = parts[len(parts)-1], o.Group(i).To
		} else {
			leaf.Name, leaf.Named = syntax.JoinName(parts), Span{first, i}
		}
	default:
		return nil
	}
	if o.At(i).Is("WITH") && o.At(i+1).Is("ORDINALITY") {
		i += 2
	}
	leaf.Span = Span{s.From, o.readAlias(leaf, Span{i, s.To})}
	if leaf.Alias == "" && o.At(first).Is("(") && !o.IsSubquery(leaf.Span) {
		if inner := o.readTables(leaf.Inside()); inner != nil && !inner.IsLeaf() {
			inner.Span = leaf.Span
			return inner
		} else if !o.At(first + 1).Is("(") {
			return nil
		}
	}
	if leaf.Alias == "" {
		leaf.Alias = function
	}
	return leaf
}

// readAlias returns the token after it.
func (o *Outline) readAlias(leaf *Tables, s Span) int {
	i := s.From
	if o.At(i).Is("AS") {
		i++
	}
	token := o.At(i)
	if i >= s.To || !token.IsName() && token.Kind != sql.String || o.IsKeyword(i, joinWords...) || token.IsAny("ON", "USING", "PIVOT", "UNPIVOT", "TABLESAMPLE", "AT") {
		return s.From
	}
	leaf.Alias = token.Text
	if leaf.Renames = i+1 < s.To && o.At(i+1).Is("("); leaf.Renames {
		return o.Group(i + 1).To
	}
	return i + 1
}
