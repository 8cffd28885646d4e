package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/session/confine"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/suggest"
)

const maxViewDepth = 100

// A scope gives meaning to the names in a statement, or in one of the views that it reads. It
// implements engine.Names.
type scope struct {
	st     *statement
	parent *scope
	view   *entry // nil for the statement's own, and nameless for a flow's
	where  engine.Where
}

// An entry is a table or view of the catalog, or a temporary one, which ends with its session.
type entry struct {
	catalog.Relation
	persistent bool
	// duckTable has the rows of a temporary table, which has neither a source nor a query.
	duckTable string
}

func (e *entry) key() string { return fmt.Sprint("table ", e.persistent, " ", fold(e.Name)) }

// find returns nil for a name that is no table or view. A temporary one hides a stored one, except
// from a stored view, which must mean the same in every session.
func (s *scope) find(name string) (*entry, error) {
	if t := s.st.temporary[fold(name)]; t != nil && (s.view == nil || !s.view.persistent) {
		return new(*t), nil
	}
	if renamed := s.st.flow.table(name); renamed != nil && s.parent == nil {
		return renamed, nil
	}
	return s.st.stored.once(fold(name), func() (*entry, error) {
		relation, found, err := s.st.engine.catalog.Relation(s.st.ctx, name)
		if !found || err != nil {
			return nil, err
		}
		return &entry{Relation: relation, persistent: true}, nil
	})
}

func (s *scope) need(name string) (*entry, error) {
	found, err := s.find(name)
	if found == nil && err == nil {
		err = s.unknown(name)
	}
	return found, err
}

func (s *scope) mayBeView(name string) bool {
	found, err := s.find(name)
	return err != nil || found != nil && found.View
}

func (s *scope) unknown(name string) error {
	var names []string
	entries, _ := s.st.listEntries() // only for a hint
	for _, e := range entries {
		names = append(names, e.Name)
	}
	nearest, isNear := suggest.Nearest(name, names)
	d, _ := s.st.sources.Find(s.st.ctx, name, false)
	message := fmt.Sprintf("there is no table or view %q", name)
	switch {
	case s.st.temporary[fold(name)] != nil && s.st.flow != nil:
		message = fmt.Sprintf("%q is temporary, so a flow can't use it: make it last", name)
	case s.st.temporary[fold(name)] != nil:
		message = fmt.Sprintf("%q is temporary, so a view that lasts can't use it: make this view TEMPORARY too, or that one last", name)
	case d != nil && !s.st.config.Confined:
		message += fmt.Sprintf(", but there is such a data source: write %s(), or CREATE TABLE … USING %[1]s", name)
	case isNear:
		message += fmt.Sprintf(": did you mean %s?", nearest)
	case strings.ContainsAny(name, "./") && !s.st.config.Confined:
		message += fmt.Sprintf(": to read files with no known ending, name their format, as in csv(%s)", sql.QuoteString(name))
	default:
		message += ": SHOW TABLES lists them"
	}
	return &engine.UnknownError{Name: name, Message: message}
}

func (s *scope) Has(name string) (bool, error) {
	if s.st.given[name] != nil {
		return true, nil
	}
	found, err := s.find(name)
	return found != nil || s.st.sources.Claimant(name) != "" || s.st.temporary[fold(name)] != nil, err
}

func (s *scope) Open(name string) (*engine.Relation, error) {
	if given := s.st.given[name]; given != nil {
		return given, nil
	}
	if err := s.checkDepth(name); err != nil {
		return nil, err
	}
	found, err := s.find(name)
	switch {
	case err != nil:
		return nil, err
	case found == nil && s.st.sources.Claimant(name) != "":
		return s.openPath(name)
	case found == nil:
		return nil, s.unknown(name)
	}
	return s.st.relations.once(found.key(), func() (*engine.Relation, error) {
		relation := &engine.Relation{Name: found.Name, Alias: found.Name}
		switch {
		case found.View:
			relation.View = &engine.View{Query: found.Query, Columns: found.Columns, Names: &scope{st: s.st, parent: s, view: found}}
		case found.duckTable != "":
			relation.Query = "FROM " + found.duckTable
		default:
			o, err := s.st.openEntry(found)
			if err != nil {
				return nil, err
			}
			return relation, s.st.makeReadable(relation, o)
		}
		return relation, nil
	})
}

