package session

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine/syntax"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql"
)

// Detecting a large file's types takes as long as scanning it. So a query may start on the types of a sample,
// while its scan checks the rest. If they prove wrong it starts again, and nobody has seen a row by then.

// readsOneTable reports whether starting a query again would disturb nothing but the table that asked for it.
func (st *statement) readsOneTable(query sql.Query) bool {
	text, err := sql.NewText(query.Text)
	if err != nil {
		return false
	}
	tables := 0
	for _, table := range text.TableNames() {
		if name := syntax.NameOf(text, table); table.IsCall || !text.MayDefine(name) {
			tables++
		} else if isTable, err := st.scope.Has(name); isTable || err != nil {
			return false
		}
	}
	return tables == 1
}

// confirm reports whether a query stands, with its rows or its error. It closes the rows of one that doesn't.
func (st *statement) confirm(r *rows) bool {
	for _, table := range st.opened {
		presumer, ok := table.(scan.Presumer)
		if !ok || presumer.Confirmer() == nil {
			continue
		}
		if r != nil {
			st.fetchEarly(r) // most queries have read the whole table by then
		}
		if !presumer.Confirmer()(st.ctx) {
			if r != nil {
				_ = r.close() // the statement's end reports that
			}
			st.refuted = table
			return false
		}
	}
	return true
}

func (st *statement) fetchEarly(r *rows) {
	batch, err := r.next()
	taken := batch == nil
	r.fetched = func() (arrow.RecordBatch, error) {
		taken = true
		return batch, err
	}
	st.onEnd(func() error {
		if !taken {
			batch.Release()
		}
		return nil
	})
}
