package duck

// #include "running.h"
import "C"

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"
)

// ChunkRows is the most rows that DuckDB handles at a time.
const ChunkRows = 2048

const resultBatchRows = 4 * ChunkRows

// A Result streams a statement's rows.
//
// It fetches chunks and converts them itself, because DuckDB's own Arrow result holds rows back
// until a batch is full.
type Result struct {
	// BeforeStep, if set, makes the result hand on each chunk as it comes. It is called before this
	// thread may run one of the query's tasks, unless chunks are coming full.
	BeforeStep func()

	conn     *Conn
	ref      C.ref
	exporter C.ref
	schema   *arrow.Schema
	first    C.ref // a chunk fetched early, to learn the columns
	flowing  bool  // the last chunk was full
	ended    bool
}

// Columns describes the result. For a statement of kind Several it waits for the first rows.
func (r *Result) Columns() (columns []Column, err error) {
	err = try(func(c *call) {
		schema := r.duckSchema(c)
		defer C.duckdb_v2_schema_destroy(&schema)
		columns = describe(c, schema)
	})
	return columns, err
}

func (r *Result) duckSchema(c *call) (schema C.ref) {
	get := func(c *call) { c.check(C.duckdb_v2_result_get_schema(r.ref, &schema, &c.err)) }
	if try(get) != nil {
		r.first = r.nextChunk(c)
		get(c)
	}
	return schema
}

// Schema is that of the batches. Instants have the database's zone, not the connection's.
func (r *Result) Schema() (*arrow.Schema, error) {
	if r.schema != nil {
		return r.schema, nil
	}
	err := try(func(c *call) {
		schema := r.duckSchema(c)
		defer C.duckdb_v2_schema_destroy(&schema)
		r.exporter, r.schema = r.conn.db.newExporter(c, schema)
	})
	return r.schema, err
}

// Plan is what EXPLAIN (FORMAT json) would give, under an operator that collects the result. It is nil if DuckDB
// can't give it, and may be asked for only before the first rows are.
func (r *Result) Plan() []byte {
	plan := C.sluice_running_plan(r.conn.ref)
	if plan == nil {
		return nil
	}
	defer C.free(unsafe.Pointer(plan))
	return []byte(C.GoString(plan))
}

// Relabel gives later batches a schema that differs from Schema only in names, zones and metadata.
func (r *Result) Relabel(schema *arrow.Schema) { r.schema = schema }

// Next returns a batch for the caller to release, or nil at the end.
func (r *Result) Next() (batch arrow.RecordBatch, err error) {
	if _, err := r.Schema(); err != nil {
		return nil, err
	}
	err = try(func(c *call) {
		array := (*C.arrow_array)(C.calloc(1, C.sizeof_arrow_array))
		defer C.free(unsafe.Pointer(array))
		for {
			c.check(C.duckdb_v2_arrow_exporter_next_array(r.exporter, array, &c.err))
			if array.release != nil {
				imported, err := cdata.ImportCRecordBatchWithSchema((*cdata.CArrowArray)(unsafe.Pointer(array)), r.schema)
				must(err)
				batch = imported
				return
			}
			if r.ended {
				return
			}
			r.export(c, r.nextChunk(c))
		}
	})
	return batch, err
}

// Value reads a result of one row, and returns its last value. It spares the export to Arrow.
func (r *Result) Value() (last any, err error) {
	err = r.eachChunk(func(c *call, chunk C.ref) {
		var columns C.idx
		var vector, value C.ref
		c.check(C.duckdb_v2_data_chunk_get_vector_count(chunk, &columns, &c.err))
		c.check(C.duckdb_v2_data_chunk_get_vector(chunk, columns-1, &vector, &c.err))
		c.check(C.duckdb_v2_vector_get_value(vector, 0, &value, &c.err))
		defer C.duckdb_v2_value_destroy(&value)
		last = readValue(c, value)
	})
	return last, err
}

func (r *Result) eachChunk(visit func(c *call, chunk C.ref)) error {
	return try(func(c *call) {
		chunk := r.nextChunk(c)
		defer C.duckdb_v2_data_chunk_destroy(&chunk)
		for ; chunk != nil; chunk = r.nextChunk(c) {
			visit(c, chunk)
			C.duckdb_v2_data_chunk_destroy(&chunk)
		}
	})
}

func (r *Result) export(c *call, chunk C.ref) {
	defer C.duckdb_v2_data_chunk_destroy(&chunk)
	if chunk != nil {
		fitIntervals(c, chunk, r.schema)
	}
	c.check(C.duckdb_v2_arrow_exporter_append(r.exporter, &chunk, false, C.bool(r.BeforeStep != nil || r.ended), &c.err))
}

func (r *Result) nextChunk(c *call) (chunk C.ref) {
	if r.first != nil || r.ended {
		chunk, r.first = r.first, nil
		return chunk
	}
	if r.BeforeStep != nil {
		chunk = r.step(c)
	}
	if chunk == nil {
		c.check(C.duckdb_v2_result_fetch_chunk(r.ref, &chunk, &c.err))
	}
	r.ended = chunk == nil
	return chunk
}

// step returns the next chunk, or nil if the query is over.
func (r *Result) step(c *call) (chunk C.ref) {
	const waiting = 0
	for status := C.int(waiting); status == waiting; {
		if !r.flowing {
			r.BeforeStep()
		}
		c.check(C.duckdb_v2_result_step(r.ref, &chunk, &status, &c.err))
		var rows C.idx
		if chunk != nil {
			c.check(C.duckdb_v2_data_chunk_get_size(chunk, &rows, &c.err))
		} else if status == waiting {
			c.check(C.duckdb_v2_result_wait(r.ref, &c.err))
		}
		r.flowing = rows == ChunkRows
	}
	return chunk
}

// Close stops the statement. It waits for callbacks that are running.
func (r *Result) Close() {
	if r.ref != nil && !r.ended {
		r.conn.Interrupt() // DuckDB would wait for its threads to finish their tasks, which may be the whole query
	}
	first, exporter, ref := r.first, r.exporter, r.ref
	*r = Result{schema: r.schema}
	C.duckdb_v2_data_chunk_destroy(&first)
	C.duckdb_v2_arrow_exporter_destroy(&exporter)
	C.duckdb_v2_result_destroy(&ref)
}

func (db *DB) newExporter(c *call, columns C.ref) (exporter C.ref, schema *arrow.Schema) {
	names, types := fields(c, columns)
	var exported cdata.CArrowSchema
	err := db.withContext(func(c *call, ctx C.ref) {
		c.check(C.duckdb_v2_arrow_exporter_create(ctx, unsafe.SliceData(types), c.strs(names), C.idx(len(names)), resultBatchRows, &exporter, &c.err))
		c.check(C.duckdb_v2_arrow_exporter_get_schema(exporter, unsafe.Pointer(&exported), &c.err))
	})
	if err == nil {
		schema, err = cdata.ImportCArrowSchema(&exported)
	}
	if err != nil {
		C.duckdb_v2_arrow_exporter_destroy(&exporter)
		must(err)
	}
	return exporter, schema
}
