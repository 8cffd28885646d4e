// Package duck puts DuckDB's C API behind a small Go one.
package duck

// #include "callbacks.h"
import "C"

import (
	"maps"
	"runtime/cgo"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/engine/duck/instance"
)

// A DB is an in-memory database.
type DB struct {
	instance *instance.Instance

	// side is a connection that runs nothing, and only makes Arrow exporters. See withContext.
	sideLock sync.Mutex
	side     *Conn
}

// Open starts a database with the given DuckDB settings.
func Open(settings map[string]string) (*DB, error) {
	started, err := instance.New()
	if err != nil {
		return nil, err
	}
	db := &DB{instance: started}
	err = try(func(c *call) {
		var config C.ref
		c.check(C.duckdb_v2_instance_get_config(db.ref(), &config, &c.err))
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			const global = 1
			c.check(C.duckdb_v2_config_set_option_text(config, c.str(name), c.str(settings[name]), global, &c.err))
		}
		c.check(C.duckdb_v2_instance_attach(db.ref(), c.str("memory"), c.str(":memory:"), nil, true, &c.err))
		db.side = db.connect(c)
		registerTableFunction(c, db.side)
		registerTapFunctions(c, db.side)
	})
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func (db *DB) ref() C.ref { return C.ref(db.instance.Ref()) }

// Close frees the database. Its connections must be closed first. It may leave its temporary folder.
func (db *DB) Close() {
	if db.side != nil {
		db.side.Close()
	}
	db.instance.Close()
}

// withContext calls f with a client context. DuckDB lends one only to callbacks, and a connection
// with a live result may not be disturbed, so this binds a table name on the side connection.
func (db *DB) withContext(f func(c *call, ctx C.ref)) error {
	db.sideLock.Lock()
	defer db.sideLock.Unlock()
	db.side.lookup.borrow = f
	return try(func(c *call) {
		statement := db.side.parse(c, "FROM context")
		defer C.duckdb_v2_sql_statement_destroy(&statement)
		var columns C.ref
		c.check(C.duckdb_v2_statement_bind(db.side.ref, statement, &columns, nil, &c.err))
		C.duckdb_v2_schema_destroy(&columns)
	})
}

// A Conn runs one statement at a time.
type Conn struct {
	db            *DB
	ref, factory  C.ref
	lookup        *lookup
	parsed        C.ref // by KindOf, and not yet used
	parsedText    string
	inTransaction bool
}

// Connect opens a connection.
func (db *DB) Connect() (conn *Conn, err error) {
	if err := try(func(c *call) { conn = db.connect(c) }); err != nil {
		return nil, err
	}
	if err := conn.Exec("SET errors_as_json = true"); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Strings is [Conn.Strings] on a connection of its own, for a statement's may be in the middle of binding.
func (db *DB) Strings(sql string, params ...Param) ([]string, error) {
	conn, err := db.Connect()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Strings(sql, params...)
}

func (db *DB) connect(c *call) *Conn {
	var ref, factory, scan C.ref
	c.check(C.duckdb_v2_connection_create(db.ref(), &ref, &c.err))
	c.check(C.duckdb_v2_connection_get_factory(ref, &factory, &c.err))
	conn := &Conn{db: db, ref: ref, factory: factory, lookup: new(lookup)}

	c.check(C.duckdb_v2_replacement_scan_create(factory, &scan, &c.err))
	defer C.duckdb_v2_replacement_scan_destroy(&scan)
	c.check(C.duckdb_v2_replacement_scan_set_callback(scan, C.sluiceResolve, &c.err))
	c.check(C.duckdb_v2_replacement_scan_set_user_data(scan, keep(conn.lookup), &c.err))
	c.check(C.duckdb_v2_connection_register_replacement_scan(ref, scan, &c.err))
	return conn
}

// DB is the database that it is connected to.
func (conn *Conn) DB() *DB { return conn.db }

// Close ends the connection, and with it its temporary tables.
func (conn *Conn) Close() {
	conn.dropParsed()
	ref := conn.ref
	C.duckdb_v2_connection_destroy(&ref)
	conn.ref = nil
}

// Begin starts a transaction.
func (conn *Conn) Begin() error {
	err := conn.Exec("BEGIN")
	conn.inTransaction = conn.inTransaction || err == nil
	return err
}

// End commits the transaction, or else rolls it back.
func (conn *Conn) End(commit bool) error {
	if conn.inTransaction = false; commit {
		return conn.Exec("COMMIT")
	}
	return conn.Exec("ROLLBACK")
}

// InTransaction reports whether one has begun, and not ended.
func (conn *Conn) InTransaction() bool { return conn.inTransaction }

// Interrupt stops the running statement, once its callbacks return. Any goroutine may call it.
func (conn *Conn) Interrupt() { C.duckdb_v2_connection_interrupt(conn.ref, nil) }

// A Replacement is the query that a table name stands for, and the name that qualifies its columns.
type Replacement struct{ Query, Alias string }

// A Resolver is asked for each mention of a name that DuckDB doesn't know, in an order that is the
// same whenever the statement is bound. It returns no Query to leave the name to DuckDB.
type Resolver func(name []string) (Replacement, error)

// SetResolver says who explains table names. No statement may be running.
func (conn *Conn) SetResolver(resolve Resolver) { conn.lookup.resolve = resolve }

type lookup struct {
	resolve Resolver
	borrow  func(c *call, ctx C.ref)
}

//export sluiceResolve
func sluiceResolve(info, ctx C.ref, slot *C.ref) {
	callback(slot, func(c *call) {
		var handle C.uintptr_t
		c.check(C.duckdb_v2_replacement_scan_get_user_data(info, &handle, &c.err))
		var found Replacement
		switch l := cgo.Handle(handle).Value().(*lookup); {
		case l.borrow != nil:
			l.borrow(c, ctx)
			found = Replacement{"SELECT 1", "context"}
		case l.resolve != nil:
			var err error
			found, err = l.resolve(mentionedName(c, info))
			must(err)
		}
		if found.Query != "" {
			c.check(C.duckdb_v2_replacement_scan_set_subquery(info, c.str(found.Query), &c.err))
			c.check(C.duckdb_v2_replacement_scan_set_alias(info, c.str(found.Alias), &c.err))
		}
	})
}

func mentionedName(c *call, info C.ref) []string {
	var qname C.ref
	var count C.idx
	c.check(C.duckdb_v2_replacement_scan_get_name(info, &qname, &c.err))
	defer C.duckdb_v2_qname_destroy(&qname)
	c.check(C.duckdb_v2_qname_get_part_count(qname, &count, &c.err))
	name := make([]string, count)
	for i := range count {
		var part C.str
		c.check(C.duckdb_v2_qname_get_part(qname, i, &part, &c.err))
		name[i] = goString(part)
	}
	return name
}
