package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/engine/coltype"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/recycle"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/session/confine"
	"github.com/sluice/sluice/internal/session/folder"
	"github.com/sluice/sluice/internal/session/registry"
	"github.com/sluice/sluice/internal/settings"
	"github.com/sluice/sluice/source"
)

// request turns a table's definition into what its source is asked.
func (st *statement) request(table catalog.Relation) (source.Request, scan.Policy, error) {
	options := source.Options{}
	for _, o := range table.Options {
		value, secrets, err := secret.Expand(o.Value)
		if err != nil {
			return source.Request{}, scan.Policy{}, fmt.Errorf("option %s: %w", o.Key, err)
		}
		st.engine.redactor.Add(secrets...)
		st.engine.redactor.AddOption(o.Key, value)
		options[o.Key] = value
	}
	given := maps.Clone(options)
	for _, o := range table.Detected {
		if _, ok := given.Lookup(o.Key); !ok {
			options[o.Key] = o.Value
		}
	}
	if table.Managed != "" {
		options["path"] = folder.Managed(st.engine.catalog, table)
	}
	policy, options, err := scan.ParsePolicy(options, st.settings.Threads())
	if st.engine.config.Debug {
		policy.Concurrency, policy.Timeout = 1, 0
	}
	current := maps.Clone(st.settings)
	maps.Copy(current, table.Settings)
	current[settings.TimeZone] = st.Zone().String()
	return source.Request{
		Options: options, Schema: table.Schema, PartitionBy: table.PartitionBy, Dir: table.Dir,
		Settings: source.Options(current), Location: st.Zone(), Threads: st.settings.Threads(),
		Allocator: recycle.Allocator{}, Log: st.log,
	}, policy, err
}

// openWith asks a source for a table. Its columns are the source's, which may be none, and it lasts
// until the statement ends. q is the zero one unless the table serves one query alone.
func (st *statement) openWith(d *registry.Definition, table catalog.Relation, q scan.Query) (*engine.Table, error) {
	req, policy, err := st.request(table)
	if err != nil {
		return nil, err
	}
	o := &engine.Table{Source: d.Name, Policy: policy, Slow: !d.ReadsFiles() && !d.IsDiagnostic()}
	var paths confine.Paths
	if st.config.Confined {
		paths = confine.PathsOf(req.Options)
		st.paths = append(st.paths, paths...)
	}
	err = policy.Call(st.ctx, d.Name, "the schema", func(ctx context.Context) (err error) {
		if opener, ok := d.Source.(scan.QueryOpener); ok {
			o.Table, err = opener.OpenForQuery(ctx, req, q)
		} else {
			o.Table, err = d.Source.Open(ctx, req)
		}
		if err != nil {
			return err
		} else if o.Table == nil {
			return errors.New("it opened neither a table nor gave an error")
		}
		st.onEnd(func() error { return scan.Close(o.Table) })
		if !st.engine.config.Debug {
			o.Policy = policy.For(o.Table)
		}
		st.opened = append(st.opened, o.Table)
		if files, ok := o.Table.(scan.PathHider); ok && st.config.Confined {
			files.HidePaths(paths.Relative)
		}
		o.Columns = o.Schema()
		if o.Columns == nil {
			return nil
		}
		return coltype.CheckColumns(o.Columns)
	})
	return o, err
}

// openEntry opens a table once in a statement.
func (st *statement) openEntry(found *entry) (*engine.Table, error) {
	return st.tables.once(found.key(), func() (*engine.Table, error) { return st.openStored(found) })
}

// openStored opens a table with the columns that it was created with.
func (st *statement) openStored(found *entry) (*engine.Table, error) {
	table := found.Relation
	d, err := st.sources.SourceOf(st.ctx, table)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", table.Name, err)
	}
	fingerprint, err := st.fingerprint(d, table)
	if err != nil {
		return nil, err
	}
	asked := table
	if fingerprint != table.Fingerprint {
		asked.Schema = nil // the code has changed, so its columns may have
	}
	o, err := st.openWith(d, asked, scan.Query{})
	if err != nil || table.Schema == nil {
		return o, err
	}
	if asked.Schema == nil {
		if err := table.CheckSameColumns(o.Columns); err != nil {
			return nil, err
		}
		// This only saves the next comparison, and the catalog may be read-only.
		_ = st.update(found, func(r *catalog.Relation) {
			if r.Fingerprint == table.Fingerprint {
				r.Fingerprint = fingerprint
			}
		})
	}
	if o.Columns != nil && !d.ReadsFiles() { // a format warns as it meets each file
		if extra := format.Lacking(table.Schema.Fields(), coltype.Visible(o.Columns).Fields()); extra != "" {
			st.warnf("data source %s has a column %s that table %s lacks: add it with ALTER TABLE … ADD COLUMN", d.Name, extra, table.Name)
		}
	}
	o.Columns, err = table.KeptColumns(o.Columns)
	return o, err
}

// fingerprint identifies the code that a table's columns come from, if they come from code.
func (st *statement) fingerprint(d *registry.Definition, table catalog.Relation) (string, error) {
	if d.Code == nil || table.Declared {
		return table.Fingerprint, nil
	}
	return st.engine.host.Fingerprint(st.ctx, *d.Code)
}

// discover opens a table that is being defined or refreshed, and notes in it what the source found.
func (st *statement) discover(d *registry.Definition, table *catalog.Relation) (*engine.Table, error) {
	table.Detected = nil
	if !table.Declared {
		table.Schema = nil
	}
	fingerprint, err := st.fingerprint(d, *table)
	if err != nil {
		return nil, err
	}
	o, err := st.openWith(d, *table, scan.Query{})
	if err != nil {
		return nil, err
	}
	if table.Declared {
		kept, err := table.KeptColumns(o.Columns)
		if err != nil {
			return nil, err
		}
		if !d.ReadsFiles() { // files add the columns of their key=value folders
			o.Columns = kept
		}
	}
	table.Schema, table.Fingerprint, table.Detected = o.Columns, fingerprint, detectedOptions(o.Table)
	return o, nil
}

func detectedOptions(table source.Table) (options []catalog.Option) {
	detected := scan.DetectedOptions(table)
	for _, key := range slices.Sorted(maps.Keys(detected)) {
		options = append(options, catalog.Option{Key: key, Value: detected[key]})
	}
	return options
}
