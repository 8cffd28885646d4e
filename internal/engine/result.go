package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/sql/quote"
	"github.com/sluice/sluice/internal/values/reshape"
)

// A Shape may compute other columns from a query's, which it calls #1, #2 and so on. It returns
// none to keep them. The schema is nil unless all are Exportable.
type Shape func(columns []duck.Column, schema *arrow.Schema) (selectList []string, err error)

// Displayable is the Shape that turns what Arrow can't hold into text.
func Displayable(columns []duck.Column, schema *arrow.Schema) ([]string, error) {
	if schema != nil {
		return nil, nil
	}
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = fmt.Sprint("#", i+1)
		if column.Type == "VARIANT" {
			list[i] += "::JSON"
		} else if !column.Exportable {
			list[i] += "::VARCHAR"
		}
		list[i] += " AS " + quote.Ident(column.Name)
	}
	return list, nil
}

// A Result streams a query's rows.
type Result struct {
	// Columns are the query's own, before any Shape.
	Columns []duck.Column
	Schema  *arrow.Schema

	bind *bind
	duck *duck.Result
}

// Query starts the query. Its rows can be read until the run is closed. interactive says that somebody
// is waiting for the first of them.
func (r *Run) Query(shape Shape, interactive bool) (*Result, error) {
	r.interactive = interactive
	if err := r.makePlan(toExecute); err != nil {
		return nil, err
	}
	result, err := r.startShaped(shape)
	if err == nil {
		r.result = result.duck
		result.bind.release()
	}
	return result, err
}

// startShaped binds a second time if shape changes the columns. The plan still holds then, for a
// projection needs no more of a scan than the query under it does.
func (r *Run) startShaped(shape Shape) (*Result, error) {
	plain, err := r.startDescribed()
	if err != nil {
		return nil, err
	}
	list, err := shape(plain.Columns, plain.Schema)
	if err == nil && list == nil {
		return plain, nil
	}
	plain.drop()
	if err != nil {
		return nil, err
	}
	r.nestIn("SELECT " + strings.Join(list, ", "))
	shaped, err := r.startDescribed()
	if err == nil {
		shaped.Columns = plain.Columns
	}
	return shaped, err
}

func (r *Run) startDescribed() (*Result, error) {
	result, err := r.start()
	if err != nil {
		return nil, err
	}
	if r.buffering.skipsResult && r.interactive {
		result.duck.BeforeStep = r.leaveWaitingToOthers
	}
	if err := result.describe(r.Zone); err != nil {
		result.drop()
		return nil, result.bind.explainError(err)
	}
	return result, nil
}

func (result *Result) describe(zone string) (err error) {
	if result.Columns, err = result.duck.Columns(); err != nil {
		return err
	}
	if slices.ContainsFunc(result.Columns, func(c duck.Column) bool { return !c.Exportable }) {
		return nil
	}
	schema, err := result.duck.Schema()
	if err != nil {
		return err
	}
	result.Schema = inZone(schema, zone)
	result.duck.Relabel(result.Schema)
	return nil
}

func inZone(schema *arrow.Schema, zone string) *arrow.Schema {
	fields := reshape.MapLeaves(schema.Fields(), func(f arrow.Field) arrow.Field {
		if t, ok := f.Type.(*arrow.TimestampType); ok && t.TimeZone != "" {
			f.Type = &arrow.TimestampType{Unit: t.Unit, TimeZone: zone}
		}
		return f
	})
	return arrow.NewSchema(fields, nil)
}

// Next returns a batch for the caller to release, or nil at the end.
func (result *Result) Next() (arrow.RecordBatch, error) {
	if err := result.bind.cause(); err != nil {
		return nil, err
	}
	batch, err := result.duck.Next()
	if err != nil {
		return nil, result.bind.explainError(err)
	}
	return batch, nil
}

// A Signature is what a query takes and gives.
type Signature struct {
	Columns []duck.Column
	Schema  *arrow.Schema
	// Params has the types that DuckDB could work out, by name in lower case.
	Params map[string]arrow.DataType
	// FromRows says that the query is a PIVOT whose columns depend on the rows.
	FromRows bool
}

// Describe binds the query, and reads nothing unless it is a PIVOT without IN. The run's parameters
// stand in where DuckDB can't work out a type.
func (r *Run) Describe() (Signature, error) {
	if err := r.makePlan(toDescribe); err != nil {
		return Signature{}, err
	}
	s := Signature{Params: map[string]arrow.DataType{}, FromRows: r.kind == duck.Several}
	if !s.FromRows {
		b := r.newBind("", "")
		var bound duck.Signature
		err := b.run(func() (err error) {
			bound, err = b.Conn.Bind(b.sql)
			return err
		})
		if err != nil {
			return s, b.explainError(err)
		}
		for _, p := range bound.Params {
			if t, ok := paramTypes[p.Type]; ok {
				s.Params[strings.ToLower(p.Name)] = t
			}
		}
		if bound.Schema != nil {
			s.Columns, s.Schema = bound.Columns, inZone(bound.Schema, r.Zone)
			return s, nil
		}
	}
	result, err := r.startShaped(Displayable)
	if err != nil {
		return s, err
	}
	result.drop()
	s.Columns, s.Schema = result.Columns, result.Schema
	return s, nil
}

// paramTypes are the widest of their kind, so that a driver that casts to them rounds nothing.
var paramTypes = map[string]arrow.DataType{
	"BOOLEAN": arrow.FixedWidthTypes.Boolean,
	"TINYINT": arrow.PrimitiveTypes.Int64, "SMALLINT": arrow.PrimitiveTypes.Int64,
	"INTEGER": arrow.PrimitiveTypes.Int64, "BIGINT": arrow.PrimitiveTypes.Int64,
	"FLOAT": arrow.PrimitiveTypes.Float64, "DOUBLE": arrow.PrimitiveTypes.Float64,
	"VARCHAR": arrow.BinaryTypes.String, "BLOB": arrow.BinaryTypes.Binary,
	"DATE":                     arrow.FixedWidthTypes.Date32,
	"TIMESTAMP":                &arrow.TimestampType{Unit: arrow.Microsecond},
	"TIMESTAMP WITH TIME ZONE": arrow.FixedWidthTypes.Timestamp_us,
}
