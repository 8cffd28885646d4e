package engine

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/sql"
)

// clockWords name the functions that read the time at which the transaction began, and query, whose string may call them.
var clockWords = []string{
	"age", "ago", "current_date", "current_localtime", "current_localtimestamp", "current_time", "current_timestamp", "get_current_time",
	"get_current_timestamp", "localtime", "localtimestamp", "now", "query", "today", "transaction_timestamp",
}

// holdClock begins a transaction if a text may read the time, so that every bind sees the same. Otherwise a query
// that is planned across midnight would choose one day's files, and then look in them for the next day's rows.
func (r *Run) holdClock(t *sql.Text) error {
	isClock := func(token sql.Token) bool {
		return token.IsName() && slices.ContainsFunc(clockWords, func(word string) bool { return strings.EqualFold(token.Text, word) })
	}
	if r.Conn.InTransaction() || r.resolving || !slices.ContainsFunc(t.Tokens, isClock) {
		return nil
	}
	err := r.Conn.Begin()
	r.holdsClock = err == nil
	return err
}

func (r *Run) releaseClock() error {
	if !r.holdsClock {
		return nil
	}
	r.holdsClock = false
	return r.Conn.End(!r.isWriting)
}
