package outline

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/sql/quote"
)

// unaliasedName gives the name of SELECT's one column, or "" if an alias or a star settles that.
const unaliasedName = `SELECT CASE WHEN item->>'alias' = '' AND item->>'class' <> 'STAR' THEN json_deserialize_sql(tree)[8:] ELSE '' END
	FROM (SELECT tree, tree->'$.statements[0].node.select_list[0]' AS item FROM (SELECT json_serialize_sql(unnest($1::VARCHAR[])) AS tree))`

func addsItem(e sql.Edit) bool { return strings.HasPrefix(e.With, " ,") }

// KeepingNames adds to some edits an alias for each column that they would rename, since DuckDB names a
// column after its expression.
func (o *Outline) KeepingNames(db *duck.DB, edits []sql.Edit) ([]sql.Edit, error) {
	var edited []Span
	var queries []any
	for _, s := range o.Selects {
		items, _ := o.Items(s)
		for _, item := range items {
			start, end := o.At(item.From).Start, o.At(item.To-1).End
			isWithin := func(e sql.Edit) bool { return start <= e.Start && e.End <= end && !addsItem(e) }
			if !o.At(item.To-2).Is("AS") && slices.ContainsFunc(edits, isWithin) {
				edited, queries = append(edited, item), append(queries, "SELECT "+o.Source(item))
			}
		}
	}
	if edited == nil {
		return edits, nil
	}
	names, err := db.Strings(unaliasedName, duck.Param{Name: "1", Value: queries})
	for i, name := range names {
		if name != "" {
			edits = append(edits, o.After(edited[i], "AS "+quote.Ident(name)))
		}
	}
	return edits, err
}
