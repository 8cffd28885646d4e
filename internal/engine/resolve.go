package engine

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/syntax"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/sql/quote"
)

// A query is a user's text: the statement's own, or a view's.
type query struct {
	names  Names
	isView bool
	// renames says that it is a view with a list of names for its columns.
	renames bool
	// mentions counts the places that name the view.
	mentions int
	// called has a generated name for each source call. text, which DuckDB binds, has some for tables too.
	called, text *sql.Text
	// err says why a view can't be rewritten. It is reported only if DuckDB asks for the view.
	err error
}

// A target is what a name in a rewritten text stands for.
type target struct {
	open   func() (*Relation, error)
	hidden []syntax.Shown // what this table reference shows besides its visible columns
	// candidate is set if it might give partial results in place of rows.
	candidate *aggregation
}

// resolveNames rewrites the query for DuckDB, and opens the tables that it and its views name.
func (r *Run) resolveNames() (err error) {
	r.main = &query{names: r.Names}
	r.queries = []*query{r.main}
	if err := r.rewrite(r.main, r.typed, r.lexErr); err != nil {
		return err
	}
	t := r.main.text
	r.kind, err = r.Conn.KindOf(t.SQL)
	if err != nil {
		return r.newBind("", "").explainError(err)
	}
	if r.kind != duck.Select && (r.kind != duck.Several || t.Has("INSERT", "UPDATE", "DELETE", "MERGE")) {
		return &sql.Error{Message: "only a query may follow WITH here; to write rows, use INSERT INTO table WITH … SELECT …"}
	}
	if r.Names == nil {
		return nil
	}
	r.values, err = r.Params.ForText(t)
	if err != nil {
		return err
	}
	return r.openTables(r.main)
}

// openTables opens what q names. A table that fails to open is left for the bind to report, since DuckDB
// never asks for one in a CTE that isn't used.
func (r *Run) openTables(q *query) error {
	parse := sync.OnceValues(func() (*syntax.Tree, error) { return syntax.Parse(r.Conn.DB(), q.text) })
	for _, table := range q.text.TableNames() {
		if table.AfterStream {
			continue // an alias, since rewrite has left it
		}
		name := syntax.NameOf(q.text, table)
		if table.IsCall {
			r.hidesTables = r.hidesTables || slices.Contains(tableTakers, strings.ToLower(name))
			continue
		}
		if known, _ := r.knows(q, name); !known {
			continue
		}
		if q.text.MayDefine(name) {
			tree, err := parse()
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(tree.Tables, func(t syntax.Table) bool { return t.Name == name }) {
				continue
			}
		}
		switch relation, err := r.targetOf(name, q.names).open(); {
		case err != nil:
		case relation.Table != nil:
			r.tables = append(r.tables, relation.Table)
		case relation.View != nil:
			r.viewOf(relation).mentions++
		}
	}
	return nil
}

// tableTakers are DuckDB's table functions that are given a table's name or a query.
var tableTakers = []string{"query", "query_table", "histogram", "histogram_values"}

// viewOf rewrites a view, once. Its tables are pinned to its own Names, for a CTE of the statement around
// it would otherwise capture them.
func (r *Run) viewOf(relation *Relation) *query {
	q := r.views[relation]
	if q != nil {
		return q
	}
	r.named, r.current.words = namedColumns{}, nil // for a view that is met only after findNamedColumns
	q = &query{names: relation.View.Names, isView: true, renames: len(relation.View.Columns) > 0}
	t, err := sql.NewText(relation.View.Query)
	q.err = r.rewrite(q, t, err)
	if q.err == nil {
		q.err = r.pinTables(q)
	}
	r.views[relation], r.queries = q, append(r.queries, q)
	if q.err == nil {
		q.err = r.openTables(q)
	}
	return q
}

func (r *Run) knows(q *query, name string) (bool, error) {
	if _, ok := r.generated[name]; ok {
		return true, nil
	}
	return q.names.Has(name)
}

func (r *Run) targetOf(name string, names Names) target {
	if t, ok := r.generated[name]; ok {
		return t
	}
	key := scopedName{names, name}
	if r.openers[key] == nil {
		r.openers[key] = sync.OnceValues(func() (*Relation, error) { return names.Open(name) })
	}
	return target{open: r.openers[key]}
}

type scopedName struct {
	names Names
	name  string
}

// generate returns the edit that puts a new table name for t in place of some bytes.
func (r *Run) generate(start, end int, t target) sql.Edit {
	name := "sluice table " + strconv.Itoa(len(r.generated))
	r.generated[name] = t
	return sql.Edit{Start: start, End: end, With: " " + quote.Ident(name) + " "}
}

