// Package physical reads from DuckDB's physical plan what its C API doesn't tell a scan: the struct
// fields that are read, the limit, where the rows go, and what has run before the scan starts.
package physical

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/syntax"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql"
)

// A Use is what the plan says about a table reference, over all its copies.
type Use struct {
	// Paths lists what is read of each of DuckDB's columns. One that is absent is read whole.
	Paths map[int][][]string
	Limit int64
	// FeedsLimit and FeedsResult say that no operator gathers all its rows before they reach a limit, or
	// the result.
	FeedsLimit, FeedsResult bool
	// mayFeedLimit and mayFeedResult say the same, were it on the side that every join above it reads last.
	mayFeedLimit, mayFeedResult bool
	// Unordered says that its rows reach the result or a limit through a long IN list, which DuckDB runs as a join.
	Unordered bool
	Places    []Place
}

// ReadLast is the use that it would have on the side that every join above it reads last.
func (u Use) ReadLast() Use {
	u.FeedsLimit, u.FeedsResult = u.mayFeedLimit, u.mayFeedResult
	return u
}

// A Place is a scan's place in the plan.
type Place struct {
	Node    *Operator
	Filters []*Operator // directly above it, the nearest first
	// Top is how many rows are kept of a sort that only projections part it from, or scan.NoLimit.
	Top int64
	// FeedsTop says that only filters and projections part it from such a sort.
	FeedsTop bool
	// Aggregate is the GROUP BY or the like that only projections part it from, if any.
	Aggregate *Operator
	// These say that a sort with a limit, an aggregate or a recursive query lies anywhere above.
	UnderTop, UnderAggregate, Repeats bool
	// Join is the nearest above it, if any. IsBuilt says that the scan is on the side that this reads first.
	Join    *Operator
	IsBuilt bool
	// IsGathered says that an aggregate of the query's own lies between it and that join. One that is underCombine
	// is taken for a part that DuckDB moved below the join, which it doesn't do once the keys are marked.
	IsGathered, underCombine bool
	// after are the joins that have read that side to its end when the scan starts.
	after []*Operator
}

// An Operator is a node of DuckDB's physical plan.
type Operator struct {
	Name     string         `json:"name"`
	Details  map[string]any `json:"extra_info"`
	Children []*Operator    `json:"children"`
	// Rows and Seconds are there after EXPLAIN ANALYZE.
	Rows    int64   `json:"intermediate_rows"`
	Seconds float64 `json:"timing"`
}

// Detail returns the lines of one detail.
func (o *Operator) Detail(key string) []string {
	if line, ok := o.Details[key].(string); ok {
		return []string{line}
	}
	return syntax.ListOf[string](o.Details[key])
}

// Uses says what a plan of the given texts does with each table reference.
func (r References) Uses(plan []*Operator, texts []*sql.Text) []Use {
	reader := planReader{references: r, uses: make([]Use, len(r)), trustLimits: !slices.ContainsFunc(texts, mayHideOffset)}
	for i := range r {
		reader.uses[i] = Use{Paths: map[int][][]string{}, Limit: scan.NoLimit}
	}
	for _, root := range plan {
		reader.walk(root, above{limit: scan.NoLimit, streams: true, ordered: true, place: Place{Top: scan.NoLimit}})
	}
	return reader.uses
}

// mayHideOffset looks for an OFFSET that isn't constant, which the plan leaves out.
func mayHideOffset(t *sql.Text) bool {
	for i, token := range t.Tokens {
		value, after := t.At(i+1), t.At(i+2)
		constant := (value.Kind == sql.Number || value.Kind == sql.Param) &&
			(after.Kind == 0 || after.IsAny(")", "LIMIT", "ROW", "ROWS", "FETCH"))
		if token.Is("OFFSET") && !constant || token.IsName() && strings.EqualFold(token.Text, "query") && value.Is("(") {
			return true
		}
	}
	return false
}

type planReader struct {
	references  References
	uses        []Use
	trustLimits bool
}

// above is what lies over an operator.
type above struct {
	limit                    int64 // with only projections between
	limited, streams, marked bool
	// ordered says that the order of the operator's rows shows in the result, or picks those that a limit keeps.
	ordered bool
	// These say that a join reads the operator first, somewhere under that limit or anywhere at all.
	builtUnderLimit, built bool
	place                  Place
}

func (p *planReader) walk(o *Operator, a above) {
	if o.function() == duck.TableFunction {
		p.readScan(o, a)
	}
	below := a
	below.limit = scan.NoLimit
	switch name := o.Name; {
	case name == "PROJECTION":
		below.limit = a.limit
	case name == "HASH_JOIN" && slices.Contains(o.Detail("Join Type"), "MARK"):
		below.marked = true
	case name == "LIMIT" || name == "STREAMING_LIMIT":
		if below.limited, below.builtUnderLimit = true, false; p.trustLimits {
			below.limit = o.rowsKept("Limit")
		}
	case strings.Contains(name, "GROUP_BY"), strings.Contains(name, "AGGREGATE"), name == "ORDER_BY", name == "TOP_N", name == "WINDOW":
		below.limited, below.streams, below.ordered = false, false, false
	}
	for i, child := range o.Children {
		below := below
		if i > 0 && (strings.Contains(o.Name, "JOIN") || o.Name == "CROSS_PRODUCT") {
			below.builtUnderLimit, below.built, below.ordered = true, true, false
		}
		below.ordered = below.ordered || o.isLimit() || i == 0 && o.Name == "CTE" && o.Children[1].has((*Operator).isLimit)
		below.place = a.place.under(o, i, a.limit)
		p.walk(child, below)
	}
}

