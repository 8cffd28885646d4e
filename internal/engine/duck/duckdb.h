// The part of DuckDB's C API v2 that sluice calls. The Go bindings ship the library but no header
// for this API, so these declarations are written for one version, which Open insists on.
// Every function returns 0 on success.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define DUCKDB_VERSION "v2.0.1"

typedef uint64_t idx;
typedef struct duckdb_object *ref; // any DuckDB handle
typedef struct { const char *ptr; idx len; } str;
typedef struct { uintptr_t data; void *destroy, *equals; } opaque;
typedef struct { uint64_t lo; int64_t hi; } int128;
typedef struct { int32_t months, days; int64_t micros; } interval;
typedef struct { const void *data; const uint64_t *validity; const uint32_t *selection; idx count; } vector_view;

// Arrow's C data interface.
typedef struct arrow_array {
	int64_t length, null_count, offset, n_buffers, n_children;
	const void **buffers;
	struct arrow_array **children, *dictionary;
	void (*release)(struct arrow_array *);
	uintptr_t private_data;
} arrow_array;

#define FN(name, ...) int duckdb_v2_##name(__VA_ARGS__, ref *err)
#define TABLE_FN(name, ...) FN(table_function_##name, __VA_ARGS__)
#define SCALAR_FN(name, ...) FN(scalar_function_##name, __VA_ARGS__)
#define DESTROY(kind) int duckdb_v2_##kind##_destroy(ref *)

int duckdb_v2_error_info_get_text(ref, str *);
int duckdb_v2_error_info_set_text(ref, const str *);
int duckdb_v2_error_info_set_code(ref, int);

DESTROY(arrow_exporter); DESTROY(arrow_importer); DESTROY(connection); DESTROY(data_chunk);
DESTROY(environment); DESTROY(error_info); DESTROY(instance); DESTROY(logical_type); DESTROY(qname);
DESTROY(replacement_scan); DESTROY(result); DESTROY(scalar_function); DESTROY(schema); DESTROY(sql_statement);
DESTROY(statement_iterator); DESTROY(table_function); DESTROY(value);

// Databases.
FN(identifier_render_quoted, const str *name, char *text, idx capacity, idx *length);
FN(library_version, str *);
FN(environment_create, ref *env);
FN(instance_create_with_options, ref env, const str *names, const str *values, idx n, ref *db);
FN(instance_get_config, ref db, ref *config);
FN(config_set_option_text, ref config, const str *name, const str *value, int scope);
FN(instance_attach, ref db, const str *name, const str *path, ref options, bool make_default);
FN(connection_create, ref db, ref *conn);
FN(connection_get_factory, ref conn, ref *factory);
FN(connection_interrupt, ref conn);

// Statements and results.
FN(parse_sql, ref conn, const char *sql, bool invalidate, ref *iterator);
FN(statement_iterator_next, ref iterator, ref *statement);
FN(sql_statement_get_type, ref statement, int *);
FN(statement_bind, ref conn, ref statement, ref *columns, ref *parameters);
FN(statement_execute, ref conn, ref statement, const str *names, const ref *values, idx n, ref *result);
FN(result_get_schema, ref result, ref *schema);
FN(result_fetch_chunk, ref result, ref *chunk);
FN(result_step, ref result, ref *chunk, int *status);
FN(result_wait, ref result);
FN(schema_get_count, ref schema, idx *);
FN(schema_get_field, ref schema, idx i, str *name, ref *type);

// Table names.
FN(replacement_scan_create, ref factory, ref *scan);
FN(replacement_scan_set_callback, ref scan, void *callback);
FN(replacement_scan_set_user_data, ref scan, opaque *);
FN(connection_register_replacement_scan, ref conn, ref scan);
FN(replacement_scan_get_user_data, ref info, uintptr_t *);
FN(replacement_scan_get_name, ref info, ref *qname);
FN(replacement_scan_set_subquery, ref info, const str *sql);
FN(replacement_scan_set_alias, ref info, const str *alias);
FN(qname_get_part_count, ref qname, idx *);
FN(qname_get_part, ref qname, idx i, str *);

