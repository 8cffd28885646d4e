// The C API shows a plan only through EXPLAIN, which makes another one. This renders the one that is running.
#include <cstring>
#include <string>

extern "C" {
#include "running.h"
}

namespace duckdb {
class ClientContext;
template <class T, bool SAFE> class optional_ptr {
public:
	T *pointer;
};
struct ProfilerPrintFormat {
	std::string format;
};
class PhysicalOperator {
public:
	std::string ToString(optional_ptr<ClientContext, true>, const ProfilerPrintFormat &) const;
};
// These two have only their first members. A connection's handle is its address.
struct Connection {
	ClientContext *context;
};
class Executor {
public:
	static Executor &Get(ClientContext &);
	ClientContext *context;
	PhysicalOperator *physical_plan;
};
} // namespace duckdb

char *sluice_running_plan(ref connection) {
	try {
		auto &executor = duckdb::Executor::Get(*reinterpret_cast<duckdb::Connection *>(connection)->context);
		return executor.physical_plan ? strdup(executor.physical_plan->ToString({}, {"json"}).c_str()) : nullptr;
	} catch (...) {
		return nullptr;
	}
}
