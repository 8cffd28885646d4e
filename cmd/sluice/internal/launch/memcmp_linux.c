// DuckDB orders two short texts by storing each on the stack and calling memcmp. glibc's loads 32 bytes at
// once, which must wait until those stores have reached the cache. Smaller loads get their bytes
// straight from the stores, in a quarter of the time. The linker sends the command's calls here.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { inlined_bytes = 12 }; // the longest text that DuckDB keeps in place

int __real_memcmp(const void *, const void *, size_t);

int __wrap_memcmp(const void *left, const void *right, size_t size) {
	if (size > inlined_bytes) {
		return __real_memcmp(left, right, size);
	}
	const unsigned char *a = left, *b = right;
	for (; size >= 4; a += 4, b += 4, size -= 4) {
		uint32_t x, y;
		memcpy(&x, a, 4);
		memcpy(&y, b, 4);
		if (x != y) { // the platforms that DuckDB ships for are all little-endian
			return __builtin_bswap32(x) < __builtin_bswap32(y) ? -1 : 1;
		}
	}
	for (; size > 0; a++, b++, size--) {
		if (*a != *b) {
			return *a - *b;
		}
	}
	return 0;
}