// rewrite gives q the text that DuckDB can parse, with a generated name in place of each source call.
func (r *Run) rewrite(q *query, t *sql.Text, lexErr error) error {
	q.text = t
	if lexErr != nil || q.names == nil {
		return lexErr
	}
	t, err := r.replaceListings(syntax.WithoutSchemas(t.Respelled()), q.names)
	if err != nil {
		return err
	}
	if err := q.names.Vet(t); err != nil {
		return err
	}
	if err := r.holdClock(t); err != nil {
		return err
	}
	var edits []sql.Edit
	for _, call := range t.TableNames() {
		if len(edits) > 0 && t.StartOf(call) < edits[len(edits)-1].End {
			continue // in a call's arguments
		}
		if call.AfterStream {
			streamed, err := r.rewriteStream(t, call, q.names)
			if edits = append(edits, streamed...); err != nil {
				return err
			}
			continue
		}
		if isSource, err := r.isSourceCall(call, q.names); err != nil {
			return err
		} else if !isSource {
			edits = append(edits, r.rewritePath(t, call, q.names)...)
			continue
		}
		options, end, err := t.ComputeCallOptions(call, r.Params.Option, r.computer(t, call, q.names))
		if err != nil {
			return err
		}
		names := q.names
		if slices.ContainsFunc(options, func(option sql.Option) bool { return isURL(option.Value) }) {
			if where, ok := r.whereOf(t, call); ok {
				names = names.Where(where)
			}
		}
		open := func() (*Relation, error) { return names.Call(call.Name, options) }
		edits = append(edits, r.generate(t.StartOf(call), end, target{open: open}))
	}
	q.called = t.Edited(edits)
	q.text = q.called
	return nil
}

// rewritePath gives a generated name to a path whose table may ask about its condition.
func (r *Run) rewritePath(t *sql.Text, table sql.TableName, names Names) []sql.Edit {
	path := syntax.NameOf(t, table)
	if !isURL(path) || table.IsCall || t.MayDefine(path) {
		return nil
	}
	where, ok := r.whereOf(t, table)
	if known, _ := names.Has(path); !ok || !known { // the bind reports one that is unknown
		return nil
	}
	open := func() (*Relation, error) { return names.Where(where).Open(path) }
	return []sql.Edit{r.generate(t.StartOf(table), t.At(table.After-1).End, target{open: open})}
}

// replaceListings gives a generated name to each listing of the catalog, which DuckDB's own would leave empty.
func (r *Run) replaceListings(t *sql.Text, names Names) (*sql.Text, error) {
	var edits []sql.Edit
	for _, l := range syntax.Listings(t) {
		isTaken, err := names.Has(l.Name)
		if l.IsCall {
			isTaken, err = names.IsSource(l.Name, false)
		}
		if err != nil {
			return nil, err
		} else if isTaken {
			continue
		}
		edit := r.generate(l.Start, l.End, target{open: func() (*Relation, error) { return names.List(l) }})
		if l.IsStatement {
			edit.With = " FROM" + edit.With
		}
		edits = append(edits, edit)
	}
	return t.Edited(edits), nil
}

// rowMakers are DuckDB's most used table functions that read nothing.
var rowMakers = []string{"range", "generate_series", "unnest"}

// isSourceCall searches the installed packages, which starts Python, only for a name that DuckDB lacks.
func (r *Run) isSourceCall(call sql.TableName, names Names) (bool, error) {
	if !call.IsCall {
		return false, nil
	}
	// DuckDB's own table functions have no dots.
	isDotted := strings.Contains(call.Name, ".")
	isSource, err := names.IsSource(call.Name, isDotted)
	if isSource || err != nil || isDotted || slices.Contains(rowMakers, strings.ToLower(call.Name)) {
		return isSource, err
	}
	if _, err := r.Conn.DB().Strings("EXPLAIN FROM " + quote.Ident(call.Name) + "()"); missingFunction(err) == "" {
		return false, nil
	}
	return names.IsSource(call.Name, true)
}

// missingFunction names the table function that DuckDB didn't find, if that is what err says.
func missingFunction(err error) string {
	if failure, ok := errors.AsType[*duck.Error](err); ok && failure.Missing == "Table Function" {
		return failure.Name
	}
	return ""
}

// pinTables gives a generated name to each table of a view, and to each that shows hidden columns.
func (r *Run) pinTables(q *query) error {
	t := q.called
	tree, err := syntax.Parse(r.Conn.DB(), t)
	if err != nil {
		return err
	}
	shown, edits, err := tree.ShowHidden(func(table syntax.Table) *syntax.Columns {
		relation, err := r.targetOf(table.Name, q.names).open()
		if err != nil || relation.Table == nil {
			return nil
		}
		columns := &syntax.Columns{Alias: relation.Alias, Visible: relation.Table.columnNames(false)}
		if r.showsHidden(relation.Table) {
			columns.Hidden = relation.Table.hiddenColumns()
		}
		return columns
	}, r.notRows)
	if err != nil {
		return err
	}
	for _, table := range tree.Tables {
		target := r.targetOf(table.Name, q.names)
		target.hidden = shown[table.Offset]
		r.showsRows = r.showsRows || slices.ContainsFunc(target.hidden, func(s syntax.Shown) bool { return s.Column == "" })
		if known, err := r.knows(q, table.Name); err != nil {
			return err
		} else if !known || !q.isView && target.hidden == nil {
			continue
		}
		i := t.IndexAt(table.Offset)
		if t.At(i + 1).Is(":") { // alias: table
			i += 2
		}
		_, after := t.DottedName(i)
		edits = append(edits, r.generate(t.At(i).Start, t.At(after-1).End, target))
	}
	q.text = t.Edited(edits)
	return nil
}

// ColumnUse tells a source that is being opened which columns the query may use of the table that alias
// qualifies.
func (r *Run) ColumnUse(alias string, isView func(name string) bool) scan.ColumnUse {
	if r.computedOptions { // by queries that share its tables
		return nil
	}
	tree, err := syntax.Parse(r.Conn.DB(), r.main.called)
	if err != nil {
		return nil
	}
	return tree.ColumnUse(alias, isView)
}
