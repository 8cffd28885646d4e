// The C API's statistics have no count of distinct values, by which DuckDB estimates a join. A handle
// starts with the address of the statistics themselves.
extern "C" {
#include "distinct.h"
}

namespace duckdb {
class BaseStatistics {
public:
	void SetDistinctCount(idx);
};
} // namespace duckdb

void sluice_set_distinct_count(ref stats, idx count) {
	(*reinterpret_cast<duckdb::BaseStatistics **>(stats))->SetDistinctCount(count);
}
