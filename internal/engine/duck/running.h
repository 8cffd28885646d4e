#pragma once
#include "duckdb.h"

// sluice_running_plan gives the plan of a connection's statement as JSON for the caller to free, or null if there is none.
char *sluice_running_plan(ref connection);
