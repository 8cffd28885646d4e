package engine

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/keys"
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

// editKeepingNames is edit for a text that will be run, whose columns must keep their names.
func (all outlines) editKeepingNames(db *duck.DB, editsOf func(outlined) []sql.Edit) (err error) {
	all.edit(func(t outlined) []sql.Edit {
		edits, failure := t.KeepingNames(db, editsOf(t))
		err = cmp.Or(err, failure)
		return edits
	})
	return err
}

// tableOf opens what a part of a FROM clause names. The relation is nil if it is no name, or may be a CTE's.
func (r *Run) tableOf(t outlined, from *outline.Tables) (target, *Relation) {
	if from.Name == "" || t.MayDefine(from.Name) {
		return target{}, nil
	}
	found := r.targetOf(from.Name, t.query.names)
	relation, err := found.open()
	if err != nil {
		return target{}, nil
	}
	return found, relation
}

// describeLeaf finds the alias and the columns of a leaf. Only a table knows them without a bind.
func (r *Run) describeLeaf(t outlined, s *outline.Select, from *outline.Tables) *keys.Leaf {
	leaf := &keys.Leaf{Span: from.Span, Alias: cmp.Or(from.Alias, from.Name)}
	target, relation := r.tableOf(t, from)
	if relation != nil {
		leaf.Alias = cmp.Or(from.Alias, relation.Alias)
	}
	if relation != nil && relation.Table != nil && !from.Renames && target.hidden == nil {
		leaf.Columns = relation.Table.columnNames(false)
		return leaf
	}
	query := "FROM " + t.Source(from.Span)
	if slices.ContainsFunc(t.Tokens[from.From:from.To], func(token sql.Token) bool { return token.IsName() && t.MayDefine(token.Text) }) {
		query = t.InScope(s, query)
	}
	trial := r.newTrial("")
	trial.lendsAll = true
	bound, err := trial.signatureOf(query)
	if err != nil || len(bound.Columns) == 0 {
		return nil
	}
	for _, column := range bound.Columns {
		leaf.Columns = append(leaf.Columns, column.Name)
	}
	return leaf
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
		texts.edit(func(outlined) []sql.Edit { return nil })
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
