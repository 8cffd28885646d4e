package engine

import (
	"maps"
	"slices"

	"github.com/sluice/sluice/source"
)

const (
	// lookupRows is the estimate for a source of unknown size that can be asked for keys. DuckDB reads a join's
	// smaller side first and holds it, so this is also the most that a wrong guess makes it hold.
	lookupRows = 10_000_000
	// Each further such source is made larger by lookupStep, to come after the join of those before it.
	lookupStep, mostRows = 30, 1 << 56
)

// chooseLookups orders the slow sources so that they get keys, and returns the sites that are left. A source that is
// asked for one side's keys gives few rows, whose keys the next one can be asked for.
func (b *bind) chooseLookups(sites [][2]direction) [][2]direction {
	for steers := !hasCycle(sites); steers; {
		before := len(sites)
		sites = slices.DeleteFunc(sites, func(both [2]direction) bool { return !b.mayWait(both) && b.chooseLookup(both) })
		for i := 0; i < len(sites) && len(sites) == before; i++ {
			if b.chooseLookup(sites[i]) {
				sites = slices.Delete(sites, i, i+1)
			}
		}
		steers = len(sites) != before || b.chooseLeaders(sites)
	}
	return sites
}

// mayWait reports whether a site's keys may come from a slow source that is yet to be asked for keys itself. No probe
// shows that on the side of an outer join that keeps its rows.
func (b *bind) mayWait(both [2]direction) bool {
	isUnasked := func(ref *reference) bool { return ref.table.Slow && b.joins.turnOf(ref) == 0 }
	return both[0].InOuterJoin() || slices.ContainsFunc(both[0].reached, isUnasked) && slices.ContainsFunc(both[1].reached, isUnasked)
}

// chooseLookup pushes a join's keys into a source that is slow to read, if it is clear which side should give
// them, and has DuckDB read that side first.
func (b *bind) chooseLookup(both [2]direction) bool {
	if both[0].Op != source.Equal || both[0].IsScalar || !both[0].isSlow() && !both[1].isSlow() {
		return false
	}
	to, from := both[0], both[1]
	if !to.isSlow() {
		to, from = from, to
	} else if both[1].isSlow() {
		// One that has no turn yet follows one that has, and a later turn an earlier.
		first, second := b.joins.turnOf(both[0].viable[0]), b.joins.turnOf(both[1].viable[0])
		if first == second {
			return false
		} else if second == 0 || first != 0 && second > first {
			to, from = from, to
		}
	}
	for _, ref := range from.viable {
		b.joins.whyNot[ref.number] = isSmaller
	}
	for _, ref := range to.viable {
		// Rows that a LIMIT would have stopped, perhaps endless, mustn't be read first.
		if slices.ContainsFunc(b.references, func(other *reference) bool {
			return isSlowUnderLimit(other) && !slices.Contains(to.viable, other) && b.joins.estimates[other.number] == 0
		}) {
			break
		}
		b.enlarge(ref)
	}
	b.choose(to, from)
	return true
}

func isSlowUnderLimit(ref *reference) bool { return ref.table.Slow && ref.use.FeedsLimit }

// turnOf orders the slow sources as DuckDB is made to read them. It is 0 for one that has no place in that order.
func (j *joinPlan) turnOf(ref *reference) int64 {
	if j.leaders[ref.number] {
		return max(j.estimates[ref.number], 1)
	}
	return j.estimates[ref.number]
}

// chooseLeaders starts that order at the sources that have filters, if nothing else has started it and DuckDB's own would
// leave one that has none without keys. It reports whether it did.
func (b *bind) chooseLeaders(sites [][2]direction) (chose bool) {
	isOpen := func(d direction) bool {
		if d.Op != source.Equal || d.IsScalar || !d.isSlow() {
			return false
		}
		_, isKnown := b.estimateOf(d.viable[0].table)
		return !isKnown && b.joins.turnOf(d.viable[0]) == 0
	}
	var leaders []*reference
	isServed := map[*reference]bool{}
	for _, both := range sites {
		for i := 0; i < len(both) && isOpen(both[0]) && isOpen(both[1]); i++ {
			to, from := both[i].viable[0], both[1-i].viable[0]
			isServed[to] = isServed[to] || to.isFiltered() || both[i].follows(both[1-i])
			if from.isFiltered() && !to.isFiltered() {
				leaders = append(leaders, from)
			}
		}
	}
	if !slices.Contains(slices.Collect(maps.Values(isServed)), false) || slices.ContainsFunc(b.references, isSlowUnderLimit) {
		return false
	}
	for _, ref := range leaders {
		b.joins.leaders[ref.number] = true
	}
	return leaders != nil
}

func (b *bind) enlarge(ref *reference) {
	rows, known := b.estimateOf(ref.table)
	if b.joins.estimates[ref.number] != 0 || known && rows <= int64(ref.table.Policy.MaxKeys) {
		return
	}
	isUnknown := func(other *reference) bool { _, known := b.estimateOf(other.table); return !known }
	if slices.ContainsFunc(b.references, isUnknown) {
		rows = max(rows, lookupRows)
	}
	for _, earlier := range b.joins.estimates {
		rows = max(rows, min(earlier, mostRows/lookupStep)*lookupStep)
	}
	b.joins.estimates[ref.number] = rows
}
