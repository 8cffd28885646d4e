package duck

// #include "duckdb.h"
import "C"

import (
	"errors"
	"slices"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Param is a value for $Name. The first ? is $1.
type Param struct {
	Name  string
	Value any
}

// parse reads the one statement in sql.
func (conn *Conn) parse(c *call, sql string) C.ref {
	if conn.parsed != nil && conn.parsedText == sql {
		statement := conn.parsed
		conn.parsed = nil
		return statement
	}
	if strings.IndexByte(sql, 0) >= 0 {
		must(errors.New("the statement holds a NUL character; write it as chr(0)"))
	}
	var statements, first, second C.ref
	c.check(C.duckdb_v2_parse_sql(conn.ref, c.str(sql+"\x00").ptr, false, &statements, &c.err))
	defer C.duckdb_v2_statement_iterator_destroy(&statements)
	c.check(C.duckdb_v2_statement_iterator_next(statements, &first, &c.err))
	err := try(func(c *call) { c.check(C.duckdb_v2_statement_iterator_next(statements, &second, &c.err)) })
	if err != nil || first == nil || second != nil {
		C.duckdb_v2_sql_statement_destroy(&first)
		C.duckdb_v2_sql_statement_destroy(&second)
		must(errors.New("expected exactly one statement"))
	}
	return first
}

// A Kind says what a statement does.
type Kind int

// The kinds that only read. A PIVOT without IN is Several: it first runs a query for its columns.
const (
	Select  Kind = 1
	Several Kind = 27
)

// KindOf parses sql, and keeps that for the next statement with the same text.
func (conn *Conn) KindOf(sql string) (Kind, error) {
	var kind C.int
	err := try(func(c *call) {
		conn.dropParsed()
		conn.parsed, conn.parsedText = conn.parse(c, sql), sql
		c.check(C.duckdb_v2_sql_statement_get_type(conn.parsed, &kind, &c.err))
	})
	return Kind(kind), err
}

func (conn *Conn) dropParsed() {
	statement := conn.parsed
	conn.parsed = nil
	C.duckdb_v2_sql_statement_destroy(&statement)
}

// A Signature is what a statement takes and gives.
type Signature struct {
	Columns []Column
	Params  []Column
	Schema  *arrow.Schema // of Columns; nil unless all are Exportable
}

// Bind resolves the names and types in sql, and runs nothing.
func (conn *Conn) Bind(sql string) (s Signature, err error) {
	err = conn.bind(sql, func(c *call, columns, params C.ref) {
		s.Columns, s.Params = describe(c, columns), describe(c, params)
		if !slices.ContainsFunc(s.Columns, func(c Column) bool { return !c.Exportable }) {
			exporter, schema := conn.db.newExporter(c, columns)
			C.duckdb_v2_arrow_exporter_destroy(&exporter)
			s.Schema = schema
		}
	})
	return s, err
}

// Columns is Bind for the columns alone, and takes less time.
func (conn *Conn) Columns(sql string) (all []Column, err error) {
	err = conn.bind(sql, func(c *call, columns, _ C.ref) { all = describe(c, columns) })
	return all, err
}

func (conn *Conn) bind(sql string, read func(c *call, columns, params C.ref)) error {
	return try(func(c *call) {
		statement := conn.parse(c, sql)
		defer C.duckdb_v2_sql_statement_destroy(&statement)
		var columns, params C.ref
		c.check(C.duckdb_v2_statement_bind(conn.ref, statement, &columns, &params, &c.err))
		defer C.duckdb_v2_schema_destroy(&columns)
		defer C.duckdb_v2_schema_destroy(&params)
		read(c, columns, params)
	})
}

// Query starts the one statement in sql. The result must be closed before the next.
func (conn *Conn) Query(sql string, params ...Param) (*Result, error) {
	result := &Result{conn: conn}
	err := try(func(c *call) {
		statement := conn.parse(c, sql)
		defer C.duckdb_v2_sql_statement_destroy(&statement)
		names, values := make([]string, len(params)), make([]C.ref, len(params))
		defer destroyValues(values)
		for i, p := range params {
			names[i], values[i] = p.Name, newValue(c, conn.factory, p.Value)
		}
		var ref C.ref
		c.check(C.duckdb_v2_statement_execute(conn.ref, statement, c.strs(names), unsafe.SliceData(values), C.idx(len(params)), &ref, &c.err))
		result.ref = ref
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// Exec runs the one statement in sql to its end.
func (conn *Conn) Exec(sql string, params ...Param) error {
	result, err := conn.Query(sql, params...)
	if err != nil {
		return err
	}
	defer result.Close()
	return result.eachChunk(func(*call, C.ref) {})
}

// Value runs a statement that gives one row, and returns its last value.
func (conn *Conn) Value(sql string, params ...Param) (last any, err error) {
	result, err := conn.Query(sql, params...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	return result.Value()
}

// Strings runs a query and returns its last column as text.
func (conn *Conn) Strings(sql string, params ...Param) ([]string, error) {
	result, err := conn.Query(sql, params...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	var texts []string
	for {
		batch, err := result.Next()
		if batch == nil {
			return texts, err
		}
		column := batch.Column(int(batch.NumCols()) - 1)
		for i := range column.Len() {
			texts = append(texts, strings.Clone(column.ValueStr(i)))
		}
		batch.Release()
	}
}
