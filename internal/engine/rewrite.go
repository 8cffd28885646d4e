package engine

import (
	"cmp"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/outline"
	"github.com/sluice/sluice/internal/sql"
)

// mayRewrite reports whether the passes that edit a query for the sake of its tables should look at it.
func (r *Run) mayRewrite() bool {
	return r.Names != nil && r.purpose != toDescribe && r.kind != duck.Several && len(r.tables) > 0
}

// An outlined is a query, with the outline of its text as a pass found it.
type outlined struct {
	*outline.Outline
	query *query
}

type outlines []outlined

func (r *Run) outlines() (all outlines) {
	for _, q := range r.usable() {
		all = append(all, outlined{outline.Of(q.text), q})
	}
	return all
}

// edit gives each query the text that was outlined, with some edits.
func (all outlines) edit(editsOf func(outlined) []sql.Edit) {
	for _, t := range all {
		t.query.text = t.Edited(editsOf(t))
	}
}

// restore gives each query the text that was outlined.
func (all outlines) restore() { all.edit(func(outlined) []sql.Edit { return nil }) }

// editKeepingNames is edit for a text that will be run, whose columns must keep their names.
func (all outlines) editKeepingNames(db *duck.DB, editsOf func(outlined) []sql.Edit) (err error) {
	all.edit(func(t outlined) []sql.Edit {
		edits, failure := t.KeepingNames(db, editsOf(t))
		err = cmp.Or(err, failure)
		return edits
	})
	return err
}

// spellOutLists turns a = ANY($list), which DuckDB runs as a join, into a IN $list, which it offers to a scan.
func (r *Run) spellOutLists() error {
	if !r.has("ANY", "SOME") || !r.mayRewrite() {
		return nil
	}
	texts, edited := r.outlines(), false
	texts.edit(func(t outlined) (edits []sql.Edit) {
		for _, s := range t.Selects {
			conditions := []outline.Span{s.Clauses["WHERE"]}
			s.Tables.Walk(func(join *outline.Tables) { conditions = append(conditions, join.On) })
			for _, condition := range conditions {
				edits = append(edits, anyAsIn(t.Outline, condition)...)
			}
		}
		edits, _ = t.KeepingNames(r.Conn.DB(), edits)
		edited = edited || edits != nil
		return edits
	})
	if !edited {
		return nil
	}
	if _, err := r.tryBind(); err != nil { // IN casts less, as from text to a number
		texts.restore()
	}
	return nil
}

func anyAsIn(o *outline.Outline, condition outline.Span) (edits []sql.Edit) {
	for _, term := range o.Terms(condition) {
		c, ok := o.Comparison(term)
		if !ok || !c.Any || o.Path(c.Left) == nil {
			continue
		}
		list := o.Bare(c.Right)
		if first := o.At(list.From); o.Group(list.From) == list && (first.Kind == sql.Param || first.Is("[") && o.IsConstant(list)) {
			edits = append(edits, o.Replace(outline.Span{From: c.Left.To, To: term.To}, "IN "+o.Source(list)))
		}
	}
	return edits
}