// The table function: registration, then one group for each callback.
TABLE_FN(create, ref factory, ref *fn);
TABLE_FN(set_name, ref fn, const str *);
TABLE_FN(get_signature, ref fn, ref *signature);
FN(function_signature_add_parameter, ref signature, const str *name, ref type, ref fallback, int kind);
TABLE_FN(set_projection_pushdown, ref fn, bool);
TABLE_FN(set_bind_callback, ref fn, void *);
TABLE_FN(set_filter_pushdown_callback, ref fn, void *);
TABLE_FN(set_stats_callback, ref fn, void *);
TABLE_FN(stats_get_bind_data, ref info, uintptr_t *);
TABLE_FN(stats_get_column_index, ref info, idx *);
TABLE_FN(stats_get_result_stats, ref info, ref *);
TABLE_FN(set_init_global_callback, ref fn, void *);
TABLE_FN(set_init_local_callback, ref fn, void *);
TABLE_FN(set_exec_callback, ref fn, void *);
TABLE_FN(set_partition_data_callback, ref fn, void *);
FN(connection_register_table_function, ref conn, ref fn);

FN(function_bind_get_arg_value, ref info, idx i, ref *value);
FN(function_bind_set_bind_data, ref info, opaque *);
TABLE_FN(bind_add_result_column, ref result, const str *name, ref type);
TABLE_FN(bind_set_cardinality, ref result, idx rows, bool exact);

TABLE_FN(filter_pushdown_get_bind_data, ref info, uintptr_t *);
TABLE_FN(filter_pushdown_get_filter_count, ref info, idx *);
TABLE_FN(filter_pushdown_get_filter, ref info, idx i, ref *expr);
TABLE_FN(filter_pushdown_get_column_index, ref info, idx i, idx *declared);
TABLE_FN(filter_pushdown_accept, ref info, idx i);

TABLE_FN(init_global_get_bind_data, ref info, uintptr_t *);
TABLE_FN(init_global_get_column_count, ref info, idx *);
TABLE_FN(init_global_get_column_index, ref info, idx i, idx *declared);
TABLE_FN(init_global_set_global_state, ref info, opaque *);
TABLE_FN(init_global_set_max_threads, ref info, idx);

TABLE_FN(init_local_get_global_state, ref info, uintptr_t *);
TABLE_FN(init_local_set_local_state, ref info, opaque *);

TABLE_FN(exec_get_local_state, ref info, uintptr_t *);
TABLE_FN(exec_get_output_chunk, ref info, ref *chunk);

TABLE_FN(partition_data_get_local_state, ref info, uintptr_t *);
TABLE_FN(partition_data_set_batch_index, ref info, idx);

// The scalar functions.
SCALAR_FN(create, ref factory, ref *fn);
SCALAR_FN(set_name, ref fn, const str *);
SCALAR_FN(get_signature, ref fn, ref *signature);
FN(function_signature_set_return_type, ref signature, ref type);
SCALAR_FN(set_property, ref fn, int key, int value);
SCALAR_FN(set_resolve_types_callback, ref fn, void *);
SCALAR_FN(set_exec_callback, ref fn, void *);
SCALAR_FN(set_user_data, ref fn, opaque *);
FN(connection_register_scalar_function, ref conn, ref fn);

FN(function_bind_get_arg_type, ref info, idx i, ref *type);
SCALAR_FN(resolve_types_set_return_type, ref result, ref type);

SCALAR_FN(exec_get_user_data, ref info, uintptr_t *);
SCALAR_FN(exec_get_row_count, ref info, idx *);
SCALAR_FN(exec_get_arg, ref info, uint32_t i, ref *vector);
SCALAR_FN(exec_get_result, ref info, ref *vector);
FN(vector_get_value, ref vector, idx row, ref *value);
FN(vector_get_arena, ref vector, ref *arena);
FN(arena_allocate, ref arena, idx size, uint8_t **);

