package engine

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/param"
	"github.com/sluice/sluice/internal/engine/syntax"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/source"
)

var update = flag.Bool("update", false, "rewrite the golden plans")

// TestGoldenPlans runs the passes one at a time on each query of the golden file, which is a line that
// starts with "> ", and compares what each pass did.
func TestGoldenPlans(t *testing.T) {
	const file = "testdata/plans.txt"
	golden, err := os.ReadFile(file)
	must(t, err)
	db, err := duck.Open(map[string]string{"disabled_optimizers": "common_subplan"})
	must(t, err)
	defer db.Close()
	must(t, Define(db))
	var all []string
	for want := range strings.SplitSeq(strings.TrimSpace(string(golden)), "\n\n") {
		header, _, _ := strings.Cut(want, "\n")
		got := header + "\n" + trace(t, db, strings.TrimPrefix(header, "> "))
		if got != want && !*update {
			t.Errorf("got\n%s\nwant\n%s\nIf that is right, run the test with -update.", got, want)
		}
		all = append(all, got)
	}
	if *update {
		must(t, os.WriteFile(file, []byte(strings.Join(all, "\n\n")+"\n"), 0o600))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func trace(t *testing.T, db *duck.DB, query string) string {
	conn, err := db.Connect()
	must(t, err)
	defer conn.Close()
	params, err := param.New(nil)
	must(t, err)
	w := &world{t: t, opened: map[string]*Relation{}}
	run := NewRun(t.Context(), Setup{Conn: conn, Names: w, Params: params, Threads: 1, Zone: "UTC", Pushes: Pushes{true, true, true, true, true}}, query)
	defer func() { must(t, run.Close()) }()

	run.purpose = toExecute
	var lines []string
	for _, pass := range passes() {
		bind, physical := run.current, run.physical
		w.events = nil
		if err := pass.run(run); err != nil {
			return strings.Join(append(lines, pass.name+" fails: "+err.Error()), "\n")
		}
		if run.current != bind {
			w.events = slices.Insert(w.events, 0, "binds")
		}
		if text := handles.ReplaceAllString(strings.Join(strings.Fields(run.main.text.SQL), " "), "tap"); text != query {
			w.note("rewrites to %s", text)
			query = text
		}
		if run.physical != physical {
			for _, ref := range run.physical.references {
				use := ref.useWithFilters()
				var paths []string
				for _, column := range slices.Sorted(maps.Keys(use.Paths)) {
					for _, path := range use.Paths[column] {
						paths = append(paths, strings.Join(path, "."))
					}
				}
				w.note("%s: reads %v, limit %d, feeds a limit %t, feeds the result %t",
					ref.relation.Name, paths, use.Limit, use.FeedsLimit, use.FeedsResult)
			}
		}
		w.noteFindings(run, pass.name)
		if len(w.events) > 0 {
			lines = append(lines, pass.name+"\n  "+strings.Join(w.events, "\n  "))
		}
	}
	if pushes := run.joins.pushes; len(pushes) > 0 {
		must(t, run.setBuffering())
		run.gatherKeys()
		result, err := run.newBind("", "").start()
		must(t, err)
		isProven, isPaced := result.confirm()
		result.drop()
		kept := slices.DeleteFunc(slices.Clone(pushes), func(p *push) bool { return len(p.targets) == 0 })
		lines = append(lines, fmt.Sprintf("the start proves %d of %d, and stands: %t", len(kept), len(pushes), isProven && isPaced))
	}
	if len(lines) == 0 {
		return "no pass has work to do"
	}
	return strings.Join(lines, "\n")
}

var handles = regexp.MustCompile(duck.TapPrefix + `\w+`)

// noteFindings notes what a pass has left in the plan, besides its text.
func (w *world) noteFindings(run *Run, pass string) {
	for number, ref := range run.physical.references {
		if top := run.topN[number]; top != nil && pass == "find top-N" {
			w.note("%s: the first %d by %v", ref.relation.Name, top.Limit, top.Orders)
		}
		if nested := run.nested[number]; nested != nil && pass == "prune nested fields" {
			w.note("%s: reads %s", ref.relation.Name, columnList(ref.demand(slices.Collect(maps.Keys(nested)), nil).Required, ref.table.Columns))
		}
	}
}

// A world has the source api, which is slow, the tables flat and nested, the view two, and the tables
// file and folder, which DuckDB reads by itself. Only folder skips files. api('hooks')
// also takes top-N, aggregates and pruning.
type world struct {
	t      *testing.T
	opened map[string]*Relation
	events []string
}

func (w *world) note(format string, args ...any) {
	w.events = append(w.events, fmt.Sprintf(format, args...))
}

func (w *world) Vet(*sql.Text) error { return nil }

func (w *world) Where(Where) Names { return w }

func (w *world) List(l syntax.Listing) (*Relation, error) { return w.open(l.Name), nil }

func (w *world) Has(name string) (bool, error) {
	return slices.Contains([]string{"flat", "nested", "two", "file", "folder"}, name), nil
}

func (w *world) IsSource(name string, search bool) (bool, error) {
	if search {
		w.note("searches for the source %s", name)
	}
	return name == "api", nil
}

func (w *world) Call(name string, options []sql.Option) (*Relation, error) {
	return w.open(fmt.Sprint(name, options)), nil
}

func (w *world) Open(name string) (*Relation, error) {
	if known, _ := w.Has(name); !known {
		return nil, &UnknownError{name, "there is no " + name}
	}
	return w.open(name), nil
}

func (w *world) open(name string) *Relation {
	if w.opened[name] != nil {
		return w.opened[name]
	}
	w.note("opens %s", name)
	relation := &Relation{Name: name, Alias: name}
	w.opened[name] = relation
	if name == "two" {
		relation.View = &View{Query: "FROM flat LIMIT 2", Names: w}
		return relation
	}
	columns := "id INT, name STRING"
	if strings.Contains(name, "nested") {
		columns += ", s STRUCT<a: INT, b: INT>"
	} else if strings.Contains(name, "hooks") {
		columns += ", items ARRAY<STRUCT<a: INT, b: INT>>, byName MAP<STRING, STRUCT<a: INT, b: INT>>"
	}
	schema, err := source.ParseSchema(columns)
	must(w.t, err)
	schema = arrow.NewSchema(append(schema.Fields(), source.Hidden(arrow.Field{Name: "_file", Type: arrow.BinaryTypes.String})), nil)
	relation.Table = &Table{
		Table: &table{world: w, name: name, schema: schema}, Source: "test", Columns: schema,
		Policy: scan.Policy{MaxKeys: 100},
		Slow:   strings.HasPrefix(name, "api"), AsSQL: name == "file" || name == "folder",
	}
	return relation
}

// A table is its own scan, and fails the test if it is read.
type table struct {
	*world
	name    string
	schema  *arrow.Schema
	filters []source.Filter
}

func (t *table) Schema() *arrow.Schema           { return t.schema }
func (t *table) SkipsFilesBy(column string) bool { return t.name == "folder" && column == "id" }
func (t *table) Verify() error                   { return nil }

func (t *table) NewScan(context.Context) (source.Scan, error) {
	if strings.Contains(t.name, "hooks") {
		return withHooks{new(*t)}, nil
	}
	return new(*t), nil
}

type withHooks struct{ *table }

func (withHooks) PushTopN(context.Context, []source.Order, int64) (bool, error)      { return true, nil }
func (withHooks) PruneColumns(context.Context, *arrow.Schema) (*arrow.Schema, error) { return nil, nil }

// PushAggregation declines a max.
func (t withHooks) PushAggregation(_ context.Context, a source.Aggregation) (bool, error) {
	t.note("offers %s, with the filters %v", a, t.filters)
	return !strings.Contains(a.String(), "max"), nil
}

func (t *table) PushFilters(_ context.Context, filters []source.Filter) ([]source.Filter, error) {
	t.filters = filters
	return nil, nil
}

func (t *table) SQL(context.Context) (string, error) {
	t.note("asks %s for its SQL, with the filters %v", t.name, t.filters)
	return "SELECT 1 AS id, 'a' AS name, 'f' AS _file", nil
}

func (t *table) Partitions(context.Context) iter.Seq2[source.Partition, error] {
	t.t.Errorf("planning listed the partitions of %s", t.name)
	return func(func(source.Partition, error) bool) {}
}

func (t *table) Read(context.Context, source.Partition) iter.Seq2[arrow.RecordBatch, error] {
	t.t.Errorf("planning read %s", t.name)
	return func(func(arrow.RecordBatch, error) bool) {}
}

func (*world) IsStream(string, bool) (bool, error) { return false, nil }

func (*world) Stream(string, []sql.Option) (*Relation, error) { return nil, errors.ErrUnsupported }
