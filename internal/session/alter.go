package session

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/engine/coltype"
	"github.com/sluice/sluice/internal/filetable"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/session/folder"
	"github.com/sluice/sluice/internal/session/registry"
	"github.com/sluice/sluice/internal/sql"
)

func (st *statement) alter(a *sql.Alter) error {
	table, err := st.scope.need(a.Table)
	switch {
	case err != nil:
		return err
	case a.NewName != "":
		return st.rename(table, a.NewName)
	case table.Source == "":
		return fmt.Errorf("%s is defined by a query, so only its name can be altered: use CREATE OR REPLACE", table.Name)
	}
	d, err := st.sources.SourceOf(st.ctx, table.Relation)
	if err != nil {
		return err
	}
	altered := table.Relation
	if a.Options != nil {
		err = st.setOptions(d, &altered, a.Options)
	} else {
		err = st.addColumns(d, &altered, a)
	}
	if err != nil {
		return err
	}
	return st.replaceDefinition(table, altered)
}

// replaceDefinition stores a table as it was altered, unless another statement has altered it first.
func (st *statement) replaceDefinition(table *entry, altered catalog.Relation) error {
	var raced error
	err := st.update(table, func(r *catalog.Relation) {
		if (r.Schema == nil) != (table.Schema == nil) || r.Schema != nil && r.CheckSameColumns(table.Schema) != nil {
			raced = fmt.Errorf("table %s was altered meanwhile: try again", table.Name)
			return
		}
		altered.ID = r.ID
		*r = altered
	})
	return cmp.Or(err, raced)
}

func (st *statement) rename(table *entry, name string) error {
	if err := st.checkNotDuckDBs(name); err != nil {
		return err
	}
	if table.persistent {
		return st.engine.catalog.RenameRelation(st.ctx, table.Name, name)
	}
	if other := st.temporary[fold(name)]; other != nil && fold(name) != fold(table.Name) {
		return catalog.CheckReplace(other.Relation, !other.View, catalog.Create)
	}
	delete(st.temporary, fold(table.Name))
	table.Name, st.temporary[fold(name)] = name, table
	return nil
}

// addColumns declares the table's columns, so that a refresh doesn't take the new ones away again.
func (st *statement) addColumns(d *registry.Definition, table *catalog.Relation, a *sql.Alter) error {
	if table.Schema == nil {
		return fmt.Errorf("table %s has no columns of its own, and takes those of each INSERT", table.Name)
	}
	fields := coltype.Visible(table.Schema).Fields()
	known := len(fields)
	for _, f := range a.Columns {
		switch has := format.FieldIndex(fields, f.Name) >= 0; {
		case has && !a.IfNotExists:
			return fmt.Errorf("table %s already has a column %s: choose another name, or write ADD COLUMN IF NOT EXISTS", table.Name, f.Name)
		case !f.Nullable:
			return fmt.Errorf("column %s can't be NOT NULL, for the rows that are there have no value for it", f.Name)
		case !has && d.ReadsFiles():
			f.Metadata = arrow.NewMetadata(append(f.Metadata.Keys(), format.AddedKey), append(f.Metadata.Values(), "true"))
			fallthrough
		case !has:
			fields = append(fields, f)
		}
	}
	if len(fields) == known {
		return nil
	}
	table.Schema, table.Declared = arrow.NewSchema(fields, nil), true
	o, err := st.openWith(d, *table, scan.Query{})
	if err != nil {
		return err
	}
	if table.Schema, err = table.KeptColumns(o.Columns); err != nil || !d.ReadsFiles() {
		return err
	}
	return st.checkStorable(o)
}

// setOptions keeps the table's columns, unless they were found and the source now has others.
func (st *statement) setOptions(d *registry.Definition, table *catalog.Relation, options []sql.Option) error {
	var keys []string
	for _, o := range options {
		if keys = append(keys, o.Key); table.Managed != "" && slices.Contains([]string{"path", "paths"}, fold(o.Key)) {
			return fmt.Errorf("table %s is managed, so its folder is sluice's to choose: copy it with CREATE TABLE … LOCATION … AS", table.Name)
		}
	}
	if d.ReadsFiles() {
		if err := folder.MakePathsAbsolute(options, false); err != nil {
			return err
		}
	}
	isSet := func(o catalog.Option) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return format.SameOption(key, o.Key) })
	}
	table.Options = append(slices.DeleteFunc(slices.Clone(table.Options), isSet), options...)
	table.Detected = slices.DeleteFunc(slices.Clone(table.Detected), isSet)
	if !table.Declared && !d.ReadsFiles() {
		_, err := st.discover(d, table)
		return err
	}
	o, err := st.openWith(d, *table, scan.Query{})
	if err != nil {
		return err
	}
	if d.ReadsFiles() {
		o.Columns = filetable.Stating(o.Table, keys)
	}
	table.Schema, err = table.KeptColumns(o.Columns)
	return err
}

func (st *statement) refresh(name string) error {
	table, err := st.scope.need(name)
	if err != nil || table.Source == "" {
		return err // a view is worked out anew at each use
	}
	d, err := st.sources.SourceOf(st.ctx, table.Relation)
	if err != nil {
		return err
	}
	fresh := table.Relation
	if _, err := st.discover(d, &fresh); err != nil {
		return err
	}
	if table.Declared {
		st.warnf("the columns of table %s are declared, so REFRESH TABLE leaves them alone: use ALTER TABLE … ADD COLUMN, or CREATE OR REPLACE TABLE", table.Name)
	}
	if table.Declared && d.ReadsFiles() && len(table.Detected) > 0 {
		return nil // its dialect was settled when it had no files, and its files were written in it
	}
	if d.Origin == registry.Pickled && table.Code != nil {
		if fresh.Code, err = json.Marshal(d.Code); err != nil {
			return err
		}
	}
	return st.replaceDefinition(table, fresh)
}
