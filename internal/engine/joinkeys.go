package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine/keys"
	"github.com/sluice/sluice/internal/engine/outline"
	"github.com/sluice/sluice/internal/engine/physical"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/source"
)

// A joinPlan says which scans are told the keys of a join, or the value of a subquery. Its maps go by table reference.
type joinPlan struct {
	texts outlines
	sites map[*query]*keys.Sites
	// mayPush says that there is some site, and some table that could use keys.
	mayPush bool
	// pushes are those that the texts are marked for. One that has no targets was disproved, or is a guess.
	pushes []*push
	// isGuess says that no bind has yet shown their types and their targets.
	isGuess bool
	// estimates are larger than the tables' own, to make DuckDB read a join's other side first.
	estimates map[int]int64
	// leaders are slow sources that are read first all the same, since they have filters.
	leaders map[int]bool
	// lent are scans of tables that DuckDB could read by itself, but whose files it would have to be given too early.
	lent map[int]bool
	// These are for EXPLAIN. unpromising are the tables for which some keys weren't guessed to pay.
	whyNot      map[int]string
	unpromising map[*Table]bool
}

// A push has the table references that get the keys.
type push struct {
	keys.Push
	query *query
	// targets go by table reference, and stay true of the query once the probes that showed them have left its text.
	targets map[int]probe
	// giver is the same for the keys of one table, if the target has an estimate.
	giver any
	// most is the largest cap on keys among the targets.
	most int
	// hidesNothing says that the keys come from no skimmed table, for which DuckDB needs to see the bare column.
	hidesNothing bool
	set          *keys.Set // once the query is about to start
}

// A probe says that a scan's field is compared with some keys, and that its other rows aren't needed.
type probe struct {
	handle   string
	relation *Relation
	path     []string
	t        arrow.DataType
}

func (j *joinPlan) close() {
	for _, sites := range j.sites {
		sites.Close()
	}
}

// markJoinKeys marks the text for the directions that are likely to pay. Unless it can guess them, a trial shows which
// scans the sides of each comparison come from.
func (r *Run) markJoinKeys() error {
	// The trial costs little where it stands in for the physical plan.
	if r.trial == nil && r.findSites() && (r.helpsSome(r.gainsByPhysicalPlan()) || !r.guessPushes()) {
		r.try(r.joins.texts, nil)
	}
	if !r.joins.mayPush {
		return nil
	}
	if r.trial != nil {
		r.trial.choosePushes()
	}
	return r.markPushes()
}

// findSites starts the joinPlan afresh, and reports whether some scan might be given keys.
func (r *Run) findSites() bool {
	if !r.Pushes.JoinKeys && !r.Pushes.Subqueries || !r.mayRewrite() || !r.has("WHERE", "JOIN") {
		return false
	}
	j := &r.joins
	j.close()
	*j = joinPlan{sites: map[*query]*keys.Sites{}, estimates: map[int]int64{}, leaders: map[int]bool{}, lent: map[int]bool{}, whyNot: map[int]string{}, unpromising: map[*Table]bool{}}
	if !slices.ContainsFunc(r.tables, func(t *Table) bool { return (!t.AsSQL || t.skipsFiles()) && !r.isTooSmall(t) }) {
		return false
	}
	found := false
	j.texts = r.outlines()
	for _, t := range j.texts {
		sites := keys.Find(t.Outline, func(s *outline.Select, from *outline.Tables) (string, []string) { return r.describeLeaf(t, s, from) })
		j.sites[t.query], found = sites, found || sites.List != nil
	}
	j.mayPush = found && slices.ContainsFunc(r.tables, func(t *Table) bool { return r.whyNoKeys(t) == "" })
	return j.mayPush
}

func (j *joinPlan) trialEdits(t outlined) []sql.Edit {
	if !j.mayPush {
		return nil
	}
	return j.sites[t.query].Trial()
}

// whyNoKeys is empty for a table that could use some.
func (r *Run) whyNoKeys(t *Table) string {
	if r.isTooSmall(t) {
		return "reading all of it takes less time than planning for keys would"
	}
	if !t.skipsFiles() && (t.AsSQL || !r.hooksOf(t).Filters) {
		return "the source takes no filters"
	}
	return ""
}

// isTooSmall reports whether a table takes less time to read than the query would to plan once more, as keys may need.
func (r *Run) isTooSmall(t *Table) bool {
	return (len(r.tables) > 2 || r.width() > fewColumns) && !r.isUnadvised() && t.isSmall()
}

// markPushes edits the texts for the pushes that remain, and forgets what was settled for the others.
func (r *Run) markPushes() error {
	j := &r.joins
	if !j.isGuess {
		j.pushes = slices.DeleteFunc(j.pushes, func(p *push) bool { return len(p.targets) == 0 })
	}
	var all []keys.Push
	isTarget := map[int]bool{}
	for _, p := range j.pushes {
		all = append(all, p.Push)
		for number := range p.targets {
			isTarget[number] = true
		}
	}
	if !j.steers() {
		clear(j.estimates)
	}
	for number := range j.lent {
		j.lent[number] = isTarget[number]
	}
	return j.texts.editKeepingNames(r.Conn.DB(), func(t outlined) []sql.Edit { return j.sites[t.query].Marks(all, j.isGuess) })
}

