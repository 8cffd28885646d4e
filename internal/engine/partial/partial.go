// Package partial rewrites a SELECT that aggregates one table so that it adds up a source's partial results.
// The table gets a column for each function, and WHERE and GROUP BY are left alone.
package partial

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/sluice/sluice/internal/engine/outline"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/sql/quote"
	"github.com/sluice/sluice/internal/values/reshape"
	"github.com/sluice/sluice/internal/values/sparktype"
	"github.com/sluice/sluice/source"
)

// An Aggregation is what a SELECT could ask of its table's source.
type Aggregation struct {
	source.Aggregation
	// Columns are those of the partial results, one for each function that the text has.
	Columns []arrow.Field
	// Edits make the SELECT read those.
	Edits []sql.Edit
	// all has the function of each of Columns, and offered the place there of each of Functions.
	all     []source.Aggregate
	offered []int
}

// Functions are the names that a text must have, besides DISTINCT and GROUP, to hold an Aggregation.
var Functions = []string{"count", "sum", "min", "max", "avg", "mean"}

type reader struct {
	*outline.Outline
	*Aggregation
	table *arrow.Schema
	// columns go by their names in lower case.
	columns map[string][]arrow.Field
	alias   string
	calls   []call
}

// A call is one of the Functions in the text.
type call struct {
	outline.Span
	name string
	path []string
}

// Of reads a SELECT of a lone table, which alias qualifies. It returns nil unless that aggregates, and its groups
// and the arguments of the functions that a source knows are all bare fields. It can't tell whether the
// SELECT has other aggregate functions too.
func Of(o *outline.Outline, s *outline.Select, table *arrow.Schema, alias string) *Aggregation {
	r := &reader{Outline: o, Aggregation: &Aggregation{}, table: table, columns: map[string][]arrow.Field{}, alias: alias}
	for _, f := range table.Fields() {
		r.columns[strings.ToLower(f.Name)] = append(r.columns[strings.ToLower(f.Name)], f)
	}
	for clause, span := range s.Clauses {
		switch clause {
		case "SELECT", "HAVING", "ORDER":
			if o.HasSubquery(span) || o.Holds(span, "COLUMNS", "OVER", "ON") {
				return nil
			}
		case "FROM", "WHERE", "GROUP", "LIMIT", "OFFSET", "FETCH":
		default:
			return nil
		}
	}
	items, distinct := o.Items(s)
	for _, item := range items {
		if o.At(item.From).Is("*") || o.Holds(item, "EXCLUDE", "REPLACE", "RENAME") || o.At(item.To-1).Is("*") {
			return nil
		}
	}
	if !r.readCalls(s.Clauses["SELECT"]) || !r.readCalls(s.Clauses["HAVING"]) || !r.readCalls(s.Clauses["ORDER"]) {
		return nil
	}
	group, isGrouped := s.Clauses["GROUP"]
	for _, c := range r.calls {
		with, ok := r.total(c.name, c.path)
		if c.name == "avg" || c.name == "mean" {
			with, ok = r.average(c.path, isGrouped)
		}
		if !ok {
			return nil
		}
		r.Edits = append(r.Edits, r.Replace(c.Span, with))
	}
	groups := o.List(group)
	if isAll := len(groups) == 1 && o.At(group.From).IsAny("ALL", "*"); isAll || distinct && !isGrouped && r.Functions == nil {
		groups = nil
		for _, item := range items {
			if !r.isEdited(item) && !o.IsConstant(r.unaliased(item)) {
				groups = append(groups, r.unaliased(item))
			}
		}
	}
	for _, g := range groups {
		path := r.groupPath(g, items)
		if path == nil {
			return nil
		} else if !r.isGroup(path) {
			r.GroupBy = append(r.GroupBy, path)
		}
	}
	if _, err := r.Schema(table); err != nil {
		return nil
	}
	r.all = r.Functions
	return r.Aggregation
}

func (r *reader) isEdited(item outline.Span) bool {
	return slices.ContainsFunc(r.Edits, func(e sql.Edit) bool { return r.At(item.From).Start <= e.Start && e.End <= r.At(item.To-1).End })
}

