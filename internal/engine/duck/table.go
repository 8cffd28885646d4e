package duck

// #include "callbacks.h"
// #include "distinct.h"
import "C"

import (
	"crypto/rand"
	"errors"
	"runtime/cgo"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"
)

// TableFunction is the one function through which DuckDB reads Go tables.
const TableFunction = "sluice_scan"

// A Table is one mention of Go data in a statement.
type Table interface {
	// Bind may be called many times, and what it returns may be scanned many times or never.
	Bind() Binding
}

// A Binding is one place in a plan that reads a Table.
type Binding interface {
	// Schema lists the columns. DuckDB reads the first when it needs none, so that should be cheap.
	Schema() *arrow.Schema
	EstimatedRows() int64
	// EstimatedDistinct is 0 if nothing is known of the column. It is asked after the filters have been offered.
	EstimatedDistinct(column int) int64
	// Offer passes on a filter, perhaps again. DuckDB checks it too, unless it is accepted.
	Offer(filter Expr) (accepted bool)
	// Start begins one execution that gives the listed columns.
	Start(columns []int) (Scan, error)
}

// A Scan is one execution of a Binding.
type Scan interface {
	Schema() *arrow.Schema
	// Threads is the most cursors that DuckDB should use.
	Threads() int
	NewCursor() Cursor
	Close()
}

// A Cursor is one thread's share of a Scan.
type Cursor interface {
	// Next returns a batch for the caller to release, or nil at the end. Partition numbers order the
	// rows. They never fall, and no two cursors give the same one.
	Next() (batch arrow.RecordBatch, partition int64, err error)
	Close()
}

var lent sync.Map // unguessable handle → Table

// Lend returns SQL that reads t, and works until revoke is called.
func Lend(t Table) (sql string, revoke func()) {
	handle := rand.Text()
	lent.Store(handle, t)
	return TableFunction + "('" + handle + "')", func() { lent.Delete(handle) }
}

func registerTableFunction(c *call, conn *Conn) {
	varchar := newType(c, conn.factory, "VARCHAR")
	defer C.duckdb_v2_logical_type_destroy(&varchar)
	var fn, signature C.ref
	c.check(C.duckdb_v2_table_function_create(conn.factory, &fn, &c.err))
	defer C.duckdb_v2_table_function_destroy(&fn)
	c.check(C.duckdb_v2_table_function_set_name(fn, c.str(TableFunction), &c.err))
	c.check(C.duckdb_v2_table_function_get_signature(fn, &signature, &c.err))
	c.check(C.duckdb_v2_function_signature_add_parameter(signature, c.str("handle"), varchar, nil, 0, &c.err))
	c.check(C.duckdb_v2_table_function_set_projection_pushdown(fn, true, &c.err))
	c.check(C.duckdb_v2_table_function_set_bind_callback(fn, C.sluiceBind, &c.err))
	c.check(C.duckdb_v2_table_function_set_filter_pushdown_callback(fn, C.sluiceFilters, &c.err))
	c.check(C.duckdb_v2_table_function_set_stats_callback(fn, C.sluiceStats, &c.err))
	c.check(C.duckdb_v2_table_function_set_init_global_callback(fn, C.sluiceInitGlobal, &c.err))
	c.check(C.duckdb_v2_table_function_set_init_local_callback(fn, C.sluiceInitLocal, &c.err))
	c.check(C.duckdb_v2_table_function_set_exec_callback(fn, C.sluice_exec, &c.err))
	c.check(C.duckdb_v2_table_function_set_partition_data_callback(fn, C.sluice_batch_index, &c.err))
	c.check(C.duckdb_v2_connection_register_table_function(conn.ref, fn, &c.err))
}

func newImporter(c *call, ctx C.ref, schema *arrow.Schema) (importer C.ref) {
	exported := (*cdata.CArrowSchema)(C.calloc(1, C.size_t(unsafe.Sizeof(cdata.CArrowSchema{}))))
	defer C.free(unsafe.Pointer(exported))
	cdata.ExportArrowSchema(schema, exported)
	defer cdata.ReleaseCArrowSchema(exported)
	c.check(C.duckdb_v2_arrow_importer_create(ctx, unsafe.Pointer(exported), ChunkRows, &importer, &c.err))
	return importer
}

// withoutText hides from an importer the columns that text.c fills.
func withoutText(schema *arrow.Schema) *arrow.Schema {
	fields := schema.Fields()
	for i, f := range fields {
		if f.Type.ID() == arrow.STRING {
			fields[i] = arrow.Field{Name: f.Name, Type: arrow.Null, Nullable: true}
		}
	}
	return arrow.NewSchema(fields, nil)
}

