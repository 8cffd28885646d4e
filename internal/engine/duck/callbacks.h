// What DuckDB calls, and what those functions share.
#pragma once
#include "duckdb.h"

// One thread's share of a scan. It lives in C so that handing over a chunk needn't enter Go.
typedef struct {
	ref importer;
	idx columns, partition;
	// The columns that the importer is working through, as an arrow_array **. It is no pointer to Go,
	// whose write barrier would mark the old value, which has been freed by then.
	uintptr_t batch;
	idx row; // how far it has come
	uintptr_t reader; // a handle to the Go side
} scan_thread;

// In callbacks.c.
void sluice_exec(ref info, ref ctx, ref *err);
void sluice_batch_index(ref info, ref ctx, ref *err);
void sluice_destroy_thread(scan_thread *);
void sluice_release_batch(arrow_array *);
void sluice_release_child(arrow_array *);
void sluice_release(arrow_array *);

// In text.c. It fills the columns of a lent batch that have this private_data.
enum { sluice_text_column = 1 };
int sluice_fill_text(ref vector, const arrow_array *column, idx first, idx rows, ref *err);

// In Go.
void sluiceResolve(ref info, ref ctx, ref *err);
void sluiceBind(ref info, ref result, ref ctx, ref *err);
void sluiceFilters(ref info, ref ctx, ref *err);
void sluiceStats(ref info, ref ctx, ref *err);
void sluiceInitGlobal(ref info, ref ctx, ref *err);
void sluiceInitLocal(ref info, ref ctx, ref *err);
bool sluiceRefill(scan_thread *, ref *err);
void sluiceBindKey(ref info, ref result, ref ctx, ref *err);
void sluiceBindProbe(ref info, ref result, ref ctx, ref *err);
void sluiceKey(ref info, ref ctx, ref *err);
void sluiceProbe(ref info, ref ctx, ref *err);
void sluiceTextFunction(ref info, ref ctx, ref *err);
void sluiceDrop(uintptr_t handle);