// checkDepth refuses a view that reads itself, at whatever remove.
func (s *scope) checkDepth(name string) error {
	var chain []string
	for around := s; around != nil && around.view != nil; around = around.parent {
		if around.view.Name == "" {
			break // a flow
		}
		chain = append(chain, around.view.Name)
		// A stored view can't see a temporary one, so there the same name may mean another.
		if fold(around.view.Name) == fold(name) && (around.view.persistent || !s.view.persistent) {
			slices.Reverse(chain)
			return fmt.Errorf("view %s reads itself (%s → %[1]s): give the new view another name", name, strings.Join(chain, " → "))
		}
	}
	if len(chain) > maxViewDepth {
		return fmt.Errorf("views are nested more than %d deep: store one of them as a table", maxViewDepth)
	}
	return nil
}

func (s *scope) Where(w engine.Where) engine.Names {
	filtered := *s
	filtered.where = w
	return &filtered
}

func (s *scope) openPath(path string) (*engine.Relation, error) {
	return s.call(s.st.sources.Claimant(path), []sql.Option{{Key: "path", Value: secret.Literal(path)}}, sql.QuoteString(path), sql.PathAlias(path))
}

func (s *scope) IsSource(name string, search bool) (bool, error) {
	d, err := s.st.sources.Find(s.st.ctx, name, search && !s.st.config.Confined)
	return d != nil, err
}

func (s *scope) Call(name string, options []sql.Option) (*engine.Relation, error) {
	return s.call(name, options, name+"(…)", callAlias(name))
}

func callAlias(name string) string { return name[strings.LastIndex(name, ".")+1:] }

func (s *scope) call(name string, options []sql.Option, title, alias string) (*engine.Relation, error) {
	if s.st.config.Confined {
		return nil, confine.NotAllowed("reading " + title + ", which is not a table of the catalog,")
	}
	table := catalog.Relation{Name: title, Source: name, Options: options}
	if s.view != nil {
		table.Dir, table.Settings = s.view.Dir, s.view.Settings
	}
	q := scan.Query{Filters: s.where.Filters}
	if s.st.isQuery && s.view == nil {
		q.MayPresume, q.Refuted = s.st.mayPresume, s.st.refuted
		q.Use = func() scan.ColumnUse { return s.st.run.Load().ColumnUse(alias, s.mayBeView) }
	}
	key := fmt.Sprintf("call %q %q %q %q %q %q %t", fold(name), alias, options, table.Dir, table.Settings, s.where.Text, q.Use != nil)
	return s.st.relations.once(key, func() (*engine.Relation, error) {
		d, err := s.st.sources.Need(s.st.ctx, name)
		if err != nil {
			return nil, err
		}
		o, err := s.st.openWith(d, table, q)
		if err != nil {
			return nil, err
		}
		relation := &engine.Relation{Name: title, Alias: alias}
		s.st.lastCall = o
		return relation, s.st.makeReadable(relation, o)
	})
}

// makeReadable says how a query reads an opened table.
func (st *statement) makeReadable(relation *engine.Relation, table *engine.Table) error {
	if table.Columns == nil {
		return fmt.Errorf("data source %s has no schema, so %s can't be read: give it a schema(), or list the columns in CREATE TABLE", table.Source, relation.Name)
	}
	if files, ok := table.Table.(scan.SQLTable); ok {
		st.checks = append(st.checks, files.Verify)
		table.AsSQL = !st.config.Confined // whose DuckDB can open no file
	}
	relation.Table = table
	return nil
}

func (s *scope) Vet(text *sql.Text) error {
	if !s.st.config.Confined {
		return nil
	}
	return s.st.engine.confined.Vet(text)
}