// unaliased takes the alias off a select list's item, if what remains is a column or AS shows it.
func (r *reader) unaliased(item outline.Span) outline.Span {
	switch last := item.To - 1; {
	case r.At(item.From + 1).Is(":"):
		item.From += 2
	case r.At(last - 1).Is("AS"):
		item.To -= 2
	case r.At(last).IsName() && r.Path(outline.Span{From: item.From, To: last}) != nil:
		item.To--
	}
	return item
}

// groupPath reads a group that is a field, or the position or the alias of an item that is one.
func (r *reader) groupPath(group outline.Span, items []outline.Span) []string {
	if path := r.fieldPath(group); path != nil || group.To > group.From+1 {
		return path
	}
	token := r.At(group.From)
	for i, item := range slices.Backward(items) {
		expression, alias := r.unaliased(item), r.At(item.To-1)
		if expression.From > item.From {
			alias = r.At(item.From)
		}
		if token.Kind == sql.Number && token.Text == strconv.Itoa(i+1) || token.IsName() && expression != item && strings.EqualFold(token.Text, alias.Text) {
			return r.fieldPath(expression)
		}
	}
	return nil
}

// fieldPath spells a field as the table does, or returns nil if the expression is none.
func (r *reader) fieldPath(expression outline.Span) []string {
	names := r.Path(expression)
	if len(names) > 1 && strings.EqualFold(names[0], r.alias) {
		if path := r.spell(names[1:]); path != nil || r.spell(names[1:2]) != nil {
			return path
		}
	}
	return r.spell(names)
}

func (r *reader) spell(names []string) (path []string) {
	if names == nil {
		return nil
	}
	fields := slices.Clone(r.columns[strings.ToLower(names[0])])
	for _, name := range names {
		fields = slices.DeleteFunc(fields, func(f arrow.Field) bool { return !strings.EqualFold(f.Name, name) })
		if len(fields) != 1 || source.IsHidden(fields[0]) {
			return nil
		}
		path = append(path, fields[0].Name)
		if s, ok := fields[0].Type.(*arrow.StructType); ok {
			fields = s.Fields()
		} else {
			fields = nil
		}
	}
	return path
}

// readCalls notes the calls in a clause, and reports whether all are plain.
func (r *reader) readCalls(clause outline.Span) bool {
	for i := clause.From; i < clause.To; i++ {
		if !r.At(i).IsAny(Functions...) || !r.At(i+1).Is("(") {
			continue
		}
		name, span := strings.ToLower(r.At(i).Text), outline.Span{From: i, To: r.Group(i + 1).To}
		argument := r.Group(i + 1).Inside()
		path := r.fieldPath(argument)
		countsRows := name == "count" && (argument.IsEmpty() || r.Source(argument) == "*" || r.Source(argument) == "1")
		if path == nil && !countsRows || r.At(i-1).Is(".") || r.At(span.To).IsAny("FILTER", "WITHIN", "EXPORT_STATE") {
			return false
		}
		r.calls = append(r.calls, call{span, name, path})
	}
	return true
}

// average rounds as DuckDB does. That divides a decimal's digits by a multiple of the count, unless it has no
// groups or has the sum or the count anyway.
func (r *reader) average(path []string, isGrouped bool) (string, bool) {
	sum, ok := r.total("sum", path)
	count, _ := r.total("count", path)
	shares := func(c call) bool { return (c.name == "sum" || c.name == "count") && slices.Equal(c.path, path) }
	if t, isDecimal := sparktype.FieldAt(r.table, path).Type.(*arrow.Decimal128Type); isDecimal && isGrouped && !slices.ContainsFunc(r.calls, shares) {
		sum, count = "replace(CAST("+sum+" AS VARCHAR), '.', '')", fmt.Sprintf("%s * 1e%d", count, t.Scale)
	}
	return fmt.Sprintf("(CAST(%s AS DOUBLE) / CAST(%s AS DOUBLE))", sum, count), ok
}

