package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine/coltype"
	"github.com/sluice/sluice/internal/engine/logical"
	"github.com/sluice/sluice/internal/engine/physical"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/source"
)

// Explain says what each scan is offered and takes, and then gives DuckDB's plan. With analyze it
// runs the query and adds what happened.
func (r *Run) Explain(analyze bool) (string, error) {
	err := r.makePlan(toExplain)
	began := time.Now()
	if err == nil && analyze {
		err = r.analyze()
	}
	if err != nil {
		return "", err
	}
	took := time.Since(began)
	explained := r.physical
	if analyze {
		explained = r.current
	}
	e := explanation{bind: explained, analyzed: analyze, titles: map[*physical.Operator]string{}}
	for i, ref := range e.bind.references {
		if s := r.sqlScans[i]; s != nil {
			e.writeSQLScan(ref, s)
		} else if err := e.writeReference(ref); err != nil {
			return "", err
		}
	}
	e.out.WriteString("Plan\n")
	for _, root := range e.bind.roots {
		e.writeOperator(root, 1)
	}
	if analyze {
		fmt.Fprintf(&e.out, "\nTotal time: %s\n", roundTime(took))
	}
	return strings.TrimSuffix(e.out.String(), "\n"), nil
}

func (r *Run) analyze() error {
	if err := r.setBuffering(); err != nil {
		return err
	}
	r.gatherKeys()
	b := r.newBind("EXPLAIN (ANALYZE, FORMAT json) ", "")
	profile := struct{ Operator *[]*physical.Operator }{&b.roots}
	if err := b.readPlan(&profile); err != nil {
		return err
	}
	for len(b.roots) == 1 && (b.roots[0].Name == "RESULT_COLLECTOR" || b.roots[0].Name == "EXPLAIN_ANALYZE") {
		b.roots = b.roots[0].Children
	}
	return r.scans.close()
}

type explanation struct {
	bind     *bind
	analyzed bool
	out      strings.Builder
	scans    int
	titles   map[*physical.Operator]string
}

func (e *explanation) writeReference(ref *reference) error {
	// An inlined CTE leaves its first binding out of the plan.
	bindings := ref.bindings[max(len(ref.bindings)-len(ref.use.Places), 0):]
	for i, b := range bindings {
		place, report := ref.use.Places[i], b.report
		if b.executions == 0 { // make the planning calls that it would have made
			demand := ref.demand(slices.Collect(maps.Keys(ref.use.Paths)), b.filters)
			planned, err := ref.negotiate(e.bind.ctx, demand)
			if err == nil {
				report, err = planned.Report, planned.Close()
			}
			if err != nil {
				return err
			}
		}
		e.titles[place.Node] = e.writePushdown(ref.relation, report, place.Filters)
		e.writeExact(ref, report, place)
		e.writeKeys(b, place)
		if e.analyzed {
			e.writeWork(b, place)
		}
		e.out.WriteString("\n")
	}
	return nil
}

func (e *explanation) writeSQLScan(ref *reference, s *sqlScan) {
	e.writePushdown(s.relation, s.report, s.filters)
	if s.isJoined {
		e.line("join keys", "none offered, because "+cmp.Or(e.bind.joins.whyNot[ref.number], "DuckDB reads these files itself"))
	}
	if e.analyzed {
		// DuckDB's plan doesn't say which table reference one of its own readers serves.
		callsFunction := func(t *sql.Text) bool {
			return slices.ContainsFunc(t.TableNames(), func(name sql.TableName) bool { return name.IsCall })
		}
		if len(e.bind.sqlScans) == 1 && !slices.ContainsFunc(e.bind.texts(), callsFunction) {
			e.line("rows from the source", physical.RowsReadByDuckDB(e.bind.roots))
		}
		e.writeCounters(s.report)
	}
	e.out.WriteString("\n")
}

func (e *explanation) writeCounters(report scan.Report) {
	for _, counter := range report.Counters {
		e.line(counter.Name, counter.Value)
	}
}

func (e *explanation) line(label string, value any) {
	fmt.Fprintf(&e.out, "  %-22s %v\n", label+":", value)
}

