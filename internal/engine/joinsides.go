package engine

import (
	"slices"

	"github.com/sluice/sluice/internal/engine/keys"
)

const (
	readsSeveralTimes = "it is read several times, by a recursive query, or by a view or a CTE that is used twice"
	isSmaller         = "it is taken for the smaller side, which is read first"

	// DuckDB takes a filter to keep one row in filterShare.
	filterShare = 5
)

// A direction is one way that a site could be pushed.
type direction struct {
	keys.Push
	query      *query
	typesAgree bool
	// reached are the scans that its side comes from, and viable those of them that could be told the keys.
	reached, viable []*reference
}

func (d direction) isSlow() bool {
	return slices.ContainsFunc(d.viable, func(ref *reference) bool { return ref.table.Slow })
}

// choosePushes picks at most one direction for each site, from a bind of the trial.
func (b *bind) choosePushes() {
	var sites [][2]direction
	for _, t := range b.joins.texts {
		for _, site := range b.joins.sites[t.query].List {
			sites = append(sites, [2]direction{b.direction(t.query, site.Toward(0)), b.direction(t.query, site.Toward(1))})
		}
	}
	for _, both := range b.chooseLookups(sites) {
		b.chooseLarger(both)
	}
}

func (b *bind) direction(q *query, p keys.Push) direction {
	d := direction{query: q}
	d.Push, d.typesAgree = p.Typed()
	for _, ref := range b.references {
		field, ok := ref.probeOf(d.To)
		if !ok {
			continue
		}
		d.reached = append(d.reached, ref)
		place, isOnce := ref.onlyPlace()
		var why string
		switch {
		case d.IsScalar && !b.Pushes.Subqueries:
			why = "sluice.pushdown.subqueries is false"
		case !d.IsScalar && !b.Pushes.JoinKeys, !d.To.MayLoseRows:
			continue
		case b.whyNoKeys(ref.table) != "":
			why = b.whyNoKeys(ref.table)
		case ref.aggregation != nil:
			why = "it gives partial results"
		case ref.table.ignoresKeysOf(field.path[0]):
			continue
		case !isOnce || b.expanded[q] > 1:
			why = readsSeveralTimes
		case place.IsGathered:
			why = startsTooEarly
		case d.To.Type.Collated || d.From.Type.Collated:
			why = "they are compared by a collation"
		case !d.typesAgree:
			why = "the column is " + d.To.Type.Name + " and they are " + d.From.Type.Name + ": cast them to its type"
		default:
			d.viable = append(d.viable, ref)
			continue
		}
		b.joins.whyNot[ref.number] = why
	}
	return d
}

// chooseLarger pushes to the side that DuckDB is likely to read last anyway.
func (b *bind) chooseLarger(both [2]direction) {
	smaller, larger := both[1], both[0]
	isTie := b.rowsOf(smaller) == b.rowsOf(larger)
	if b.rowsOf(smaller) > b.rowsOf(larger) || larger.reached == nil || isTie && slices.ContainsFunc(larger.reached, isBuilt) {
		smaller, larger = larger, smaller
	}
	if both[0].IsScalar && larger.viable == nil {
		smaller, larger = larger, smaller
	}
	isSettled := len(b.joins.estimates) == 0 && !both[0].InExists() && smaller.reached != nil && larger.reached != nil
	if isSettled && smaller.follows(larger) {
		smaller, larger = larger, smaller
	}
	for _, ref := range smaller.viable {
		b.joins.whyNot[ref.number] = isSmaller
	}
	larger.viable = slices.DeleteFunc(larger.viable, func(ref *reference) bool {
		// In the trial an EXISTS isn't a join yet, and a table that DuckDB reads has no estimate.
		isEarly := !ref.use.Places[0].FollowsAJoin() && !larger.InExists() && len(b.joins.estimates) == 0
		if isEarly = isEarly || isSettled && !larger.follows(smaller); isEarly {
			b.joins.whyNot[ref.number] = startsTooEarly
		}
		return isEarly
	})
	b.choose(larger, smaller)
}

// follows reports whether the trial's plan reads the other side's scans to their end before some of its own.
func (d direction) follows(other direction) bool {
	return slices.ContainsFunc(d.reached, func(ref *reference) bool {
		place, _ := ref.onlyPlace()
		return slices.ContainsFunc(other.reached, func(ref *reference) bool { return slices.ContainsFunc(ref.use.Places, place.FollowsScan) })
	})
}

func isBuilt(ref *reference) bool {
	place, _ := ref.onlyPlace()
	return place.IsBuilt
}

func (b *bind) rowsOf(d direction) (total int64) {
	for _, ref := range d.reached {
		last := ref.bindings[len(ref.bindings)-1]
		if rows := min(last.EstimatedRows(), mostRows); ref.isFiltered() {
			total += rows / filterShare
		} else {
			total += rows
		}
	}
	return total
}

func (b *bind) choose(d, opposite direction) {
	if len(d.viable) == 0 {
		return
	}
	isSkimmed := func(ref *reference) bool { return ref.table.isSkimmed() }
	p := &push{Push: d.Push, query: d.query, hidesNothing: !d.InExists() && opposite.reached != nil && !slices.ContainsFunc(opposite.reached, isSkimmed)}
	var ok bool
	if sites := b.joins.sites[d.query]; b.joins.estimates[d.viable[0].number] != 0 { // so the order is meant to change
		p.giver = sites.Giver(p.Push)
	} else if p.Push, ok = sites.KeepingOrder(p.Push); !ok {
		for _, ref := range d.viable {
			b.joins.whyNot[ref.number] = "recording them could make DuckDB join the tables in a worse order"
		}
		return
	}
	p.aimAt(d.viable)
	for _, ref := range d.viable {
		p.most = max(p.most, ref.table.Policy.MaxKeys)
		b.joins.lent[ref.number] = ref.table.AsSQL
	}
	b.joins.pushes = append(b.joins.pushes, p)
}