// total gives the expression over partial results that has a call's value and its type.
func (r *reader) total(name string, path []string) (string, bool) {
	call := source.Aggregate{Name: source.Function(name), Path: path}
	alone, err := source.Aggregation{Functions: []source.Aggregate{call}}.Schema(r.table)
	if err != nil {
		return "", false
	}
	i := slices.IndexFunc(r.Functions, func(f source.Aggregate) bool { return f.Name == call.Name && slices.Equal(f.Path, path) })
	if i < 0 {
		i, r.Functions = len(r.Functions), append(r.Functions, call)
		r.Columns = append(r.Columns, arrow.Field{Name: "partial " + call.String(), Type: alone.Field(0).Type, Nullable: true})
	}
	column := quote.Ident(r.Columns[i].Name)
	switch {
	case call.Name == source.Count:
		return "CAST(coalesce(sum(" + column + "), 0) AS BIGINT)", true
	case call.Name == source.Sum && arrow.IsInteger(sparktype.FieldAt(r.table, path).Type.ID()):
		return "sum(" + column + "::HUGEINT)", true
	}
	return name + "(" + column + ")", true
}

func (a *Aggregation) isGroup(path []string) bool {
	return slices.ContainsFunc(a.GroupBy, func(group []string) bool { return slices.Equal(group, path) })
}

// AreGroups reports whether all the paths are groups.
func (a *Aggregation) AreGroups(paths [][]string) bool {
	return !slices.ContainsFunc(paths, func(path []string) bool { return !a.isGroup(path) })
}

// TestOnlyGroups reports whether some filters can be checked on partial results.
func (a *Aggregation) TestOnlyGroups(filters []source.Filter) bool {
	return a.AreGroups(source.Filter{Op: source.And, Children: filters}.Paths())
}

// plannedAs has the functions that DuckDB's plan of the user's text may show for each.
var plannedAs = map[source.Function][]string{
	source.Count: {"count", "count_star", "avg", "mean"}, source.Sum: {"sum", "sum_no_overflow", "avg", "mean"}, source.Min: {"min"}, source.Max: {"max"},
}

// Needed guesses the places in Columns that the query uses, from the functions and the fields in a plan of the user's text.
// ok is false if that has a function that no source knows.
func (a *Aggregation) Needed(planned []string, read [][]string) (places []int, ok bool) {
	isPlanned, isExplained := map[string]bool{}, map[string]bool{}
	for _, name := range planned {
		isPlanned[name] = true
	}
	for i, f := range a.all {
		names := plannedAs[f.Name]
		if f.Path == nil {
			names = []string{"count_star"}
		}
		isRead := f.Path == nil || slices.ContainsFunc(read, func(path []string) bool { return path[0] == f.Path[0] })
		if isRead && slices.ContainsFunc(names, func(name string) bool { return isPlanned[name] }) {
			places = append(places, i)
		}
		for _, name := range names {
			isExplained[name] = true
		}
	}
	return places, !slices.ContainsFunc(planned, func(name string) bool { return !isExplained[name] })
}

// Offers reports whether Functions are those at some places in Columns.
func (a *Aggregation) Offers(places []int) bool { return slices.Equal(a.offered, places) }

// Narrow keeps only the functions whose places in Columns are given.
func (a *Aggregation) Narrow(places []int) {
	a.Functions, a.offered = nil, places
	for _, i := range places {
		a.Functions = append(a.Functions, a.all[i])
	}
}

// Column makes one of the table's columns, or one of Columns, from a batch of partial results. What that
// doesn't hold is null. The caller releases both.
func (a *Aggregation) Column(batch arrow.RecordBatch, name string, t arrow.DataType, mem memory.Allocator) arrow.Array {
	for i, place := range a.offered {
		if a.Columns[place].Name == name {
			return reshape.Widen(batch.Column(len(a.GroupBy)+i), t, mem)
		}
	}
	return a.group(batch, []string{name}, t, mem)
}

func (a *Aggregation) group(batch arrow.RecordBatch, path []string, t arrow.DataType, mem memory.Allocator) arrow.Array {
	if i := slices.IndexFunc(a.GroupBy, func(group []string) bool { return slices.Equal(group, path) }); i >= 0 {
		return reshape.Widen(batch.Column(i), t, mem)
	}
	parent, isStruct := t.(*arrow.StructType)
	if !isStruct {
		return array.MakeArrayOfNull(mem, t, int(batch.NumRows()))
	}
	children := make([]arrow.ArrayData, parent.NumFields())
	for i, f := range parent.Fields() {
		child := a.group(batch, append(slices.Clip(path), f.Name), f.Type, mem)
		defer child.Release()
		children[i] = child.Data()
	}
	data := array.NewData(t, int(batch.NumRows()), []*memory.Buffer{nil}, children, 0, 0)
	defer data.Release()
	return array.MakeFromData(data)
}
