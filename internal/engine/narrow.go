package engine

import (
	"errors"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/syntax"
)

// DuckDB takes about as long to bind and plan fewColumns, used or not, as to parse a short query for findNamedColumns.
// It parses tokensPerColumn more in the time of each further column.
const fewColumns, tokensPerColumn = 32, 4

// namedColumns lets a bind leave out the columns that the query doesn't name.
type namedColumns struct {
	words syntax.Words // nil if none may be left out
	// resultHasOthers says that a star shows the others, so that only a trial may leave them out.
	resultHasOthers bool
}

// findNamedColumns keeps the time to plan a query from growing with the width of its tables.
func (r *Run) findNamedColumns() error {
	if r.Names == nil || r.hidesTables || r.showsRows || r.kind == duck.Several || len(r.tables) == 0 {
		return nil
	}
	if r.width() <= fewColumns && !r.isUnadvised() {
		return nil
	}
	named, tokens := namedColumns{words: syntax.Words{}}, 0
	for _, t := range r.texts() {
		named.words.AddTokens(t)
		tokens += len(t.Tokens)
	}
	if r.countColumns(func(name string) bool { return !named.words.Has(name) }) <= max(fewColumns, tokens/tokensPerColumn) && !r.isUnadvised() {
		return nil
	}
	for _, q := range r.usable() {
		tree, err := syntax.Parse(r.Conn.DB(), q.text)
		if err != nil {
			return err
		}
		switch reach := tree.Reach(r.aliasesIn(q, tree)...); {
		case reach == syntax.Anywhere, reach == syntax.ToResult && q.renames:
			return nil
		case reach == syntax.ToResult && q == r.main:
			named.resultHasOthers = true
		}
		tree.AddWords(named.words)
	}
	r.named = named
	return nil
}

// width counts the columns of the query's tables that DuckDB is told of, except in a trial.
func (r *Run) width() int {
	return r.countColumns(func(name string) bool {
		return r.named.words == nil || r.named.resultHasOthers || r.named.words.Has(name)
	})
}

func (r *Run) countColumns(counts func(name string) bool) (columns int) {
	for _, t := range r.tables {
		for i := range t.Columns.NumFields() {
			if counts(t.Columns.Field(i).Name) {
				columns++
			}
		}
	}
	return columns
}

func (r *Run) aliasesIn(q *query, tree *syntax.Tree) (aliases []string) {
	for _, table := range tree.Tables {
		if relation, err := r.targetOf(table.Name, q.names).open(); err == nil {
			aliases = append(aliases, relation.Alias)
		}
	}
	return aliases
}

// newTrial is a bind that only asks what becomes of the columns that the query names.
func (r *Run) newTrial(before string) *bind {
	b := r.newBind(before, "")
	b.words = r.named.words
	return b
}

// run has DuckDB bind the statement. If that fails for want of columns, it is given all of them, so that the
// error, if it stays, can suggest any.
func (b *bind) run(statement func() error) error {
	err := statement()
	if failure, ok := errors.AsType[*duck.Error](err); !ok || failure.Kind != "Binder" || b.words == nil || b.scans.asked.Load() {
		return err
	}
	b.revoke()
	b.words, b.references, b.labels, b.expansions, b.expanded = nil, nil, nil, nil, map[*query]int{}
	return statement()
}
