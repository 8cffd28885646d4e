package listing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/engine/coltype"
	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/sql/quote"
	"github.com/sluice/sluice/source"
)

// A Mirror is a DuckDB of its own with an empty copy of each table and view. So every one of DuckDB's ways
// to list them works, with the columns that tools expect of it.
type Mirror struct {
	db   *duck.DB
	conn *duck.Conn
	// definitions has the SQL to show for a table, by whether it is temporary and its name.
	definitions map[string]string
	// isType says which spellings of types DuckDB has taken.
	isType map[string]bool
}

// A Mirrored is a table or a view.
type Mirrored struct {
	catalog.Relation
	// Kind is TABLE or VIEW.
	Kind      string
	Temporary bool
	// Definition is empty if it may not be shown.
	Definition string
}

// NewMirror copies the tables.
func NewMirror(ctx context.Context, tables []Mirrored) (_ *Mirror, err error) {
	m := &Mirror{definitions: map[string]string{}, isType: map[string]bool{}}
	if m.db, err = duck.Open(map[string]string{"threads": "1", "enable_external_access": "false"}); err != nil {
		return nil, err
	}
	if m.conn, err = m.db.Connect(); err != nil {
		m.db.Close()
		return nil, err
	}
	for _, table := range tables {
		if err := errors.Join(ctx.Err(), m.add(table)); err != nil {
			m.Close()
			return nil, fmt.Errorf("listing %s: %w", table.Name, err)
		}
	}
	return m, nil
}

// Close frees it.
func (m *Mirror) Close() {
	m.conn.Close()
	m.db.Close()
}

// placeholder is the column of a table that has none, such as a sink, for DuckDB needs one.
const placeholder = "_c0"

func (m *Mirror) add(table Mirrored) error {
	name, kind := "memory.main."+quote.Ident(table.Name), table.Kind
	if table.Temporary {
		name, kind = "temp.main."+quote.Ident(table.Name), "TEMPORARY "+kind
	}
	if table.Definition != "" {
		m.definitions[fmt.Sprint(table.Temporary, " ", table.Name)] = table.Definition
	}
	var declared, selected, comments []string
	if table.Comment != "" {
		comments = append(comments, fmt.Sprintf("COMMENT ON %s %s IS %s", table.Kind, name, commentText(table.Comment)))
	}
	for _, f := range visibleFields(table.Relation) {
		column, duckType := quote.Ident(f.Name), m.typeOf(f)
		selected = append(selected, "NULL::"+duckType+" AS "+column)
		if !f.Nullable {
			duckType += " NOT NULL"
		}
		declared = append(declared, column+" "+duckType)
		if comment, ok := f.Metadata.GetValue("comment"); ok {
			comments = append(comments, fmt.Sprintf("COMMENT ON COLUMN %s.%s IS %s", name, column, commentText(comment)))
		}
	}
	body := "(" + strings.Join(declared, ", ") + ")"
	if table.Kind == "VIEW" {
		body = "AS SELECT " + strings.Join(selected, ", ")
	}
	for _, statement := range append([]string{"CREATE " + kind + " " + name + " " + body}, comments...) {
		if err := m.conn.Exec(statement); err != nil {
			return err
		}
	}
	return nil
}

func commentText(text string) string { return quote.String(strings.ReplaceAll(text, "\x00", "")) }

func visibleFields(r catalog.Relation) []arrow.Field {
	if r.Schema != nil {
		if fields := coltype.Visible(r.Schema).Fields(); len(fields) > 0 {
			return fields
		}
	}
	return []arrow.Field{{Name: placeholder, Type: arrow.Null, Nullable: true}}
}

// typeOf gives text for a type that no column can have, such as an empty struct, so that the rest is still listed.
func (m *Mirror) typeOf(f arrow.Field) string {
	if source.FormatType(f) == "VARIANT" {
		return "JSON"
	}
	name := quote.Type(f.Type)
	if _, isKnown := m.isType[name]; !isKnown {
		m.isType[name] = m.conn.Exec("SELECT NULL::"+name) == nil
	}
	if !m.isType[name] {
		return "VARCHAR"
	}
	return name
}

// corrections replace what is true only of the copies. Each %s is a map of the definitions.
var corrections = map[string]string{
	"duckdb_tables":            "%s[temporary || ' ' || table_name] AS sql, NULL::BIGINT AS estimated_size",
	"duckdb_views":             "if(internal, sql, %s[temporary || ' ' || view_name]) AS sql",
	"information_schema.views": "%s[(table_catalog = 'temp') || ' ' || table_name] AS view_definition",
	"pg_views":                 "coalesce(%s['true ' || viewname], %[1]s['false ' || viewname]) AS definition",
	"pg_class":                 "-1::FLOAT AS reltuples%.0s",
	"sqlite":                   "coalesce(%s['true ' || name], %[1]s['false ' || name]) AS sql",
}

// Rows runs a listing, and returns SQL that gives the same rows in any DuckDB. name is that of its view
// or function.
func (m *Mirror) Rows(name, query string) (string, error) {
	list := "*"
	if strings.HasPrefix(name, "sqlite_") {
		name = "sqlite"
	}
	if correction, ok := corrections[name]; ok {
		definitions, _ := json.Marshal(m.definitions) // strings always encode
		list = "* REPLACE (" + fmt.Sprintf(correction, "("+quote.String(string(definitions))+"::JSON::MAP(VARCHAR, VARCHAR))") + ")"
	}
	query = "SELECT " + list + " FROM (" + query + ")"
	columns, err := m.conn.Columns(query)
	if err != nil {
		return "", errors.New(err.Error()) // its offset is in a text that the user didn't type
	}
	rows, err := m.conn.Strings("SELECT to_json(listed)::VARCHAR FROM (" + query + ") listed")
	return jsonRows("["+strings.Join(rows, ",")+"]", columns), err
}

// Query is SQL that gives the rows that Batch would hold.
func (c Columns) Query(rows [][]any) string {
	columns, objects := make([]duck.Column, len(c)), make([]map[string]any, len(rows))
	for i, f := range c.Schema().Fields() {
		columns[i] = duck.Column{Name: f.Name, Type: quote.Type(f.Type)}
	}
	for n, row := range rows {
		objects[n] = map[string]any{}
		for i, value := range row {
			if value != "" {
				objects[n][columns[i].Name] = value
			}
		}
	}
	encoded, _ := json.Marshal(objects) // such values always encode
	return jsonRows(string(encoded), columns)
}

// jsonRows holds all the rows in one string, which DuckDB parses far faster than it does VALUES.
func jsonRows(objects string, columns []duck.Column) string {
	fields := make([]string, len(columns))
	for i, column := range columns {
		fields[i] = quote.Ident(column.Name) + " " + strings.ReplaceAll(column.Type, `"NULL"`, "INTEGER")
	}
	structure := quote.String(`"STRUCT(` + strings.ReplaceAll(strings.Join(fields, ", "), `"`, `\"`) + `)[]"`)
	return "SELECT unnest(listed) FROM unnest(from_json(" + quote.String(objects) + ", " + structure + ")) rows(listed)"
}
