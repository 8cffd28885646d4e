package engine

import (
	"maps"
	"slices"
)

// proveJoinKeys proves the pushes beforehand, if the statement can't be started again. Any other is proven by the plan that runs.
func (r *Run) proveJoinKeys() error {
	for r.startsOnce() && len(r.joins.pushes) > 0 && !r.physical.prove() {
		if err := r.planAgain(); err != nil {
			return err
		}
	}
	return nil
}

// planAgain repeats the passes since markJoinKeys, for the pushes that remain.
func (r *Run) planAgain() error {
	if !r.isStandIn {
		r.physical = new(bind)
	}
	for _, pass := range []func() error{r.markPushes, r.negotiateSQL, r.readPhysicalPlan} {
		if err := pass(); err != nil {
			return err
		}
	}
	return nil
}

// withoutMarksAfter answers an error by planning again without any push, since DuckDB may be unable to plan the marked
// text. If it can't plan the user's either, that says why.
func (r *Run) withoutMarksAfter(err error) error {
	if err != nil && len(r.joins.pushes) > 0 && r.cause() == nil {
		r.joins.pushes, r.joins.isGuess = nil, false
		err = r.planAgain()
	}
	if err != nil && r.cause() != nil {
		return r.cause()
	}
	return err
}

// prove keeps the targets whose keys, by the bind's plan, are all known before their scans start. It reports
// false if the query should be planned again, without marks or estimates that could only slow it down.
func (b *bind) prove() (stands bool) {
	j := &b.joins
	stands = !j.isGuess || b.settleGuesses()
	for _, p := range j.pushes {
		maps.DeleteFunc(p.targets, func(number int, _ probe) bool {
			why := b.disprove(p, number)
			if why != "" {
				j.whyNot[number], stands = why, stands && !j.lent[number]
			}
			return why != ""
		})
		stands = stands && (len(p.targets) > 0 || b.isHarmless(p))
	}
	for _, p := range j.pushes {
		if p.set != nil && !slices.ContainsFunc(j.pushesFrom(p.From), func(p *push) bool { return len(p.targets) > 0 }) {
			p.set.Discard()
		}
	}
	return stands && (len(j.estimates) == 0 || j.steers())
}

const startsTooEarly = "it may start before the other side has been read: it is the smaller side, or a GROUP BY or a sort lies between it and the join"

func (b *bind) disprove(p *push, number int) (why string) {
	if number >= len(b.references) || b.references[number].relation != p.targets[number].relation {
		return startsTooEarly
	}
	ref := b.references[number]
	place, isOnce := ref.onlyPlace()
	count, follows := place.Follows(p.From.Tap)
	switch {
	case !follows && place.IsBuilt && !place.IsGathered:
		return isSmaller
	case !isOnce || !follows:
		return startsTooEarly
	case ref.table.AsSQL && count > int64(ref.table.Policy.MaxKeys) && !p.IsScalar:
		return "the other side is estimated at more rows than sluice.maxKeys, so DuckDB reads these files itself"
	}
	return ""
}