// Arrow to vectors, and back.
FN(arrow_importer_create, ref ctx, void *schema, idx batch, ref *importer);
FN(arrow_importer_get_schema, ref importer, ref *schema);
FN(arrow_importer_append, ref importer, arrow_array *, bool consume, bool flush);
FN(arrow_importer_next_chunk, ref importer, ref *chunk);
FN(arrow_exporter_create, ref ctx, const ref *types, const str *names, idx n, idx batch, ref *exporter);
FN(arrow_exporter_get_schema, ref exporter, void *schema);
FN(arrow_exporter_append, ref exporter, ref *chunk, bool consume, bool flush);
FN(arrow_exporter_next_array, ref exporter, arrow_array *);
FN(data_chunk_get_size, ref chunk, idx *);
FN(data_chunk_get_vector_count, ref chunk, idx *);
FN(data_chunk_get_vector, ref chunk, idx i, ref *vector);
FN(vector_reference, ref to, ref from);
FN(vector_flatten, ref vector);
FN(vector_get_child, ref vector, idx i, ref *child);
FN(vector_get_view, ref vector, vector_view *);
FN(vector_set_size, ref vector, idx);
FN(vector_get_data_mutable, ref vector, void **);
FN(vector_flat_get_validity_mutable, ref vector, uint64_t **);

// Expressions and types.
FN(expression_get_type, ref expr, int *);
FN(expression_get_child_count, ref expr, idx *);
FN(expression_column_ref_get_index, ref expr, idx *);
FN(expression_constant_get_value, ref expr, ref *value);
FN(expression_function_get_name, ref expr, str *);
FN(factory_create_type_from_id, ref factory, int id, void *names, void *values, idx n, ref *type);
FN(factory_create_type_from_text, ref factory, const str *, ref *type);
FN(logical_type_get_id, ref type, int *);
FN(logical_type_get_param_count, ref type, idx *);
FN(logical_type_get_param, ref type, idx i, str *name, ref *value);
FN(logical_type_to_text, ref type, char *text, idx capacity, idx *length);

// Values.
FN(value_get_logical_type, ref value, ref *type);
FN(value_is_null, ref value, bool *);
FN(value_get_bigint, ref value, int64_t *);
FN(value_get_blob, ref value, str *);
FN(value_get_bool, ref value, bool *);
FN(value_get_date, ref value, int32_t *days);
FN(value_get_decimal, ref value, int128 *, uint8_t *width, uint8_t *scale);
FN(value_get_double, ref value, double *);
FN(value_get_timestamp, ref value, int64_t *micros);
FN(value_get_timestamp_tz, ref value, int64_t *micros);
FN(value_get_type, ref value, ref *type);
FN(value_get_varchar, ref value, str *);
FN(value_create_bigint, ref factory, int64_t, ref *value);
FN(value_create_blob, ref factory, const str *, ref *value);
FN(value_create_bool, ref factory, bool, ref *value);
FN(value_create_date, ref factory, int32_t days, ref *value);
FN(value_create_decimal, ref factory, const int128 *, uint8_t width, uint8_t scale, ref *value);
FN(value_create_double, ref factory, double, ref *value);
FN(value_create_float, ref factory, float, ref *value);
FN(value_create_int, ref factory, int32_t, ref *value);
FN(value_create_interval, ref factory, const interval *, ref *value);
FN(value_create_list, ref factory, ref type, const ref *items, idx n, ref *value);
FN(value_create_null, ref factory, ref type, ref *value);
FN(value_create_time, ref factory, int64_t micros, ref *value);
FN(value_create_timestamp, ref factory, int64_t micros, ref *value);
FN(value_create_timestamp_tz, ref factory, int64_t micros, ref *value);
FN(value_create_ubigint, ref factory, uint64_t, ref *value);
FN(value_create_varchar, ref factory, const str *, ref *value);