//export sluiceBind
func sluiceBind(info, result, ctx C.ref, slot *C.ref) {
	callback(slot, func(c *call) {
		var handle, columns C.ref
		c.check(C.duckdb_v2_function_bind_get_arg_value(info, 0, &handle, &c.err))
		defer C.duckdb_v2_value_destroy(&handle)
		text, _ := readValue(c, handle).(string)
		table, ok := lent.Load(text)
		if !ok {
			must(errors.New(TableFunction + " is for sluice's own use; name a table instead"))
		}
		binding := table.(Table).Bind()

		// An importer knows which DuckDB type each Arrow type becomes.
		importer := newImporter(c, ctx, binding.Schema())
		defer C.duckdb_v2_arrow_importer_destroy(&importer)
		c.check(C.duckdb_v2_arrow_importer_get_schema(importer, &columns, &c.err))
		defer C.duckdb_v2_schema_destroy(&columns)
		names, types := fields(c, columns)
		for i, name := range names {
			c.check(C.duckdb_v2_table_function_bind_add_result_column(result, c.str(name), types[i], &c.err))
		}
		c.check(C.duckdb_v2_table_function_bind_set_cardinality(result, C.idx(binding.EstimatedRows()), false, &c.err))
		c.check(C.duckdb_v2_function_bind_set_bind_data(info, keep(binding), &c.err))
	})
}

//export sluiceFilters
func sluiceFilters(info, _ C.ref, slot *C.ref) {
	callback(slot, func(c *call) {
		var handle C.uintptr_t
		var count C.idx
		c.check(C.duckdb_v2_table_function_filter_pushdown_get_bind_data(info, &handle, &c.err))
		c.check(C.duckdb_v2_table_function_filter_pushdown_get_filter_count(info, &count, &c.err))
		binding := cgo.Handle(handle).Value().(Binding)
		for i := range count {
			var filter C.ref
			c.check(C.duckdb_v2_table_function_filter_pushdown_get_filter(info, i, &filter, &c.err))
			if binding.Offer(copyExpr(c, info, filter)) {
				c.check(C.duckdb_v2_table_function_filter_pushdown_accept(info, i, &c.err))
			}
		}
	})
}

//export sluiceStats
func sluiceStats(info, _ C.ref, slot *C.ref) {
	callback(slot, func(c *call) {
		var handle C.uintptr_t
		var column C.idx
		var stats C.ref
		c.check(C.duckdb_v2_table_function_stats_get_bind_data(info, &handle, &c.err))
		c.check(C.duckdb_v2_table_function_stats_get_column_index(info, &column, &c.err))
		c.check(C.duckdb_v2_table_function_stats_get_result_stats(info, &stats, &c.err))
		C.sluice_set_distinct_count(stats, C.idx(cgo.Handle(handle).Value().(Binding).EstimatedDistinct(int(column))))
	})
}

//export sluiceInitGlobal
func sluiceInitGlobal(info, _ C.ref, slot *C.ref) {
	callback(slot, func(c *call) {
		var handle C.uintptr_t
		var count, declared C.idx
		c.check(C.duckdb_v2_table_function_init_global_get_bind_data(info, &handle, &c.err))
		c.check(C.duckdb_v2_table_function_init_global_get_column_count(info, &count, &c.err))
		columns := make([]int, count)
		for i := range count {
			c.check(C.duckdb_v2_table_function_init_global_get_column_index(info, i, &declared, &c.err))
			columns[i] = int(declared)
		}
		scan, err := cgo.Handle(handle).Value().(Binding).Start(columns)
		must(err)
		c.check(C.duckdb_v2_table_function_init_global_set_global_state(info, keep(scan), &c.err))
		c.check(C.duckdb_v2_table_function_init_global_set_max_threads(info, C.idx(scan.Threads()), &c.err))
	})
}

//export sluiceInitLocal
func sluiceInitLocal(info, ctx C.ref, slot *C.ref) {
	callback(slot, func(c *call) {
		var handle C.uintptr_t
		c.check(C.duckdb_v2_table_function_init_local_get_global_state(info, &handle, &c.err))
		scan := cgo.Handle(handle).Value().(Scan)
		importer := newImporter(c, ctx, withoutText(scan.Schema()))
		thread := (*C.scan_thread)(C.calloc(1, C.sizeof_scan_thread))
		thread.importer = importer
		thread.columns = C.idx(scan.Schema().NumFields())
		thread.reader = C.uintptr_t(cgo.NewHandle(scan.NewCursor()))
		state := C.opaque{data: C.uintptr_t(uintptr(unsafe.Pointer(thread))), destroy: C.sluice_destroy_thread}
		c.check(C.duckdb_v2_table_function_init_local_set_local_state(info, &state, &c.err))
	})
}

// sluiceRefill gives a thread's importer its next batch, and reports whether there was one.
//
//export sluiceRefill
func sluiceRefill(thread *C.scan_thread, slot *C.ref) (refilled C.bool) {
	callback(slot, func(c *call) {
		batch, partition, err := cgo.Handle(thread.reader).Value().(Cursor).Next()
		must(err)
		if batch == nil {
			return
		}
		defer batch.Release()
		array := lendBatch(batch)
		defer C.sluice_release(array) // does nothing once the importer has taken it
		thread.partition, thread.batch, thread.row = C.idx(partition), C.uintptr_t(uintptr(unsafe.Pointer(array.children))), 0
		// Flushing keeps the rows of two partitions out of one chunk.
		c.check(C.duckdb_v2_arrow_importer_append(thread.importer, array, true, true, &c.err))
		refilled = true
	})
	return refilled
}
