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
	columns  []arrow.Field
	use      physical.Use
	// candidate is an aggregation that the source might take. If it has, that is aggregation too, and the columns
	// of its partial results follow the table's.
	candidate, aggregation *aggregation
	// hidden is what it shows besides its visible columns.
	hidden []syntax.Shown
	// told has the numbers of the columns that DuckDB is told of. They count from 1, after one with no values
	// for count(*) to read.
	told []int
	// schema has those as DuckDB sees them, and offered the table's own among them.
	schema   *arrow.Schema
	offered  filter.Columns
	revoke   func()
	bindings []*binding
}

func (b *bind) newReference(relation *Relation, t target) *reference {
	number := len(b.references)
	ref := &reference{bind: b, number: number, relation: relation, table: relation.Table, columns: relation.Table.Columns.Fields(), candidate: t.candidate, hidden: t.hidden, revoke: func() {}}
	if t.candidate != nil && t.candidate.isTaken() {
		ref.aggregation = t.candidate
	}
	ref.told = []int{0}
	for i, f := range ref.allColumns() {
		// The first stays, for a query needs one.
		if b.words == nil || i == 0 || i >= len(ref.columns) || source.IsHidden(f) || b.words.Has(f.Name) {
			ref.told = append(ref.told, i+1)
		}
	}
	ref.use = physical.Use{Limit: scan.NoLimit, FeedsLimit: b.kind == duck.Several && b.mayLimit()}
	if planned := b.physical.references; number < len(planned) && planned[number].relation == relation {
		ref.use = b.expectedUse(number)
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
func (ref *reference) lend() string {
	all := ref.allColumns()
	fields := []arrow.Field{{Type: arrow.Null, Nullable: true}}
	for _, column := range ref.told[1:] {
		fields = append(fields, all[column-1])
	}
	ref.offered = fields[1 : len(fields)-(len(all)-len(ref.columns))]
	fields = reshape.MapLeaves(slices.Clone(fields), forDuckDB)
	for i, column := range ref.told {
		fields[i].Name = ref.label(column)
	}
	ref.schema = arrow.NewSchema(fields, nil)
	var call string
	call, ref.revoke = duck.Lend(ref)
	return ref.selectFrom(call, ref.label)
}

func (ref *reference) label(column int) string   { return physical.Label(ref.number, column) }
func (ref *reference) ownName(column int) string { return quote.Ident(ref.columns[column-1].Name) }

// forDuckDB drops a source's metadata, which could name one of DuckDB's own Arrow extensions.
func forDuckDB(f arrow.Field) arrow.Field {
	isVariant := source.FormatType(f) == "VARIANT"
	f.Metadata = arrow.Metadata{}
	if isVariant {
		f.Metadata = arrow.MetadataFrom(map[string]string{"ARROW:extension:name": "arrow.json"})
	}
	return f
}

// selectFrom selects the visible columns, and then those that are shown. nameOf says what from calls each.
func (ref *reference) selectFrom(from string, nameOf func(column int) string) string {
	var visible, list []string
	for _, column := range ref.told[1:] {
		if column <= len(ref.columns) && !source.IsHidden(ref.columns[column-1]) {
			visible, list = append(visible, nameOf(column)), append(list, nameOf(column)+" AS "+ref.ownName(column))
		}
	}
	for _, shown := range ref.hidden {
		var value string
		if shown.Column == "" {
			fields := make([]string, len(shown.Row))
			for i, name := range shown.Row {
				fields[i] = quote.Ident(name) + " := " + visible[i]
			}
			value = "struct_pack(" + strings.Join(fields, ", ") + ")"
		} else {
			value = nameOf(ref.table.Columns.FieldIndices(shown.Column)[0] + 1)
		}
		list = append(list, value+" AS "+quote.Ident(shown.As))
	}
	for i, f := range ref.allColumns()[len(ref.columns):] {
		list = append(list, nameOf(len(ref.columns)+i+1)+" AS "+quote.Ident(f.Name))
	}
	// An empty file has no columns, but a query needs one.
	return fmt.Sprintf("SELECT %s FROM %s", cmp.Or(strings.Join(list, ", "), "NULL AS _c0"), from)
}

// Bind implements duck.Table. DuckDB binds a table reference again for each copy of an inlined CTE.
func (ref *reference) Bind() duck.Binding {
	b := &binding{reference: ref, filters: ref.trialFilters()}
	// Start needs the fields of the keys, and may run while prove changes the targets.
	b.pushesTo(func(_ *push, field probe) { b.probes = append(b.probes, field) })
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

// EstimatedDistinct takes a source that is asked for one table's keys to have a row for each. DuckDB would otherwise expect
// the joins to give more rows than the next such source has, and read that one first. With keys from several tables
// it must stay the larger side of each join.
func (b *binding) EstimatedDistinct(column int) int64 {
	j := &b.bind.joins
	if column == 0 || j.estimates[b.number] == 0 {
		return 0
	}
	isKey, givers := false, map[any]bool{}
	b.pushesTo(func(p *push, field probe) {
		if p.Op == source.Equal && !p.IsScalar {
			isKey, givers[p.giver] = isKey || field.path[0] == b.allColumns()[b.told[column]-1].Name, true
		}
	})
	if !isKey || len(givers) > 1 {
		return 0
	}
	return j.estimates[b.number]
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
	if e.Name == duck.ProbeFunction || e.Name == duck.NullProbeFunction {
		handle, _ := e.Args[0].Value.(string)
		if path, t := b.offered.Field(e.Args[1]); path != nil {
			b.probes = append(b.probes, probe{handle, b.relation, path, t})
		}
		return true
	}
	filters, exact := b.offered.Translate(e)
	b.filters = append(b.filters, filters...)
	// Partial results have only the groups, so nothing else can be checked again.
	return exact && (b.acceptsExact() || b.aggregation != nil && !b.aggregation.TestOnlyGroups(filters))
}

// acceptsExact has DuckDB drop the filters that the source can be told exactly, to see whether any is left.
func (ref *reference) acceptsExact() bool {
	return ref.bind.triesTopN || ref.bind.triesPushes && ref.candidate != nil
}

// lastFilters are those that DuckDB has offered to the last copy of it.
func (ref *reference) lastFilters() []source.Filter { return ref.bindings[len(ref.bindings)-1].filters }

func (ref *reference) isFiltered() bool { return len(ref.lastFilters()) > 0 }

// demand says what a scan that gives the columns with these numbers needs from the source.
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
