package engine

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/sql"
)

// These read the time at which the transaction began. Those in clockWords need no brackets, and query's string may call any.
var (
	clockWords     = []string{"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
	clockFunctions = []string{
		"age", "ago", "current_localtime", "current_localtimestamp", "get_current_time", "get_current_timestamp", "now", "query", "today", "transaction_timestamp",
	}
)

func mayReadClock(t *sql.Text) bool {
	for i, token := range t.Tokens {
		isToken := func(name string) bool { return strings.EqualFold(token.Text, name) }
		if token.IsName() && (slices.ContainsFunc(clockWords, isToken) || t.At(i+1).Is("(") && slices.ContainsFunc(clockFunctions, isToken)) {
			return true
		}
	}
	return false
}

// holdClock begins a transaction if a text may read the time, so that every bind sees the same. Otherwise a query
// that is planned across midnight would choose one day's files, and then look in them for the next day's rows.
func (r *Run) holdClock(t *sql.Text) error {
	if r.Conn.InTransaction() || r.resolving || !mayReadClock(t) {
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
