#pragma once
#include "duckdb.h"

void sluice_set_distinct_count(ref stats, idx count);
