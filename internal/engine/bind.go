package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/engine/advice"
	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/physical"
	"github.com/sluice/sluice/internal/engine/syntax"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/sql/quote"
)

// A bind is one time that DuckDB is given the query. It answers DuckDB's questions about table names from
// the plan, and lasts until the next one starts.
type bind struct {
	*Run
	sql        string
	queryStart int
	// lendsAll has even the tables that DuckDB could read by itself go through the table function.
	lendsAll bool
	// triesPushes does that only for those that keys could make skip files. It and triesTopN have scans accept some filters.
	triesPushes, triesTopN bool
	// words, unless it is nil, has the columns that DuckDB is told of.
	words syntax.Words

	expansions []expansion
	expanded   map[*query]int // how often each view was
	references []*reference
	labels     physical.References
	roots      []*physical.Operator // of DuckDB's plan, once that has been read
	err        error                // of the name that couldn't be resolved

	// Scans wait for release, so that a bind that is dropped for its columns reads nothing.
	released chan struct{}
	release  func()
	dropped  atomic.Bool
}

// An expansion is the query behind a name. DuckDB gives an error's offset without saying in which
// text, so each is indented to a range of offsets of its own.
type expansion struct{ name, query, indented string }

// newBind puts SQL around the query, and makes ready for DuckDB to bind that.
func (r *Run) newBind(before, after string) *bind {
	r.endBind()
	b := &bind{Run: r, sql: before + r.main.text.SQL + after, queryStart: len(before), released: make(chan struct{}), expanded: map[*query]int{}}
	b.release = sync.OnceFunc(func() { close(b.released) })
	if !r.named.resultHasOthers {
		b.words = r.named.words
	}
	r.current = b
	if r.Names != nil {
		r.Conn.SetResolver(b.resolve)
	}
	return b
}

// nestIn makes the query the subquery of a statement that ends with FROM.
func (r *Run) nestIn(statement string) { r.before, r.after = statement+" FROM (", "\n)" }

func (r *Run) endBind() {
	r.Conn.SetResolver(nil)
	r.current.revoke()
}

func (b *bind) revoke() {
	for _, ref := range b.references {
		ref.revoke()
	}
}

// decode runs a statement whose result is one JSON text.
func (b *bind) decode(v any) error {
	b.release()
	var answer any
	err := b.run(func() (err error) {
		answer, err = b.Conn.Value(b.sql, b.values...)
		return err
	})
	if err != nil {
		return b.explainError(err)
	}
	return json.Unmarshal(fmt.Append(nil, answer), v)
}

// resolve tells DuckDB what a table name stands for.
func (b *bind) resolve(parts []string) (duck.Replacement, error) {
	b.resolving = true
	defer func() { b.resolving = false }()
	target := b.targetOf(syntax.JoinName(parts), b.Names)
	relation, err := target.open()
	var query string
	if err == nil {
		query, err = b.queryOf(relation, target)
	}
	if err != nil {
		b.err = err
		return duck.Replacement{}, err
	}
	return duck.Replacement{Query: query, Alias: relation.Alias}, nil
}

func (b *bind) queryOf(relation *Relation, t target) (string, error) {
	switch {
	case relation.View != nil:
		view := b.viewOf(relation)
		if view.err != nil {
			return "", fault.KindOf(view.err).Errorf("view %s: %s", relation.Name, view.err.Error()) // its offset isn't in the statement
		}
		b.expanded[view]++
		query := "FROM (" + view.text.SQL + "\n) v"
		if columns := relation.View.Columns; len(columns) > 0 {
			query += "(" + quote.Idents(columns, ", ") + ")"
		}
		return b.expand(relation, query), nil
	case relation.Table == nil:
		return b.expand(relation, relation.Query), nil
	}
	ref := b.newReference(relation, t)
	if !ref.isReadByDuckDB() || b.lendsAll || b.triesPushes && relation.Table.skipsFiles() {
		return ref.lend(), nil
	}
	s, err := b.sqlScanOf(ref.number, relation)
	if err != nil {
		return "", err
	}
	return b.expand(relation, ref.selectFrom("("+s.query+"\n)", ref.ownName)), nil
}

func (b *bind) expand(relation *Relation, query string) string {
	indent := len(b.sql) + 1
	for _, e := range b.expansions {
		if e.name == relation.Name && e.query == query {
			return e.indented
		}
		indent = len(e.indented) + 1
	}
	indented := strings.Repeat(" ", indent) + query
	b.expansions = append(b.expansions, expansion{relation.Name, query, indented})
	return indented
}

// explainError returns the cause behind an error from DuckDB, placed in the query as it was typed.
func (b *bind) explainError(err error) error {
	if err == nil {
		return nil
	}
	if cause := b.cause(); cause != nil {
		return cause
	}
	err = cmp.Or(b.err, err)
	if name := missingFunction(err); name != "" && b.Names != nil {
		err = &UnknownError{name, fmt.Sprintf("%q is neither a data source nor a table function: register it with CREATE DATA SOURCE FROM 'file.py'", name)}
	}
	if unknown, ok := errors.AsType[*UnknownError](err); ok {
		return &sql.Error{Message: err.Error(), Offset: offsetOfName(b.main.text, unknown.Name), Kind: fault.NotFound}
	}
	failure, ok := errors.AsType[*duck.Error](err)
	if b.err != nil || !ok {
		return err
	}
	message := advice.Reword(b.labels.UserNames(failure.Message))
	if b.foresaw && failure.Kind == "Binder" && lacksField.MatchString(failure.Message) {
		message += foreseenHint
	}
	for _, e := range b.expansions {
		if failure.Position > len(b.sql) && failure.Position <= len(e.indented) {
			return fault.KindOf(err).Errorf("in %s: %s", e.name, message)
		}
	}
	offset := failure.Position - b.queryStart
	if failure.Position < 0 || offset < 0 || offset > len(b.main.text.SQL) {
		return fault.KindOf(err).Errorf("%s", message)
	}
	return &sql.Error{Message: message, Offset: b.main.text.TypedOffset(offset), Kind: fault.KindOf(err)}
}

func offsetOfName(t *sql.Text, name string) int {
	for _, table := range t.TableNames() {
		if strings.EqualFold(table.Name, name) {
			return t.TypedOffset(t.At(table.First).Start)
		}
	}
	return -1
}
