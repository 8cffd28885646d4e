package session

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/engine/coltype"
	"github.com/sluice/sluice/internal/filetable"
	"github.com/sluice/sluice/internal/render"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/session/copyto"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/source"
)

func (st *statement) copy(c *sql.Copy) (*Result, error) {
	to, err := copyto.New(c)
	if err != nil {
		return nil, err
	}
	if to.Path == "" {
		return st.copyToSource(c, to)
	}
	query, err := st.startQuery(c.Query, engine.Displayable, false)
	if err != nil {
		return nil, err
	}
	schema, next := query.Schema, query.next
	if to.Format == render.Parquet {
		if schema, err = coltype.StoredSchema(query.Columns, query.Schema); err != nil {
			return nil, err
		}
		next = func() (arrow.RecordBatch, error) { return query.nextStored(schema) }
	}
	var written int64
	err = to.Write(st.ctx, schema, func(yield func(arrow.RecordBatch, error) bool) {
		for {
			batch, err := next()
			if batch != nil {
				written += batch.NumRows()
			}
			if batch == nil && err == nil || !yield(batch, err) || err != nil {
				return
			}
		}
	})
	return &Result{Written: &written}, err
}

// copyToSource writes as CREATE TABLE … AS does, but keeps no table.
func (st *statement) copyToSource(c *sql.Copy, to *copyto.Destination) (*Result, error) {
	d, err := st.sources.Need(st.ctx, to.Source)
	if err != nil {
		return nil, err
	}
	table, err := st.newTable(&sql.CreateTable{Create: sql.Create{Name: to.Source + "(…)", Temporary: true}, Options: to.Options, PartitionBy: c.PartitionBy}, d)
	if err != nil {
		return nil, err
	}
	query, err := st.queryForTable(c.Query, &table)
	if err != nil {
		return nil, err
	}
	req := source.WriteRequest{Schema: table.Schema, Overwrite: to.Overwrite}
	o, err := st.openWith(d, table, scan.Query{})
	if err != nil {
		return nil, err
	}
	filetable.AllowNewFolder(o.Table)
	if !to.Overwrite && !to.Append && filetable.HasFiles(o.Table) && !store.IsRemote(c.Path) { // which has a refusal of its own
		return nil, fmt.Errorf("%s already holds data: add the option OVERWRITE or APPEND", secret.Mask("", c.Path))
	}
	return st.write(o, req, query)
}
