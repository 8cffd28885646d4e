package outline

import (
	"strings"

	"github.com/sluice/sluice/internal/sql"
)

// Bare takes the brackets off an expression, but not off a subquery or a row.
func (o *Outline) Bare(s Span) Span {
	for s.To-s.From > 2 && o.At(s.From).Is("(") && o.Group(s.From) == s && !o.IsSubquery(s) {
		for i := range o.top(s.Inside()) {
			if o.IsKeyword(i, ",", "UNION", "EXCEPT", "INTERSECT", "ORDER", "LIMIT", "OFFSET") {
				return s
			}
		}
		s = s.Inside()
	}
	return s
}

// Conjuncts returns the parts of a condition that AND joins.
func (o *Outline) Conjuncts(condition Span) []Span { return o.terms(condition, false) }

// Terms returns the parts of a condition that AND and OR join. In none does it matter whether it is false or null.
func (o *Outline) Terms(condition Span) []Span { return o.terms(condition, true) }

func (o *Outline) terms(s Span, throughOr bool) (terms []Span) {
	if s = o.Bare(s); s.IsEmpty() {
		return nil
	}
	var parts []Span
	start, inBetween := s.From, false
	for i := range o.top(s) {
		switch {
		case o.At(i).Is("->"), o.IsKeyword(i, "OR") && !throughOr: // both bind more loosely than AND
			return []Span{s}
		case o.IsKeyword(i, "BETWEEN"):
			inBetween = true
		case o.IsKeyword(i, "AND") && inBetween:
			inBetween = false
		case o.IsKeyword(i, "AND", "OR"):
			parts, start = append(parts, Span{start, i}), i+1
		}
	}
	if parts == nil {
		return []Span{s}
	}
	for _, part := range append(parts, Span{start, s.To}) {
		terms = append(terms, o.terms(part, throughOr)...)
	}
	return terms
}

// A Comparison is a term with one operator.
type Comparison struct {
	Span
	// Op is =, <>, <, <=, >, >=, BETWEEN, IN or EXISTS. For = ANY it is IN.
	Op string
	// Right has its brackets after IN and EXISTS. Upper is the second bound of BETWEEN.
	Left, Right, Upper Span
	// Any says that it is written = ANY.
	Any bool
}

var comparisonOps = map[string]string{
	"=": "=", "==": "=", "<>": "<>", "!=": "<>", "<": "<", "<=": "<=", ">": ">", ">=": ">=", "BETWEEN": "BETWEEN", "IN": "IN",
}

// Comparison reads a term, if it is one.
func (o *Outline) Comparison(term Span) (c Comparison, ok bool) {
	c.Span = term
	if o.At(term.From).Is("EXISTS") {
		c.Op, c.Right = "EXISTS", Span{term.From + 1, term.To}
		return c, !c.Right.IsEmpty() && o.IsSubquery(c.Right)
	}
	for i := range o.top(term) {
		op := comparisonOps[strings.ToUpper(o.At(i).Text)]
		switch {
		case op != "" && o.IsKeyword(i, o.At(i).Text):
			if c.Op != "" {
				return c, false
			}
			c.Op, c.Left, c.Right = op, Span{term.From, i}, Span{i + 1, term.To}
		case c.Op == "BETWEEN" && c.Upper.IsEmpty() && o.IsKeyword(i, "AND"):
			c.Right.To, c.Upper = i, Span{i + 1, term.To}
		case c.Op == "=" && i == c.Right.From && o.IsKeyword(i, "ANY", "SOME"):
			c.Op, c.Any, c.Right.From = "IN", true, i+1
		case o.IsKeyword(i, "AND", "OR", "NOT", "IS", "ISNULL", "NOTNULL", "LIKE", "ILIKE", "GLOB", "SIMILAR", "ANY", "SOME", "ALL", "SYMMETRIC", "->"):
			return c, false
		}
	}
	// COLUMNS makes several conditions of one.
	return c, c.Op != "" && !c.Left.IsEmpty() && !c.Right.IsEmpty() && !o.Holds(c.Left, "COLUMNS") && !o.Holds(Span{c.Left.To, term.To}, "COLUMNS")
}

// Path returns the names of a column or a field of one, such as t.a.b, or nil for any other expression.
func (o *Outline) Path(s Span) (names []string) {
	s = o.Bare(s)
	if (s.To-s.From)%2 == 0 || !o.mayBeColumn(s.From) {
		return nil
	}
	for i := s.From; i < s.To; i += 2 {
		if !o.At(i).IsName() || i > s.From && !o.At(i-1).Is(".") {
			return nil
		}
		names = append(names, o.At(i).Text)
	}
	return names
}

// operators are the reserved words of expressions, and others that follow an operand.
var operators = []string{"AND", "OR", "NOT", "IN", "IS", "LIKE", "ILIKE", "BETWEEN", "DISTINCT", "FROM", "CASE", "WHEN", "THEN", "ELSE", "END", "NULL", "TRUE", "FALSE"}

// Mentions returns the first name of each column in an expression, and perhaps other words.
func (o *Outline) Mentions(s Span) (names []string) {
	for i := s.From; i < s.To; i++ {
		token, after := o.At(i), o.At(i+1)
		if token.IsName() && !token.IsAny(operators...) && !o.At(i-1).IsAny(".", "::", "AS") && !token.Is("AS") && !after.Is("(") && after.Kind != sql.String {
			names = append(names, token.Text)
		}
	}
	return names
}

// Paths returns the names of each column or field in an expression, and perhaps other words.
func (o *Outline) Paths(s Span) (paths [][]string) {
	for i := s.From; i < s.To; i++ {
		switch {
		case o.At(i-1).Is(".") && paths != nil:
			paths[len(paths)-1] = append(paths[len(paths)-1], o.At(i).Text)
		case o.mayBeColumn(i) && !o.At(i).IsAny(operators...):
			paths = append(paths, []string{o.At(i).Text})
		}
	}
	return paths
}

// volatile are the functions that may give another value each time.
var volatile = []string{"random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "nextval", "currval", "setseed", "error", "write_log", "sleep_ms"}

// IsRepeatable reports whether an expression means the same, and does no harm, in a query of just the columns that it names.
func (o *Outline) IsRepeatable(s Span) bool {
	return !o.HasSubquery(s) && !o.Holds(s, volatile...) && !o.Holds(s, "COLUMNS", "#")
}

// IsConstant guesses whether an expression reads no column and no table.
func (o *Outline) IsConstant(s Span) bool {
	for i := s.From; i < s.To; i++ {
		if o.mayBeColumn(i) || o.IsSubquery(o.Group(i)) {
			return false
		}
	}
	return true
}

func (o *Outline) mayBeColumn(i int) bool {
	before, token, after := o.At(i-1), o.At(i), o.At(i+1)
	return token.IsName() && !after.Is("(") && after.Kind != sql.String && // a function, or a literal's type
		!before.IsAny("::", "AS") && before.Kind != sql.Number && before.Kind != sql.String && // a type, or an interval's unit
		!token.IsAny("TRUE", "FALSE", "NULL", "INTERVAL", "AS", "CURRENT_DATE", "CURRENT_TIMESTAMP")
}
