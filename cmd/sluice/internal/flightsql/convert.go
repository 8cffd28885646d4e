package flightsql

import (
	"context"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/sluice/sluice/internal/values/javatime"
	"github.com/sluice/sluice/internal/values/reshape"
)

// schemaWithoutEnums has an ENUM sent as text. Given a dictionary, Arrow's JDBC driver shows the indices
// as if they were the values.
func schemaWithoutEnums(schema *arrow.Schema) *arrow.Schema {
	if schema == nil {
		return nil
	}
	return arrow.NewSchema(mapLeaves(schema.Fields(), withoutEnum), new(schema.Metadata()))
}

func withoutEnum(t arrow.DataType) arrow.DataType {
	if t.ID() == arrow.DICTIONARY {
		return arrow.BinaryTypes.String
	}
	return t
}

// mapLeaves changes the types that aren't nested, at every depth.
func mapLeaves(fields []arrow.Field, change func(arrow.DataType) arrow.DataType) []arrow.Field {
	return reshape.MapLeaves(fields, func(f arrow.Field) arrow.Field {
		if t, ok := f.Type.(arrow.UnionType); ok {
			f.Type = arrow.UnionOf(t.Mode(), mapLeaves(t.Fields(), change), t.TypeCodes())
		} else {
			f.Type = change(f.Type)
		}
		return f
	})
}

// convertBatch gives a batch a schema that was made from its own, by schemaWithoutEnums or by a dialect.
// The caller releases it.
func convertBatch(batch arrow.RecordBatch, schema *arrow.Schema) arrow.RecordBatch {
	columns := make([]arrow.Array, batch.NumCols())
	for i, column := range batch.Columns() {
		data := convertData(column.Data(), schema.Field(i).Type)
		columns[i] = array.MakeFromData(data)
		data.Release()
		defer columns[i].Release()
	}
	return array.NewRecordBatch(schema, columns, batch.NumRows())
}

func convertData(data arrow.ArrayData, to arrow.DataType) arrow.ArrayData {
	switch from := data.DataType(); {
	case from.ID() == arrow.DICTIONARY:
		return enumText(data)
	case arrow.IsUnsignedInteger(from.ID()) && to.ID() != from.ID():
		return widened(data, to)
	case isWallClock(from) && !isWallClock(to):
		return instants(data, to.(*arrow.TimestampType))
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = convertData(child, to.(arrow.NestedType).Fields()[i].Type)
		defer children[i].Release()
	}
	return array.NewData(to, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

func widened(data arrow.ArrayData, to arrow.DataType) arrow.ArrayData {
	narrow := array.MakeFromData(data)
	defer narrow.Release()
	wide, err := compute.CastArray(context.Background(), narrow, compute.SafeCastOptions(to))
	if err != nil {
		panic(err) // the type holds every value
	}
	return wide.Data()
}

func isWallClock(t arrow.DataType) bool {
	timestamp, ok := t.(*arrow.TimestampType)
	return ok && timestamp.TimeZone == ""
}

// instants gives the moments at which a zone's clocks show the given times. dialectOf has checked the zone.
func instants(data arrow.ArrayData, to *arrow.TimestampType) arrow.ArrayData {
	zone, err := javatime.LoadZone(to.TimeZone)
	if err != nil {
		panic(err)
	}
	walls := array.NewTimestampData(data)
	defer walls.Release()
	perSecond := int64(time.Second / to.Unit.Multiplier())
	margin := arrow.Timestamp(24 * 60 * 60 * perSecond)
	moments := array.NewTimestampBuilder(memory.DefaultAllocator, to)
	for i, wall := range walls.TimestampValues() {
		if walls.IsNull(i) {
			moments.AppendNull()
			continue
		}
		if wall < math.MaxInt64-margin && wall > math.MinInt64+margin { // infinity stays
			micros := wall.ToTime(to.Unit).UnixMicro()
			wall += arrow.Timestamp((javatime.ToInstant(micros, zone) - micros) / 1e6 * perSecond)
		}
		moments.Append(wall)
	}
	return moments.NewArray().Data()
}

func enumText(data arrow.ArrayData) arrow.ArrayData {
	enum := array.NewDictionaryData(data)
	defer enum.Release()
	text := array.NewStringBuilder(memory.DefaultAllocator)
	for i := range enum.Len() {
		// Under a NULL list or struct, the index may be anything.
		if at := enum.GetValueIndex(i); enum.IsNull(i) || at >= enum.Dictionary().Len() {
			text.AppendNull()
		} else {
			text.Append(enum.Dictionary().ValueStr(at))
		}
	}
	return text.NewArray().Data()
}
