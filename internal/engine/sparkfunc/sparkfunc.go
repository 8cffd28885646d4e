// Package sparkfunc has those of Spark's functions that DuckDB's SQL can't express. The Python package
// sluice.pyspark calls them, and gives each its types. All take text and give text.
package sparkfunc

import (
	"fmt"
	"strconv"
	"sync"
)

const (
	// Name is that of the one SQL function, whose first argument chooses among them.
	Name = "sluice_spark"
	// Arity counts that argument. Those that a function doesn't need are empty.
	Arity = 5
)

// Call gives nil for NULL.
func Call(args []string) ([]byte, error) {
	a, b, c, d := args[1], args[2], args[3], args[4]
	switch args[0] {
	case "rlike", "regexp_replace", "regexp_extract", "regexp_extract_all", "regexp_instr", "split":
		return search(args[0], a, b, c, d)
	case "format_time":
		return formatTime(a, b, c)
	case "parse_time":
		return parseTime(a, b, c)
	case "to_wall", "to_instant":
		return changeClock(args[0] == "to_wall", a, b)
	case "decimal":
		return calculate(a, b, c, integer(d))
	case "round":
		return round(a, integer(b), c)
	case "spell":
		return spellFloat(a, integer(b)), nil
	case "conv":
		return conv(a, integer(b), integer(c))
	case "format":
		return format(a, b)
	case "hash", "xxhash64":
		return hashValue(args[0] == "xxhash64", a, b, c)
	case "digest":
		return digest(a, b)
	case "soundex":
		return soundex(a), nil
	case "levenshtein":
		return levenshtein(a, b), nil
	case "substring_index":
		return substringIndex(a, b, integer(c)), nil
	case "upper", "initcap":
		return changeCase(args[0] == "initcap", a), nil
	case "parse_json", "try_parse_json":
		return parseVariant(a, args[0] == "try_parse_json")
	case "variant_get":
		return variantPart(a, b)
	}
	return nil, fmt.Errorf("%s is for sluice's own use", Name)
}

// failure is an error in the form from which sluice.pyspark takes Spark's condition.
func failure(condition, format string, args ...any) error {
	return fmt.Errorf("<<%s: %s>>", condition, fmt.Sprintf(format, args...))
}

func refusal(format string, args ...any) error {
	return failure("UNSUPPORTED_BY_SLUICE", "sluice.pyspark doesn't support "+format, args...)
}

// integer reads what the engine has written.
func integer(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func spell(n int64) []byte { return strconv.AppendInt(nil, n, 10) }

// A cache keeps compiled patterns. It is bounded, since they may come from a column.
type cache[T any] struct {
	sync.RWMutex
	known map[string]T
}

func (c *cache[T]) get(pattern string, compile func(string) (T, error)) (T, error) {
	c.RLock()
	compiled, ok := c.known[pattern]
	c.RUnlock()
	if ok {
		return compiled, nil
	}
	compiled, err := compile(pattern)
	if err == nil {
		c.Lock()
		defer c.Unlock()
		if c.known == nil || len(c.known) >= 1024 {
			c.known = map[string]T{}
		}
		c.known[pattern] = compiled
	}
	return compiled, err
}
