package flightsql

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/source"
)

// The Python client makes each request as one DoExchange, the only call of pyarrow's that can be
// cancelled at any moment. The descriptor is a request as JSON, and the client's stream holds any
// arguments or rows. The server sends any rows, and then a reply as JSON in a message's metadata.
// This is private to the two, and exchangeVersion keeps them in step.
const exchangeVersion = 1

type request struct {
	Version int    `json:"version"`
	Op      string `json:"op"`
	SQL     string `json:"sql"`
	Limit   *int64 `json:"limit"`
	// Name is that of the temporary table or view to make.
	Name    string       `json:"name"`
	Replace bool         `json:"replace"`
	Source  string       `json:"source"`
	Options []sql.Option `json:"options"`
	// Columns are in Spark's DDL, and Schema is Spark's JSON. The stream's schema is a third way.
	Columns string          `json:"columns"`
	Schema  json.RawMessage `json:"schema"`
	Pickle  []byte          `json:"pickle"`
	Python  string          `json:"python"`
}

type reply struct {
	Error string `json:"error,omitempty"` // here, since a gRPC status is too short for a traceback
	// Code is the name of the error's gRPC code. Line and Column place it in the statement, if that is known.
	Code   string `json:"code,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	// Query is the statement without comments around it, if it is a query that has yet to run.
	Query string `json:"query,omitempty"`
	// Rows says that a schema was sent, though perhaps no batch.
	Rows bool `json:"rows,omitempty"`
	// Text says that the rows are best shown as they are, not as a table.
	Text bool `json:"text,omitempty"`
	// Kept says that the cookie must now start with keptPrefix.
	Kept bool `json:"kept,omitempty"`
	// Written is the number of rows that the statement wrote or changed.
	Written int64 `json:"written,omitempty"`
	// Counts are the one row of a statement that reports them.
	Counts *counts `json:"counts,omitempty"`
}

// counts have the names that Delta Lake gives them on Spark.
type counts struct {
	Affected int64  `json:"num_affected_rows"`
	Updated  *int64 `json:"num_updated_rows,omitempty"`
	Deleted  *int64 `json:"num_deleted_rows,omitempty"`
	Inserted *int64 `json:"num_inserted_rows,omitempty"`
}

// countsOf gives none for INSERT and CREATE TABLE … AS, whose result is empty, as on Spark.
func countsOf(statement string, out outcome) *counts {
	if c := out.changes; c != nil {
		return &counts{out.written, &c.Updated, &c.Deleted, &c.Inserted}
	}
	switch parsed, _ := sql.Parse(statement, func(string) (*string, bool) { return new("0"), true }); parsed.(type) {
	case *sql.Copy, *sql.Optimize, *sql.RefreshFlow:
		return &counts{Affected: out.written}
	}
	return nil
}

type exchange struct {
	*server
	request
	ctx    context.Context
	input  array.RecordReader
	given  arguments
	output flight.DataStreamWriter
	reply  reply
}

func (s *service) DoExchange(stream flight.FlightService_DoExchangeServer) error {
	input, err := flight.NewRecordReader(stream, ipc.WithDelayReadSchema(true))
	if err != nil {
		return err
	}
	e := exchange{server: s.server, ctx: stream.Context(), input: input, output: stream}
	if err := json.Unmarshal(input.LatestFlightDescriptor().GetCmd(), &e.request); err != nil {
		return errors.New("DoExchange serves only sluice's Python package: use Flight SQL")
	}
	// pyarrow loses a reply that comes while it is still writing, though not a status. So a reply waits
	// for the end of the client's stream, and any failure before that is a status.
	if e.Version != exchangeVersion {
		return errors.New("the Python package and the server are of different versions: install the same version of both")
	}
	if e.Op == "upload" {
		err = e.change("createDataFrame", e.upload)
	} else if e.given, err = readArguments(input, e.limits.requestBytes); err == nil {
		if failure := e.do(); failure != nil {
			e.reply = failureReply(failure)
		}
	}
	if err != nil {
		return err
	}
	data, err := json.Marshal(e.reply)
	if err != nil {
		return err
	}
	return stream.Send(&flight.FlightData{AppMetadata: data})
}

func failureReply(err error) reply {
	r := reply{Error: message(err), Code: codeOf(err).String()}
	if placed, ok := errors.AsType[*locatedError](err); ok {
		r.Line, r.Column = placed.line, placed.column
	}
	return r
}

func (e *exchange) do() error {
	switch e.Op {
	case "open":
		return nil
	case "close":
		_, err := e.CloseSession(e.ctx, nil)
		return err
	case "sql":
		return e.analyzeOrRun()
	case "fetch":
		if e.Limit != nil { // in the SQL, where it can be pushed into the sources
			return unlocated(e.execute(limited(e.SQL, *e.Limit)))
		}
		return e.execute(e.SQL)
	case "view":
		return e.createView()
	case "register":
		return e.change("dataSource.register", e.register)
	}
	return fmt.Errorf("unknown request %q", e.Op)
}

// analyzeOrRun does as Spark does: a query is only checked, and any other statement runs at once.
func (e *exchange) analyzeOrRun() error {
	e.SQL = withDollars(e.SQL, e.given.names)
	parsed, _ := sql.Parse(e.SQL, nil) // the engine reports any fault
	query, ok := parsed.(*sql.Query)
	if !ok {
		return e.execute(e.SQL)
	}
	e.reply.Query = query.Text
	columns, params, err := e.describe(e.ctx, e.SQL)
	if len(e.given.names) > 0 && err != nil { // it may need its arguments' types, as ? - INTERVAL 1 DAY does
		return unlocated(e.execute(limited(query.Text, 0)))
	}
	if err != nil {
		return err
	}
	if params.NumFields() > len(e.given.names) {
		return fmt.Errorf("the statement has %d parameters, and args has %d values", params.NumFields(), len(e.given.names))
	}
	e.reply.Rows = true
	return flight.NewRecordWriter(e.output, ipc.WithSchema(columns)).Close()
}

func limited(query string, rows int64) string {
	return fmt.Sprintf("FROM (%s\n) LIMIT %d", query, rows)
}

func (e *exchange) execute(statement string) error {
	args, err := e.given.only(e.given.names)
	if err != nil {
		return err
	}
	out, err := e.run(e.ctx, statement, args, schemaWithoutEnums)
	if out.result != nil {
		e.reply.Rows, e.reply.Text = true, out.result.isText
		return out.result.send(e.ctx, e.output)
	}
	e.reply.Kept, e.reply.Written, e.reply.Counts = err == nil, out.written, countsOf(statement, out)
	return err
}

// createView defines a temporary view over a source.
func (e *exchange) createView() error {
	schema, err := e.declaredSchema()
	if err != nil {
		return err
	}
	statement := "CREATE "
	if e.Replace {
		statement += "OR REPLACE "
	}
	statement += "TEMPORARY VIEW " + sql.QuoteIdent(e.Name)
	if schema != nil {
		statement += " (" + source.FormatSchema(schema) + ")"
	}
	options := make([]string, len(e.Options))
	for i, option := range e.Options {
		options[i] = sql.QuoteString(option.Key) + " " + sql.QuoteString(option.Value)
	}
	statement += " USING " + sql.QuoteString(e.Source) + " OPTIONS (" + strings.Join(options, ", ") + ")"
	_, err = e.update(e.ctx, statement, nil)
	e.reply.Kept = err == nil
	return unlocated(err)
}

func (e *exchange) declaredSchema() (*arrow.Schema, error) {
	switch {
	case e.Columns != "":
		return source.ParseSchema(e.Columns)
	case e.Schema != nil:
		return source.SchemaFromJSON(e.Schema)
	}
	return e.input.Schema(), nil
}

// change lends the session to a request that adds to it what no statement could.
func (e *exchange) change(what string, apply func(*lease) error) error {
	if !e.FullRights {
		return fault.Denied.Errorf("%s needs a server that was started with --full-rights", what)
	}
	_, err := e.write(e.ctx, func(l *lease) (int64, error) { return 0, apply(l) })
	e.reply.Kept = err == nil
	return err
}

func (e *exchange) register(l *lease) error {
	python := e.Python
	if _, err := os.Stat(python); err != nil { // the client is on another machine
		python = ""
	}
	return l.RegisterClass(l.ctx, e.Pickle, python)
}

// upload streams the client's rows into a temporary table, which counts towards the engine's memory
// limit and can spill.
func (e *exchange) upload(l *lease) error {
	_, err := l.Ingest(l.ctx, e.Name, &checkedReader{RecordReader: e.input}, sluice.IngestOptions{Create: true, Temporary: true})
	return err
}
