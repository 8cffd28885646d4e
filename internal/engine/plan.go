package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/logical"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql"
)

// A purpose is what a query is planned for.
type purpose int

const (
	toDescribe purpose = iota
	toExecute
	toExplain
)

// A plan is what the passes find out about a query. Execution binds the query once more, by the plan.
type plan struct {
	purpose purpose
	// before and after are SQL that the query runs within.
	before, after string

	// From resolveNames. addHiddenColumns rewrites the texts again.
	main      *query
	views     map[*Relation]*query
	queries   []*query // the main one, and then the views in the order that they were met
	generated map[string]target
	openers   map[scopedName]func() (*Relation, error) // of the other names, which the passes look up often
	kind      duck.Kind
	values    []duck.Param
	tables    []*Table
	estimated map[*Table]int64 // 0 for a table that can't tell
	// hidesTables says that some text calls a function whose tables show only when DuckDB binds it.
	hidesTables bool
	// computedOptions says that some source call has an argument that took a query to work out.
	computedOptions bool
	// foresaw says that some table was told its filters before it had found its columns.
	foresaw bool

	// From addHiddenColumns: the tables that show the hidden columns that are named.
	showsHidden func(*Table) bool
	// notRows are the aliases of those tables that turned out to be columns' names too.
	notRows []string
	// showsRows says that some name was taken for the whole row of such a table.
	showsRows bool

	// From findNamedColumns.
	named namedColumns

	// From pushAggregates or markJoinKeys, if either needs one.
	trial *bind

	// From pushAggregates: what became of each aggregation that was offered, by table reference.
	aggregations map[int]*aggregation
	// advice says why a table wanted none.
	advice map[*Table]string

	// From markJoinKeys and proveJoinKeys.
	joins joinPlan

	// From negotiateSQL: the scans that DuckDB reads by itself, by table reference.
	sqlScans map[int]*sqlScan
	// wholeScans serve the table references that negotiateSQL told nothing.
	wholeScans map[*Relation]*sqlScan

	// streams are the generated names of the tables after STREAM.
	streams []string

	// From readPhysicalPlan, unless isStandIn says that a trial's plan serves until the query has started.
	physical  *bind
	isStandIn bool

	// From findTopN and pruneNested, by table reference.
	topN   map[int]*scan.TopN
	nested map[int]map[int][][]string
	// logical is read by the first of those that needs it.
	logical func() []logical.Use
}

// passes plan a query, in this order. None reads a source, but for a subquery in a source call's arguments,
// and each binds the query only if its text and its tables give a reason to.
func passes() []pass {
	return []pass{
		{"resolve names", (*Run).resolveNames},
		{"add hidden columns", (*Run).addHiddenColumns},
		{"find named columns", (*Run).findNamedColumns},
		{"keep limits", (*Run).keepLimits},
		{"spell out lists", (*Run).spellOutLists},
		{"push aggregates", (*Run).pushAggregates},
		{"mark join keys", (*Run).markJoinKeys},
		{"negotiate SQL", (*Run).negotiateSQL},
		{"read the physical plan", (*Run).readPhysicalPlan},
		{"prove join keys", (*Run).proveJoinKeys},
		{"find top-N", (*Run).findTopN},
		{"prune nested fields", (*Run).pruneNested},
	}
}

type pass struct {
	name string
	run  func(*Run) error
}

func (r *Run) makePlan(purpose purpose) error {
	r.purpose = purpose
	for _, pass := range passes() {
		if err := r.withoutMarksAfter(pass.run(r)); err != nil {
			return err
		}
	}
	return nil
}

// texts are the query's and its views'.
func (r *Run) texts() (texts []*sql.Text) {
	for _, q := range r.usable() {
		texts = append(texts, q.text)
	}
	return texts
}

func (r *Run) usable() []*query {
	return slices.DeleteFunc(slices.Clone(r.queries), func(q *query) bool { return q.err != nil })
}

func (r *Run) has(keywords ...string) bool {
	return slices.ContainsFunc(r.texts(), func(t *sql.Text) bool { return t.Has(keywords...) })
}

// mayLimit looks for anything that could put a limit in the plan.
func (r *Run) mayLimit() bool { return r.hidesTables || r.has("LIMIT", "FETCH", "EXISTS") }

// needs reports whether a pass should explain the query: for EXPLAIN, or if it would help some table.
func (r *Run) needs(helps func(*Table) bool) bool {
	return r.purpose == toExplain || r.purpose == toExecute && r.helpsSome(helps)
}

func (r *Run) helpsSome(helps func(*Table) bool) bool {
	// Explaining a PIVOT without IN would read its source.
	return r.kind != duck.Several && (r.hidesTables || slices.ContainsFunc(r.tables, helps))
}

// addHiddenColumns gives tables the hidden columns that the query names. A name means a hidden column
// only if the query doesn't bind without it, so that none takes the place of a column or an alias. Those
// of a scan.Yielder yield to the others' in the same way, since released queries knew of the others alone.
func (r *Run) addHiddenColumns() error {
	if r.hidesTables && r.kind != duck.Several {
		_, _ = r.tryBind() // only to meet the views that it names in strings
	}
	named := slices.DeleteFunc(slices.Clone(r.tables), func(t *Table) bool { return !slices.ContainsFunc(t.hiddenColumns(), r.hasName) })
	if len(named) == 0 || r.kind == duck.Several {
		return nil
	}
	isOrdinary := func(t *Table) bool { y, ok := t.Table.(scan.Yielder); return !ok || !y.HiddenColumnsYield() }
	steps := []func(*Table) bool{isOrdinary, func(*Table) bool { return true }}
	if !slices.ContainsFunc(named, isOrdinary) || len(slices.DeleteFunc(named, isOrdinary)) == 0 {
		steps = steps[1:]
	}
	for _, showsHidden := range steps {
		trial, err := r.tryBind()
		if failure, ok := errors.AsType[*duck.Error](err); !ok || failure.Kind != "Binder" || trial.err != nil {
			return trial.explainError(err)
		}
		r.showsHidden = showsHidden
		if err := r.pinAll(); err != nil {
			return err
		}
	}
	return nil
}

// pinAll rewrites every text for its hidden columns. Only DuckDB knows the columns of a subquery, so it
// is by its complaint that a name which was taken for a whole row is found to be one of those.
func (r *Run) pinAll() error {
	for _, view := range r.views {
		if view.err == nil {
			view.err = r.pinTables(view)
		}
	}
	if err := r.pinTables(r.main); err != nil || !r.showsRows {
		return err
	}
	_, err := r.tryBind()
	_, rest, _ := strings.Cut(fmt.Sprint(err), `Ambiguous reference to column name "`)
	if name, _, found := strings.Cut(rest, `" (use: `); found && !slices.Contains(r.notRows, name) {
		r.notRows = append(r.notRows, name)
		return r.pinAll()
	}
	return nil
}

func (r *Run) tryBind() (*bind, error) {
	trial := r.newBind("EXPLAIN ", "")
	trial.lendsAll = true // to spare tables the making of their SQL
	return trial, trial.run(func() error { return r.Conn.Exec(trial.sql, r.values...) })
}

func (r *Run) hasName(name string) bool {
	isName := func(t sql.Token) bool { return t.IsName() && strings.EqualFold(t.Text, name) }
	return slices.ContainsFunc(r.texts(), func(t *sql.Text) bool { return slices.ContainsFunc(t.Tokens, isName) })
}
