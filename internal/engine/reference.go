package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/filter"
	"github.com/sluice/sluice/internal/engine/keys"
	"github.com/sluice/sluice/internal/engine/physical"
	"github.com/sluice/sluice/internal/engine/syntax"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql/quote"
	"github.com/sluice/sluice/internal/values/reshape"
	"github.com/sluice/sluice/source"
)

// Without an estimate DuckDB assumes one row, and may hash the larger side of a join.
const defaultRows = 1_000_000

// A reference is one place in a statement that names a Table. Table references are numbered in the
// order DuckDB asks about them, which is the same in every bind.
type reference struct {
	bind     *bind
	number   int
	relation *Relation
	table    *Table
	columns  filter.Columns
	use      physical.Use
	// aggregation is set if the source gives partial results, whose columns follow the table's.
	aggregation *aggregation
	// schema is what DuckDB sees: a column with no values for count(*) to read, and then columns.
	schema   *arrow.Schema
	revoke   func()
	bindings []*binding
}

func (b *bind) newReference(relation *Relation, a *aggregation) *reference {
	number := len(b.references)
	ref := &reference{bind: b, number: number, relation: relation, table: relation.Table, columns: relation.Table.Columns.Fields(), aggregation: a, revoke: func() {}}
	ref.use = physical.Use{Limit: scan.NoLimit, FeedsLimit: b.kind == duck.Several && b.mayLimit()}
	if planned := b.physical.references; number < len(planned) && planned[number].relation == relation {
		ref.use = planned[number].use
	}
	b.references, b.labels = append(b.references, ref), append(b.labels, ref.allColumns())
	return ref
}

func (ref *reference) allColumns() []arrow.Field {
	if ref.aggregation == nil {
		return ref.columns
	}
	return slices.Concat(ref.columns, ref.aggregation.Columns)
}

func (ref *reference) isReadByDuckDB() bool {
	return ref.table.AsSQL && !ref.bind.joins.lent[ref.number]
}

// lend returns a query that reads the table through sluice's table function.
func (ref *reference) lend(hidden []syntax.Shown) string {
	fields := reshape.MapLeaves(append([]arrow.Field{{Type: arrow.Null, Nullable: true}}, ref.allColumns()...), forDuckDB)
	for i := range fields {
		fields[i].Name = physical.Label(ref.number, i)
	}
	ref.schema = arrow.NewSchema(fields, nil)
	var call string
	call, ref.revoke = duck.Lend(ref)
	return ref.selectFrom(call, hidden, fields)
}

// forDuckDB drops a source's metadata, which could name one of DuckDB's own Arrow extensions.
func forDuckDB(f arrow.Field) arrow.Field {
	isVariant := source.FormatType(f) == "VARIANT"
	f.Metadata = arrow.Metadata{}
	if isVariant {
		f.Metadata = arrow.MetadataFrom(map[string]string{"ARROW:extension:name": "arrow.json"})
	}
	return f
}

// selectFrom selects the visible columns, and then those that are shown. If labels is nil, from has them
// under their own names.
func (ref *reference) selectFrom(from string, hidden []syntax.Shown, labels []arrow.Field) string {
	valueOf := func(i int) string {
		if labels != nil {
			return labels[i+1].Name
		}
		return quote.Ident(ref.columns[i].Name)
	}
	var visible, list []string
	for i, f := range ref.columns {
		if !source.IsHidden(f) {
			visible, list = append(visible, valueOf(i)), append(list, valueOf(i)+" AS "+quote.Ident(f.Name))
		}
	}
	for _, shown := range hidden {
		var value string
		if shown.Column == "" {
			fields := make([]string, len(shown.Row))
			for i, name := range shown.Row {
				fields[i] = quote.Ident(name) + " := " + visible[i]
			}
			value = "struct_pack(" + strings.Join(fields, ", ") + ")"
		} else {
			value = valueOf(ref.table.Columns.FieldIndices(shown.Column)[0])
		}
		list = append(list, value+" AS "+quote.Ident(shown.As))
	}
	for i, f := range ref.allColumns()[len(ref.columns):] {
		list = append(list, valueOf(len(ref.columns)+i)+" AS "+quote.Ident(f.Name))
	}
	// An empty file has no columns, but a query needs one.
	return fmt.Sprintf("SELECT %s FROM %s", cmp.Or(strings.Join(list, ", "), "NULL AS _c0"), from)
}

// Bind implements duck.Table. DuckDB binds a table reference again for each copy of an inlined CTE.
func (ref *reference) Bind() duck.Binding {
	b := &binding{reference: ref}
	ref.bindings = append(ref.bindings, b)
	return b
}

// A binding is one place in the plan that reads a table reference.
type binding struct {
	*reference
	filters []source.Filter
	probes  []probe

	// The totals of its closed scans, under the lock of the run's scans.
	executions int
	report     scan.Report
	offers     []keys.Offer
}

func (b *binding) Schema() *arrow.Schema { return b.schema }

func (b *binding) EstimatedRows() int64 {
	if rows, ok := b.bind.joins.estimates[b.number]; ok {
		return rows
	}
	rows, _ := b.bind.estimateOf(b.table)
	return rows
}

// estimateOf asks a table once, for every bind must make the same plan.
func (r *Run) estimateOf(t *Table) (rows int64, known bool) {
	rows, asked := r.estimated[t]
	if e, ok := t.Table.(source.Estimator); ok && !asked {
		if guess, ok := e.EstimateRows(); ok {
			rows = max(guess, 1)
		}
		r.estimated[t] = rows
	}
	return cmp.Or(rows, defaultRows), rows > 0
}

func (b *binding) Offer(e duck.Expr) (accepted bool) {
	if e.Name == duck.ProbeFunction {
		handle, _ := e.Args[0].Value.(string)
		if path, t := b.columns.Field(e.Args[2]); path != nil {
			b.probes = append(b.probes, probe{handle, path, t})
		}
		return true
	}
	filters, exact := b.columns.Translate(e)
	b.filters = append(b.filters, filters...)
	// Partial results have only the groups, so nothing else can be checked again.
	return exact && (b.bind.acceptsExact || b.aggregation != nil && !b.aggregation.TestOnlyGroups(filters))
}

// demand says what a scan that gives these of DuckDB's columns needs from the source.
func (ref *reference) demand(columns []int, filters []source.Filter) scan.Demand {
	var paths [][]string
	for _, i := range columns {
		if i == 0 || i > len(ref.columns) {
			continue
		}
		name := ref.columns[i-1].Name
		if nested, ok := ref.bind.nested[ref.number][i]; ok {
			paths = append(paths, nested...)
		} else if nested, ok := ref.use.Paths[i]; ok {
			paths = append(paths, nested...)
		} else {
			paths = append(paths, []string{name})
		}
	}
	for _, b := range ref.bindings {
		for _, p := range b.probes {
			paths = append(paths, p.path)
		}
	}
	for _, f := range filters {
		paths = append(paths, f.Paths()...)
	}
	return scan.Demand{Filters: filters, Required: source.Prune(ref.table.Columns, paths), Limit: ref.use.Limit, TopN: ref.bind.topN[ref.number]}
}
