package duck

// #include "callbacks.h"
import "C"

import (
	"runtime/cgo"
	"slices"
	"strconv"
	"unsafe"
)

// A TextFunction gives the text for one row's texts, or nil for NULL. Several threads call it at once.
type TextFunction func(args []string) ([]byte, error)

type textFunction struct {
	arity int
	call  TextFunction
}

// Define adds a scalar function that takes and gives VARCHARs. It is NULL if any argument is.
func (db *DB) Define(name string, arity int, f TextFunction) error {
	db.sideLock.Lock()
	defer db.sideLock.Unlock()
	return try(func(c *call) {
		varchar := newType(c, db.side.factory, "VARCHAR")
		defer C.duckdb_v2_logical_type_destroy(&varchar)
		registerScalar(c, db.side, name, slices.Repeat([]C.ref{varchar}, arity), varchar, func(fn C.ref) {
			c.check(C.duckdb_v2_scalar_function_set_user_data(fn, keep(textFunction{arity, f}), &c.err))
			c.check(C.duckdb_v2_scalar_function_set_exec_callback(fn, C.sluiceTextFunction, &c.err))
		})
	})
}

// registerScalar adds a function with parameters and a result of some types. complete gives it its callbacks.
func registerScalar(c *call, conn *Conn, name string, parameters []C.ref, result C.ref, complete func(fn C.ref)) {
	var fn, signature C.ref
	c.check(C.duckdb_v2_scalar_function_create(conn.factory, &fn, &c.err))
	defer C.duckdb_v2_scalar_function_destroy(&fn)
	c.check(C.duckdb_v2_scalar_function_set_name(fn, c.str(name), &c.err))
	c.check(C.duckdb_v2_scalar_function_get_signature(fn, &signature, &c.err))
	for i, t := range parameters {
		c.check(C.duckdb_v2_function_signature_add_parameter(signature, c.str("argument"+strconv.Itoa(i)), t, nil, 0, &c.err))
	}
	c.check(C.duckdb_v2_function_signature_set_return_type(signature, result, &c.err))
	complete(fn)
	c.check(C.duckdb_v2_connection_register_scalar_function(conn.ref, fn, &c.err))
}

//export sluiceTextFunction
func sluiceTextFunction(info, _ C.ref, slot *C.ref) {
	callback(slot, func(c *call) {
		var handle C.uintptr_t
		var rows C.idx
		c.check(C.duckdb_v2_scalar_function_exec_get_user_data(info, &handle, &c.err))
		c.check(C.duckdb_v2_scalar_function_exec_get_row_count(info, &rows, &c.err))
		f := cgo.Handle(handle).Value().(textFunction)
		views := make([]C.vector_view, f.arity)
		for i := range views {
			var vector C.ref
			c.check(C.duckdb_v2_scalar_function_exec_get_arg(info, C.uint32_t(i), &vector, &c.err))
			c.check(C.duckdb_v2_vector_get_view(vector, &views[i], &c.err))
		}
		args, results := make([]string, f.arity), make([][]byte, rows)
		for row := range results {
			if readTexts(args, views, row) {
				var err error
				results[row], err = f.call(args)
				must(err)
			}
		}
		var out C.ref
		c.check(C.duckdb_v2_scalar_function_exec_get_result(info, &out, &c.err))
		writeTexts(c, out, results)
	})
}

// readTexts copies one row of each vector, and reports whether none is null.
func readTexts(into []string, views []C.vector_view, row int) bool {
	for i, view := range views {
		at := row
		if view.selection != nil {
			at = int(unsafe.Slice(view.selection, row+1)[row])
		}
		if !isValid(view, at) {
			return false
		}
		into[i] = unsafe.Slice((*storedText)(view.data), at+1)[at].copy()
	}
	return true
}

func writeTexts(c *call, vector C.ref, texts [][]byte) {
	var data unsafe.Pointer
	var validity *C.uint64_t
	var arena C.ref
	c.check(C.duckdb_v2_vector_get_data_mutable(vector, &data, &c.err))
	c.check(C.duckdb_v2_vector_flat_get_validity_mutable(vector, &validity, &c.err))
	c.check(C.duckdb_v2_vector_get_arena(vector, &arena, &c.err))
	stored, valid := unsafe.Slice((*storedText)(data), len(texts)), unsafe.Slice(validity, (len(texts)+63)/64)
	for i, text := range texts {
		s := &stored[i]
		*s = storedText{length: uint32(len(text))}
		if copy(s.bytes[:], text) < len(text) {
			var whole *C.uint8_t
			c.check(C.duckdb_v2_arena_allocate(arena, C.idx(len(text)), &whole, &c.err))
			copy(unsafe.Slice((*byte)(whole), len(text)), text)
			*(*uintptr)(unsafe.Pointer(&s.bytes[4])) = uintptr(unsafe.Pointer(whole))
		}
		if text == nil {
			valid[i/64] &^= 1 << (i % 64)
		}
	}
}