func (o *Operator) isLimit() bool { return strings.Contains(o.Name, "LIMIT") }

// has reports whether o, or some operator under it, passes a test.
func (o *Operator) has(test func(*Operator) bool) bool {
	return test(o) || slices.ContainsFunc(o.Children, func(child *Operator) bool { return child.has(test) })
}

// rowsKept adds a limit and its offset.
func (o *Operator) rowsKept(detail string) int64 {
	limit, err := strconv.ParseUint(strings.Join(o.Detail(detail), ""), 10, 62)
	var offset uint64
	if shown := o.Detail("Offset"); err == nil && len(shown) > 0 {
		offset, err = strconv.ParseUint(shown[0], 10, 62)
	}
	if err != nil {
		return scan.NoLimit
	}
	return int64(limit + offset)
}

func (p *planReader) readScan(o *Operator, a above) {
	var use *Use
	for _, projection := range o.Detail("Projections") {
		reference, column, nested, ok := p.references.cutLabel(projection)
		if !ok {
			continue
		}
		use = &p.uses[reference]
		if column > 0 {
			use.Paths[column] = append(use.Paths[column], pathsOf(p.references[reference][column-1], nested)...)
		}
	}
	if use == nil {
		return
	}
	if len(use.Places) == 0 || a.limit == scan.NoLimit || use.Limit != scan.NoLimit && a.limit > use.Limit {
		use.Limit = a.limit
	}
	use.FeedsLimit, use.FeedsResult = use.FeedsLimit || a.limited && !a.builtUnderLimit, use.FeedsResult || a.streams && !a.built
	use.mayFeedLimit, use.mayFeedResult = use.mayFeedLimit || a.limited, use.mayFeedResult || a.streams
	use.Unordered = use.Unordered || a.ordered && a.marked
	a.place.Node = o
	use.Places = append(use.Places, a.place)
}

// pathsOf returns every field of f that a suffix such as ".a.b" could name, for the plan doesn't
// quote names. When in doubt that is all of f.
func pathsOf(f arrow.Field, suffix string) [][]string {
	whole := [][]string{{f.Name}}
	parent, ok := f.Type.(*arrow.StructType)
	if suffix == "" || !ok {
		return whole
	}
	var paths [][]string
	for _, child := range parent.Fields() {
		if child.Name == "" || strings.ContainsFunc(child.Name, unicode.IsControl) || child.Name != strings.TrimSpace(child.Name) {
			return whole // the plan may have cut such a name
		}
		if rest, ok := strings.CutPrefix(suffix, "."+child.Name); ok && (rest == "" || rest[0] == '.') {
			for _, path := range pathsOf(child, rest) {
				paths = append(paths, append([]string{f.Name}, path...))
			}
		}
	}
	if len(paths) == 0 {
		return whole
	}
	return paths
}

// RowsReadByDuckDB sums the rows that came from table functions other than sluice's.
func RowsReadByDuckDB(operators []*Operator) (rows int64) {
	for _, o := range operators {
		if function := o.function(); function != "" && function != duck.TableFunction {
			rows += o.Rows
		}
		rows += RowsReadByDuckDB(o.Children)
	}
	return rows
}

// Shows reports whether some detail of a plan holds a text.
func Shows(operators []*Operator, text string) bool {
	return slices.ContainsFunc(operators, func(o *Operator) bool {
		for key := range o.Details {
			if slices.ContainsFunc(o.Detail(key), func(line string) bool { return strings.Contains(line, text) }) {
				return true
			}
		}
		return Shows(o.Children, text)
	})
}

// function names the table function that the operator scans, if any.
func (o *Operator) function() string { return strings.ToLower(strings.Join(o.Detail("Function"), "")) }

// References has the columns of each table reference of a query, in the order that DuckDB met them.
type References [][]arrow.Field

const labelPrefix = "sluice_column_"

// Label is the name that DuckDB knows a scan's column by. It holds the table reference's number, since
// nothing else of a scan shows in a plan. Columns count from 1, and 0 is the one with no values.
func Label(reference, column int) string {
	return labelPrefix + strconv.Itoa(reference) + "_" + strconv.Itoa(column)
}

var labels = regexp.MustCompile(labelPrefix + `(\d{1,9})_(\d{1,9})`)

// cutLabel reads a label from the start of text.
func (r References) cutLabel(text string) (reference, column int, rest string, ok bool) {
	match := labels.FindStringSubmatch(text)
	if match == nil {
		return 0, 0, "", false
	}
	reference, _ = strconv.Atoi(match[1])
	column, _ = strconv.Atoi(match[2])
	rest, ok = strings.CutPrefix(text, match[0])
	return reference, column, rest, ok && reference < len(r) && column <= len(r[reference])
}

var taps = regexp.MustCompile(`(` + duck.KeyFunction + `\(')?` + duck.TapPrefix + `\w+(', )?`)

// UserNames replaces the labels and the handles in one of DuckDB's texts.
func (r References) UserNames(text string) string {
	text = taps.ReplaceAllStringFunc(text, func(tap string) string {
		switch {
		case strings.HasPrefix(tap, duck.KeyFunction):
			return "keys("
		case strings.HasSuffix(tap, "', "):
			return "', "
		}
		return "keys"
	})
	return labels.ReplaceAllStringFunc(text, func(label string) string {
		reference, column, _, ok := r.cutLabel(label)
		if !ok {
			return label
		} else if column == 0 {
			return "(no columns)"
		}
		return r[reference][column-1].Name
	})
}