// writePushdown starts a scan's section, and returns its title. kept are the filters above the scan.
func (e *explanation) writePushdown(relation *Relation, report scan.Report, kept []*physical.Operator) string {
	e.scans++
	title, table := fmt.Sprintf("Scan %d: %s", e.scans, relation.Name), relation.Table
	fmt.Fprintf(&e.out, "%s, from the source %s\n", title, table.Source)
	e.line("filters offered", filterList(report.Offered))
	if len(report.Offered) > 0 {
		e.line("filters taken", filterList(report.Taken))
	}
	if len(report.Left) > 0 {
		e.line("filters left", filterList(report.Left))
	}
	if len(report.Withheld) > 0 {
		e.line("filters it can't take", filterList(report.Withheld))
	}
	var checks []string
	for _, operator := range kept {
		checks = append(checks, operator.Detail("Expression")...)
	}
	if len(checks) > 0 {
		e.line("kept by the engine", e.bind.labels.UserNames(strings.Join(checks, " AND ")))
	}
	if report.AggregationOutcome == scan.Accepted {
		return title
	}
	e.line("columns offered", columnList(report.Asked, table.Columns))
	e.line("columns read", columnList(report.Given, table.Columns))
	switch {
	case report.Limit == scan.NoLimit:
		e.line("limit", "none offered")
	case report.LimitTaken:
		e.line("limit", fmt.Sprint(report.Limit, ", offered and taken"))
	default:
		e.line("limit", fmt.Sprint(report.Limit, ", offered but not taken; the engine stops the scan"))
	}
	return title
}

func (e *explanation) writeWork(b *binding, place physical.Place) {
	if b.executions != 1 {
		e.line("times run", b.executions)
	}
	kept := place.Node
	if len(place.Filters) > 0 {
		kept = place.Filters[len(place.Filters)-1]
	}
	e.line("partitions", b.report.Partitions)
	e.line("rows from the source", b.report.Rows)
	e.line("rows kept", kept.Rows)
	e.writeCounters(b.report)
	e.line("time", roundTime(b.report.Time))
}

func roundTime(d time.Duration) string { return fmt.Sprintf("%.3f s", d.Seconds()) }

func filterList(filters []source.Filter) string {
	texts := make([]string, len(filters))
	for i, f := range filters {
		const mostShown = 20
		if count := len(f.Values); count > mostShown {
			f.Values = f.Values[:mostShown]
			texts[i] = fmt.Sprintf("%s and %d more)", strings.TrimSuffix(f.String(), ")"), count-mostShown)
		} else {
			texts[i] = f.String()
		}
	}
	return cmp.Or(strings.Join(texts, "; "), "none")
}

func columnList(part, whole *arrow.Schema) string {
	visible := coltype.Visible(whole).Fields()
	names := fieldPaths("", part.Fields(), whole.Fields())
	if len(names) > 0 && slices.Equal(names, fieldPaths("", visible, visible)) {
		return fmt.Sprint("all ", len(names))
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// fieldPaths names the fields of part, and goes into those structs that it doesn't hold whole.
func fieldPaths(prefix string, part, whole []arrow.Field) []string {
	types := make(map[string]arrow.DataType, len(whole))
	for _, f := range whole {
		types[f.Name] = f.Type
	}
	var paths []string
	for _, f := range part {
		pruned, steps := structWithin(f.Type)
		if full, _ := structWithin(types[f.Name]); full != nil && pruned != nil && !arrow.TypeEqual(pruned, full) {
			paths = append(paths, fieldPaths(prefix+f.Name+steps+".", pruned.Fields(), full.Fields())...)
		} else {
			paths = append(paths, prefix+f.Name)
		}
	}
	return paths
}

// structWithin returns the struct that a type is, or that its lists and maps hold, and a [] for each of those.
func structWithin(t arrow.DataType) (within *arrow.StructType, steps string) {
	for element := logical.ElementOf(t); element != nil; element = logical.ElementOf(t) {
		t, steps = element, steps+source.Elements
	}
	within, _ = t.(*arrow.StructType)
	return within, steps
}

func (e *explanation) writeOperator(o *physical.Operator, depth int) {
	var parts []string
	title, isScan := e.titles[o]
	if !isScan {
		title = o.Name
		for _, key := range slices.Sorted(maps.Keys(o.Details)) {
			if lines := o.Detail(key); key != "Estimated Cardinality" && strings.Join(lines, "") != "" {
				parts = append(parts, strings.ToLower(key)+" "+e.bind.labels.UserNames(strings.Join(lines, ", ")))
			}
		}
	}
	if e.analyzed {
		parts = append(parts, fmt.Sprintf("%d rows in %.3f s", o.Rows, o.Seconds))
	}
	e.out.WriteString(strings.Repeat("  ", depth) + title)
	if len(parts) > 0 {
		e.out.WriteString("  [" + strings.Join(parts, "; ") + "]")
	}
	e.out.WriteString("\n")
	for _, child := range o.Children {
		e.writeOperator(child, depth+1)
	}
}
