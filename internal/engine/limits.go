package engine

import (
	"strings"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/outline"
	"github.com/sluice/sluice/internal/engine/syntax"
	"github.com/sluice/sluice/internal/sql"
)

// limitsFunction does for the argument of query() what keepLimits does for a text, since only DuckDB knows its value.
const limitsFunction = "sluice_keep_limits"

// Define adds the functions that a query may be rewritten to call.
func Define(db *duck.DB) error {
	return db.Define(limitsFunction, 1, func(args []string) ([]byte, error) {
		t, err := sql.NewText(args[0])
		if err == nil {
			_, err = syntax.Parse(db, t)
		}
		if err != nil {
			return append([]byte{}, args[0]...), nil //nolint:nilerr // query() says what is wrong with it
		}
		o := outline.Of(t)
		edits, err := o.KeepingNames(db, limitEdits(o))
		return []byte(t.Edited(edits).SQL), err
	})
}

// keepLimits gives each LIMIT an OFFSET if the query may have an outer join. DuckDB takes such a join with an empty side to give
// no rows, and removes a LIMIT over it as needless, unless that has an OFFSET.
func (r *Run) keepLimits() error {
	mayLose := r.hidesTables || r.has("LIMIT", "FETCH") && r.has("JOIN") && r.has("LEFT", "RIGHT", "FULL")
	if r.Names == nil || r.purpose == toDescribe || !mayLose {
		return nil
	}
	return r.outlines().editKeepingNames(r.Conn.DB(), func(t outlined) []sql.Edit { return limitEdits(t.Outline) })
}

func limitEdits(o *outline.Outline) (edits []sql.Edit) {
	for _, limit := range o.BareLimits() {
		edits = append(edits, o.Before(limit, "OFFSET 0"))
	}
	for _, call := range o.TableNames() {
		if !call.IsCall || !strings.EqualFold(call.Name, "query") {
			continue
		}
		if arguments := o.Group(call.After).Inside(); len(o.List(arguments)) == 1 {
			edits = append(edits, o.Before(arguments, limitsFunction+"("), o.After(arguments, ")"))
		}
	}
	return edits
}
