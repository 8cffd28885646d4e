package engine

import (
	"encoding/json"

	"github.com/sluice/sluice/internal/engine/duck"
)

// start has DuckDB begin the statement, whose scans wait until the result's bind is released. What the passes
// took on trust is confirmed meanwhile, and if it doesn't hold the statement is dropped and started again.
func (r *Run) start() (*Result, error) {
	for {
		if err := r.setBuffering(); err != nil {
			return nil, err
		}
		r.gatherKeys()
		result, err := r.newBind(r.before, r.after).start()
		switch {
		case err == nil && !r.startsOnce():
			isProven, isPaced := result.confirm()
			if isProven && isPaced {
				return result, nil
			}
			if result.drop(); !isProven {
				err = r.planAgain()
			}
		case err == nil:
			return result, nil
		}
		if err = r.withoutMarksAfter(err); err != nil {
			return nil, err
		}
	}
}

// startsOnce reports whether the passes must leave nothing to confirm: for EXPLAIN, or for a write that couldn't be
// dropped without the rest of its transaction.
func (r *Run) startsOnce() bool {
	return r.purpose == toExplain || r.isWriting && r.Conn.InTransaction()
}

func (b *bind) start() (*Result, error) {
	if b.kind == duck.Several {
		b.release() // its columns come from its rows
	}
	result := &Result{bind: b}
	err := b.run(func() (err error) {
		result.duck, err = b.Conn.Query(b.sql, b.values...)
		return err
	})
	return result, b.explainError(err)
}

// drop abandons a result whose bind hasn't been released.
func (result *Result) drop() {
	result.bind.dropped.Store(true)
	result.bind.release()
	result.duck.Close()
}

// confirm reads the plan that has started. If it doesn't prove the marks, they must be made again. If it isn't paced
// as it needs, the next start will be.
func (result *Result) confirm() (isProven, isPaced bool) {
	r := result.bind.Run
	if !r.isStandIn && len(r.joins.pushes) == 0 {
		return true, true
	}
	switch running, err := result.running(); {
	case err != nil:
		r.joins.pushes, r.joins.isGuess, r.isStandIn = nil, false, false // nothing can be confirmed
		return false, false
	case !running.prove():
		return false, false
	case r.isStandIn && !result.bind.isPacedFor(running):
		r.physical, r.isStandIn = running, false
		return true, false
	}
	return true, true
}

// running returns a copy of the result's bind that has the plan that runs. DuckDB's threads are reading the original.
func (result *Result) running() (*bind, error) {
	b := result.bind
	running := &bind{Run: b.Run, labels: b.labels, expanded: b.expanded}
	for _, ref := range b.references {
		running.references = append(running.references, new(*ref))
	}
	err := json.Unmarshal(result.duck.Plan(), &running.roots)
	running.findUses()
	return running, err
}

// isPacedFor reports whether the bind's threads and the connection's buffering suit the plan that runs. A slow
// source loses nothing by having one thread.
func (b *bind) isPacedFor(running *bind) bool {
	var want buffering
	for i, actual := range running.references {
		want = b.allowFor(want, actual.table, actual.use)
		has, needs := b.references[i].hasOneThread(), actual.hasOneThread()
		if len(actual.use.Places) > 0 && has != needs && (needs || !actual.table.Slow) {
			return false
		}
	}
	return want == b.buffering
}
