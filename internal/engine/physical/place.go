package physical

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/scan"
)

// buildFirst are the joins that read their second child to its end before they ask the first for a row.
var buildFirst = []string{"HASH_JOIN", "NESTED_LOOP_JOIN", "PIECEWISE_MERGE_JOIN", "BLOCKWISE_NL_JOIN", "CROSS_PRODUCT"}

// under gives the place of a child of o, which is at p and under a limit.
func (p Place) under(o *Operator, child int, limit int64) Place {
	if o.Name == "PROJECTION" {
		return p
	}
	below := p
	below.Filters, below.Top, below.Aggregate, below.after = nil, scan.NoLimit, nil, nil
	below.FeedsTop = false
	switch name := o.Name; {
	case name == "FILTER":
		below.Filters, below.after, below.FeedsTop = append([]*Operator{o}, p.Filters...), p.after, p.FeedsTop
	case name == "UNION":
		below.after = p.after
	case name == "TOP_N":
		below.Top, below.UnderTop, below.FeedsTop = o.rowsKept("Top"), true, true
	case name == "ORDER_BY" && limit != scan.NoLimit:
		below.Top, below.UnderTop, below.FeedsTop = limit, true, true
	case strings.HasSuffix(name, "GROUP_BY"), name == "UNGROUPED_AGGREGATE":
		below.Aggregate, below.UnderAggregate, below.IsGathered = o, true, !p.underCombine
		below.underCombine = p.underCombine || slices.Contains(o.Functions(), "combine_aggr")
	case strings.Contains(name, "REC_"), strings.Contains(name, "RECURSIVE"):
		below.Repeats = true
	case strings.Contains(name, "JOIN") || name == "CROSS_PRODUCT":
		if child == 0 && slices.Contains(buildFirst, name) {
			below.after = append(slices.Clip(p.after), o)
		}
		if isInList := o.joinType() == "MARK" && o.Children[1].Name == "COLUMN_DATA_SCAN"; !isInList {
			below.Join, below.IsBuilt, below.IsGathered = o, child > 0, false
		} else {
			below.FeedsTop = p.FeedsTop // a long IN list is a filter that a scan may accept
		}
	}
	return below
}

func (o *Operator) joinType() string { return strings.Join(o.Detail("Join Type"), "") }

// Functions names the function of each of an aggregate's calls.
func (o *Operator) Functions() (names []string) {
	for _, call := range o.Detail("Aggregates") {
		if name, _, _ := strings.Cut(call, "("); call != "" {
			names = append(names, name)
		}
	}
	return names
}

// KeepsUnmatched reports whether the nearest join needs the scan's rows that have no match too.
func (p Place) KeepsUnmatched() bool {
	if p.IsBuilt {
		return slices.Contains([]string{"FULL", "OUTER", "RIGHT", "RIGHT_ANTI"}, p.Join.joinType())
	}
	return slices.Contains([]string{"FULL", "OUTER", "LEFT", "ANTI", "MARK", "SINGLE"}, p.Join.joinType())
}

// FollowsAJoin reports whether some join has read its other side when the scan starts.
func (p Place) FollowsAJoin() bool { return len(p.after) > 0 }

// FollowsScan reports whether another scan is on the side that such a join has read.
func (p Place) FollowsScan(other Place) bool {
	isOther := func(o *Operator) bool { return o == other.Node }
	return slices.ContainsFunc(p.after, func(join *Operator) bool { return join.Children[1].has(isOther) })
}

// Follows reports whether a tap has seen all of its keys when the scan starts, and estimates their number.
func (p Place) Follows(tap *duck.Tap) (keys int64, ok bool) {
	call, _ := tap.Key()
	for _, join := range p.after {
		built := join.Children[1]
		comparesKey := join.Name != "BLOCKWISE_NL_JOIN" && slices.ContainsFunc(join.Detail("Conditions"), func(c string) bool { return isRightOperand(c, call) })
		if comparesKey || built.projects(tap.Handle, call) {
			keys, _ = strconv.ParseInt(strings.Join(built.Detail("Estimated Cardinality"), ""), 10, 64)
			return keys, true
		}
	}
	return 0, false
}

var beforeOperand = regexp.MustCompile(` (=|!=|<|<=|>|>=|IS NOT DISTINCT FROM) (CAST\()*$`)

// isRightOperand reports whether a call is what a join works out for each row of its second child. A
// condition in brackets is tested for each pair of rows.
func isRightOperand(condition, call string) bool {
	before, _, found := strings.Cut(condition, call)
	operator := beforeOperand.FindStringIndex(before)
	return found && operator != nil && strings.Count(before[:operator[0]], "(") == strings.Count(before[:operator[0]], ")")
}

// projects reports whether some projection at or under o gives a call, which a plan may show by its alias.
func (o *Operator) projects(alias, call string) bool {
	isCall := func(item string) bool { return item == alias || strings.HasPrefix(item, call) }
	return o.has(func(o *Operator) bool {
		return o.Name == "PROJECTION" && slices.ContainsFunc(o.Detail("Projections"), isCall)
	})
}

// Column says which column of which table reference a name in a plan stands for.
func (r References) Column(name string) (reference, column int, ok bool) {
	reference, column, rest, ok := r.cutLabel(name)
	return reference, column, ok && rest == ""
}