// steers reports whether some push needs the estimates. They all stay then, since the order that it needs rests on them all.
func (j *joinPlan) steers() bool {
	for _, p := range j.pushes {
		for number := range p.targets {
			if j.estimates[number] != 0 {
				return true
			}
		}
	}
	return false
}

// gatherKeys comes before each start, since DuckDB may run some of the query at once.
func (r *Run) gatherKeys() {
	for _, p := range r.joins.pushes {
		p.set, p.From.Recorder = nil, nil
	}
	for _, p := range r.joins.pushes {
		if p.set != nil || len(p.targets) == 0 && !r.joins.isGuess {
			continue
		}
		sharers := r.joins.pushesFrom(p.From)
		set := p.Gather(slices.MaxFunc(sharers, func(a, b *push) int { return a.most - b.most }).most)
		for _, sharer := range sharers {
			sharer.set = set
		}
	}
}

func (j *joinPlan) pushesFrom(side *keys.Side) []*push {
	return slices.DeleteFunc(slices.Clone(j.pushes), func(p *push) bool { return p.From.Tap != side.Tap })
}

func (ref *reference) probeOf(side *keys.Side) (probe, bool) {
	if len(ref.bindings) == 0 {
		return probe{}, false
	}
	probes := ref.bindings[len(ref.bindings)-1].probes
	i := slices.IndexFunc(probes, func(p probe) bool { return p.handle == side.Handle })
	if i < 0 {
		return probe{}, false
	}
	return probes[i], true
}

// aimAt makes targets of the scans that its probe has reached.
func (p *push) aimAt(reached []*reference) {
	p.targets = map[int]probe{}
	for _, ref := range reached {
		p.targets[ref.number], _ = ref.probeOf(p.To)
	}
}

// pushesTo calls f with each push whose keys the scan gets.
func (b *binding) pushesTo(f func(*push, probe)) {
	for _, p := range b.bind.joins.pushes {
		if field, ok := p.targets[b.number]; ok && field.relation == b.relation {
			f(p, field)
		}
	}
}

// joinKeys is called when the scan starts, by which time its keys are known.
func (e *execution) joinKeys() (k scan.Keys, mayMatch bool) {
	mayMatch = true
	var offers []keys.Offer
	e.pushesTo(func(p *push, field probe) {
		offer := p.set.Offer(field.path, field.t, e.table.Policy.MaxKeys)
		k.Filters, mayMatch = append(k.Filters, offer.Filters...), mayMatch && !offer.NoMatch
		offer.IsScalar = p.IsScalar
		offers = append(offers, offer)
	})
	e.bind.scans.Lock()
	defer e.bind.scans.Unlock()
	e.offers = offers
	if e.table.Slow { // no request is made of a file
		k.Failed = func(err error) {
			cause, _, _ := strings.Cut(err.Error(), "\n")
			e.bind.Warnf("%s failed when it was given the query's keys, so it is read without them. "+
				"If it limits the size of a request, set its option sluice.keysPerScan. The error was: %s", e.relation.Name, cause)
		}
	}
	return k, mayMatch
}

// writeKeys says which keys a scan gets, or why it is joined and gets none.
func (e *explanation) writeKeys(b *binding, place physical.Place) {
	count := 0
	b.pushesTo(func(p *push, field probe) {
		label, note := "join keys", "offered once the other side has been read"
		if p.IsScalar {
			label, note = "subquery value", "offered once the subquery has run"
		}
		if count < len(b.offers) {
			note = b.offers[count].Summary
		}
		e.line(label, fmt.Sprintf("for %s, %s", source.Order{Path: field.path}, note))
		count++
	})
	if count > 0 || place.Join == nil {
		return
	}
	why := e.bind.joins.whyNot[b.number]
	switch {
	case why != "":
	case !e.bind.Pushes.JoinKeys:
		why = "sluice.pushdown.joinKeys is false"
	case e.bind.whyNoKeys(b.table) != "":
		why = e.bind.whyNoKeys(b.table)
	case place.KeepsUnmatched():
		why = "the join needs its rows that have no match too"
	case place.Repeats || len(b.use.Places) > 1:
		why = readsSeveralTimes
	case place.IsBuilt:
		why = isSmaller
	case e.bind.joins.unpromising[b.table]:
		why = "the other side is about as large, and has no filter"
	default:
		why = "no condition of the join compares a bare column of it, or a LIMIT, a window or a CTE that is used twice lies between"
	}
	e.line("join keys", "none offered, because "+why)
}
