package session

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/session/confine"
	"github.com/sluice/sluice/internal/session/flow"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/source"
)

// allowLook lets a statement that only shows rows read the first batch of a stream.
func (st *statement) allowLook(parsed sql.Statement) {
	switch parsed.(type) {
	case *sql.Query, *sql.Explain, *sql.Describe:
		st.stream = st.look
	}
}

func (st *statement) look(table *entry) (*engine.Table, error) {
	if st.config.Confined { // a source may consume what it reads
		return nil, confine.NotAllowed("FROM STREAM")
	}
	o, err := st.openStream(table)
	if err != nil {
		return nil, err
	}
	first, err := flow.NewLook(st.ctx, o.Source, o.Table, o.Policy)
	st.onEnd(first.Close)
	return withRows(o, first), err
}

// withRows returns a table that has other rows.
func withRows(o *engine.Table, rows source.Table) *engine.Table {
	other := *o
	other.Table, other.AsSQL = rows, false
	return &other
}

// openStream opens a table, or a source call, which has no name. That of a call of files keeps the columns
// that were first found, since later the folder may be empty.
func (st *statement) openStream(table *entry) (*engine.Table, error) {
	if table.Name != "" {
		return st.openStored(table)
	}
	d, err := st.sources.SourceOf(st.ctx, table.Relation)
	if err != nil {
		return nil, err
	}
	if d.ReadsFiles() && table.Schema == nil {
		return st.discover(d, &table.Relation)
	}
	return st.openWith(d, table.Relation, scan.Query{})
}

// IsStream takes STREAM for a table if there is one of that name. A flow must go on when such a table is made,
// so there it is enough that a table or a source follows.
func (s *scope) IsStream(next string, isCall bool) (bool, error) {
	isTable, err := s.Has("stream")
	switch {
	case !isTable || err != nil:
		return err == nil, err
	case s.st.flow == nil || s.parent != nil:
		return false, nil
	case isCall:
		return s.IsSource(next, false)
	}
	return s.Has(next)
}

func (s *scope) Stream(name string, options []sql.Option) (*engine.Relation, error) {
	if s.st.stream == nil || s.parent != nil {
		return nil, errors.New("FROM STREAM is for the query of a flow, or for a SELECT that looks at the first batch: use CREATE FLOW name AS INSERT INTO …")
	}
	relation := &engine.Relation{Name: "STREAM " + name, Alias: callAlias(name)}
	var table *entry
	var err error
	if options == nil {
		if table, err = s.find(name); err != nil {
			return nil, err
		}
	}
	switch {
	case table != nil && table.Source == "":
		return nil, fmt.Errorf("%s is defined by a query, so it is no stream: name a table of a source, and put the query in the flow", table.Name)
	case table == nil && options == nil && s.st.sources.Claimant(name) == "":
		return nil, s.unknown(name)
	case table == nil && options == nil:
		relation.Alias, options = sql.PathAlias(name), []sql.Option{{Key: "path", Value: secret.Literal(name)}}
		name = s.st.sources.Claimant(name)
	}
	if table == nil {
		if table, err = s.st.defineCall(name, options); err != nil {
			return nil, err
		}
	}
	o, err := s.st.stream(table)
	if err != nil {
		return nil, err
	}
	return relation, s.st.makeReadable(relation, o)
}

// defineCall makes a definition of a source call, which means the same from any folder.
func (st *statement) defineCall(name string, options []sql.Option) (*entry, error) {
	if st.flow != nil && st.flow.from != nil {
		return st.flow.from, nil
	}
	if st.config.Confined {
		return nil, confine.NotAllowed("FROM STREAM")
	}
	d, err := st.sources.Need(st.ctx, name)
	if err != nil {
		return nil, err
	}
	table, err := st.newTable(&sql.CreateTable{Options: options}, d)
	return &entry{Relation: table}, err
}
