package sparkfunc

import (
	"strings"
	"testing"
)

// python/tests/pyspark_api compares the answers with Spark's. These are what it can't reach.

func call(args ...string) ([]byte, error) {
	return Call(append(args, make([]string, Arity-len(args))...))
}

func TestMalformedPatternsAreRefused(t *testing.T) {
	patterns := []string{`(`, `)`, `[`, `[]`, `[^`, `[a&&]`, `\`, `a{`, `a{,1}`, `**`, `(?`, `(?<a`, `\x{`, `\u12`, `\p{Nope}`, `\k<a>`, `\0`,
		strings.Repeat("(", 1e6), strings.Repeat("[", 1e6)}
	for _, pattern := range patterns {
		if _, err := call("rlike", "a", pattern); err == nil || !strings.Contains(err.Error(), "UNSUPPORTED_BY_SLUICE") {
			t.Errorf("%.20s gave %.200v", pattern, err)
		}
	}
}

func TestEmptyTextIsNotNull(t *testing.T) {
	for _, args := range [][]string{
		{"regexp_replace", "a", "a", "", "1"}, {"regexp_replace", "", "a", "", "2"}, {"regexp_extract", "a", "b", "0"},
		{"soundex"}, {"upper"}, {"initcap"}, {"substring_index", ",a", ",", "1"}, {"format_time", "0", "[]", "UTC"},
	} {
		if got, err := call(args...); got == nil || len(got) > 0 || err != nil {
			t.Errorf("%q gave %#v, %v", args, got, err)
		}
	}
}

func FuzzCall(f *testing.F) {
	for _, name := range strings.Fields("rlike regexp_replace regexp_extract split format_time parse_time to_wall decimal " +
		"round conv format spell hash digest soundex substring_index initcap parse_json variant_get") {
		f.Add(name, "İ1.5", `(?i)(\d)[^a-c]`, "-1", "2")
		f.Add(name, `{"a":[1e999]}`, `["a",-1]`, "$1\\", "")
	}
	f.Fuzz(func(t *testing.T, name, a, b, c, d string) {
		if got, err := call(name, a, b, c, d); err != nil && got != nil {
			t.Errorf("both %q and %v", got, err)
		}
	})
}
