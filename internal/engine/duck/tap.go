package duck

// #include "callbacks.h"
import "C"

import (
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// The functions through which a statement shows values to a Tap.
const (
	// KeyFunction(handle, x) shows the type and the values of x, and returns it.
	KeyFunction = "sluice_key"
	// ProbeFunction(handle, x) shows the type of x, and is true. As a filter, DuckDB carries it to the scan that x comes from.
	ProbeFunction = "sluice_probe"
	// NullProbeFunction is true of null too, so that DuckDB makes no outer join an inner one for it.
	NullProbeFunction = "sluice_null_probe"
	// TapPrefix starts every handle.
	TapPrefix = "sluice_tap_"
)

// A Tap sees one expression of a statement.
type Tap struct {
	// Handle is unguessable, and is a plain name.
	Handle string
	// Type is that of the expression when it was last bound.
	Type TapType
	// Recorder may be set while no statement runs.
	Recorder Recorder
}

// A TapType is one of DuckDB's types.
type TapType struct {
	// Name is as in SQL, or empty if the expression has never been bound.
	Name             string
	Collated         bool
	Precision, Scale int32 // of a decimal

	id C.int
}

// A Recorder is given a Tap's values, by several threads at once.
type Recorder interface {
	Wants() bool
	// Record gets those that aren't null. They are a []float64, a []string for text and bytes, or else the
	// integers that DuckDB stores, as an []int64 or a []decimal128.Num.
	Record(values any) error
}

var taps sync.Map // handle → *Tap

// NewTap returns a Tap that works until it is closed.
func NewTap() *Tap {
	t := &Tap{Handle: TapPrefix + strings.ToLower(rand.Text())}
	taps.Store(t.Handle, t)
	return t
}

// Close makes the Tap's functions do nothing.
func (t *Tap) Close() { taps.Delete(t.Handle) }

// Key gives the SQL that goes before and after an expression whose values the Tap should see.
func (t *Tap) Key() (before, after string) { return KeyFunction + "('" + t.Handle + "', ", ")" }

// Probe returns a condition that is true wherever the expression isn't null.
func (t *Tap) Probe(expression string) string {
	return ProbeFunction + "('" + t.Handle + "', " + expression + ")"
}

// NullProbe returns a condition that is always true.
func (t *Tap) NullProbe(expression string) string {
	return NullProbeFunction + "('" + t.Handle + "', " + expression + ")"
}

func registerTapFunctions(c *call, conn *Conn) {
	varchar, boolean := newType(c, conn.factory, "VARCHAR"), newType(c, conn.factory, "BOOLEAN")
	defer C.duckdb_v2_logical_type_destroy(&varchar)
	defer C.duckdb_v2_logical_type_destroy(&boolean)
	var anything C.ref
	c.check(C.duckdb_v2_factory_create_type_from_id(conn.factory, typeAny, nil, nil, 0, &anything, &c.err))
	defer C.duckdb_v2_logical_type_destroy(&anything)
	const nullHandling, nullGivesNull, seesNull = 0x10100, 0x10100, 0x10101
	register := func(name string, result C.ref, nulls C.int, bind, exec unsafe.Pointer) {
		registerScalar(c, conn, name, []C.ref{varchar, anything}, result, func(fn C.ref) {
			const fallibility, infallible = 0x10200, 0x10200 // DuckDB offers a scan no filter that can fail
			c.check(C.duckdb_v2_scalar_function_set_property(fn, fallibility, infallible, &c.err))
			c.check(C.duckdb_v2_scalar_function_set_property(fn, nullHandling, nulls, &c.err))
			c.check(C.duckdb_v2_scalar_function_set_resolve_types_callback(fn, bind, &c.err))
			c.check(C.duckdb_v2_scalar_function_set_exec_callback(fn, exec, &c.err))
		})
	}
	register(KeyFunction, anything, nullGivesNull, C.sluiceBindKey, C.sluiceKey)
	register(ProbeFunction, boolean, nullGivesNull, C.sluiceBindProbe, C.sluiceProbe)
	register(NullProbeFunction, boolean, seesNull, C.sluiceBindProbe, C.sluiceProbe)
}

//export sluiceBindKey
func sluiceBindKey(info, result, _ C.ref, slot *C.ref) {
	callback(slot, func(c *call) {
		bindTap(c, info, func(seen C.ref) {
			c.check(C.duckdb_v2_scalar_function_resolve_types_set_return_type(result, seen, &c.err))
		})
	})
}

//export sluiceBindProbe
func sluiceBindProbe(info, result, _ C.ref, slot *C.ref) { //nolint:revive // cgo allows one blank name
	callback(slot, func(c *call) { bindTap(c, info, func(C.ref) {}) })
}

// bindTap notes the type of the second argument, and lends it to use.
func bindTap(c *call, info C.ref, use func(seen C.ref)) {
	var handle, seen C.ref
	c.check(C.duckdb_v2_function_bind_get_arg_value(info, 0, &handle, &c.err))
	tap := tapOf(c, handle)
	if tap == nil {
		must(fmt.Errorf("%s, %s and %s are for sluice's own use", KeyFunction, ProbeFunction, NullProbeFunction))
	}
	c.check(C.duckdb_v2_function_bind_get_arg_type(info, 1, &seen, &c.err))
	defer C.duckdb_v2_logical_type_destroy(&seen)
	use(seen)
	t := TapType{Name: typeText(c, seen), id: typeID(c, seen)}
	switch t.id {
	case typeDecimal:
		_, _ = fmt.Sscanf(t.Name, "DECIMAL(%d,%d)", &t.Precision, &t.Scale) // DuckDB always writes both
	case typeVarchar:
		var parameters C.idx
		c.check(C.duckdb_v2_logical_type_get_param_count(seen, &parameters, &c.err))
		t.Collated = parameters > 0
	}
	tap.Type = t
}

// tapOf takes over the value of a handle.
func tapOf(c *call, handle C.ref) *Tap {
	defer C.duckdb_v2_value_destroy(&handle)
	text, _ := readValue(c, handle).(string)
	found, _ := taps.Load(text)
	tap, _ := found.(*Tap)
	return tap
}

//export sluiceProbe
func sluiceProbe(info, _ C.ref, slot *C.ref) {
	callback(slot, func(c *call) {
		var out C.ref
		var rows C.idx
		var data unsafe.Pointer
		c.check(C.duckdb_v2_scalar_function_exec_get_row_count(info, &rows, &c.err))
		c.check(C.duckdb_v2_scalar_function_exec_get_result(info, &out, &c.err))
		c.check(C.duckdb_v2_vector_get_data_mutable(out, &data, &c.err))
		results := unsafe.Slice((*bool)(data), rows)
		for i := range results {
			results[i] = true
		}
	})
}

//export sluiceKey
func sluiceKey(info, _ C.ref, slot *C.ref) {
	callback(slot, func(c *call) {
		var handles, handle, values, out C.ref
		var rows C.idx
		c.check(C.duckdb_v2_scalar_function_exec_get_row_count(info, &rows, &c.err))
		c.check(C.duckdb_v2_scalar_function_exec_get_arg(info, 0, &handles, &c.err))
		c.check(C.duckdb_v2_scalar_function_exec_get_arg(info, 1, &values, &c.err))
		c.check(C.duckdb_v2_scalar_function_exec_get_result(info, &out, &c.err))
		c.check(C.duckdb_v2_vector_reference(out, values, &c.err))
		if rows == 0 {
			return
		}
		c.check(C.duckdb_v2_vector_get_value(handles, 0, &handle, &c.err))
		if tap := tapOf(c, handle); tap != nil && tap.Recorder != nil && tap.Recorder.Wants() {
			var view C.vector_view
			c.check(C.duckdb_v2_vector_flatten(values, &c.err))
			c.check(C.duckdb_v2_vector_get_view(values, &view, &c.err))
			must(tap.Recorder.Record(tap.Type.read(view, int(rows))))
		}
	})
}

// read copies the values of a flat vector for a Recorder.
func (t TapType) read(view C.vector_view, rows int) any {
	switch isDecimal := t.id == typeDecimal; {
	case t.id == typeBoolean, t.id == typeTinyint:
		return gather(view, rows, widened[int8])
	case t.id == typeSmallint, isDecimal && t.Precision <= 4:
		return gather(view, rows, widened[int16])
	case t.id == typeInteger, t.id == typeDate, isDecimal && t.Precision <= 9:
		return gather(view, rows, widened[int32])
	case t.id == typeBigint, t.id == typeTimestamp, t.id == typeTimestampTZ, isDecimal && t.Precision <= 18:
		return gather(view, rows, widened[int64])
	case t.id == typeUtinyint:
		return gather(view, rows, widened[uint8])
	case t.id == typeUsmallint:
		return gather(view, rows, widened[uint16])
	case t.id == typeUinteger:
		return gather(view, rows, widened[uint32])
	case t.id == typeUbigint:
		return gather(view, rows, func(v *uint64) decimal128.Num { return decimal128.FromU64(*v) })
	case t.id == typeHugeint, isDecimal:
		return gather(view, rows, func(v *C.int128) decimal128.Num { return decimal128.New(int64(v.hi), uint64(v.lo)) })
	case t.id == typeFloat:
		return gather(view, rows, func(v *float32) float64 { return float64(*v) })
	case t.id == typeDouble:
		return gather(view, rows, func(v *float64) float64 { return *v })
	case t.id == typeVarchar, t.id == typeBlob:
		return gather(view, rows, (*storedText).copy)
	}
	return nil
}

func widened[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](v *T) int64 { return int64(*v) }

func gather[Stored, T any](view C.vector_view, rows int, read func(*Stored) T) []T {
	stored := unsafe.Slice((*Stored)(view.data), rows)
	values := make([]T, 0, rows)
	for i := range stored {
		if isValid(view, i) {
			values = append(values, read(&stored[i]))
		}
	}
	return values
}

func isValid(view C.vector_view, i int) bool {
	return view.validity == nil || unsafe.Slice(view.validity, i/64+1)[i/64]>>(i%64)&1 == 1
}

// A storedText is DuckDB's string_t. Its bytes are the text if that fits, or else a prefix and an address.
type storedText struct {
	length uint32
	bytes  [12]byte
}

func (s *storedText) copy() string {
	if int(s.length) <= len(s.bytes) {
		return string(s.bytes[:s.length])
	}
	return string(unsafe.Slice(*(**byte)(unsafe.Pointer(&s.bytes[4])), s.length))
}
