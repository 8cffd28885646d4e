package format

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/internal/values/javatime"
	"github.com/sluice/sluice/source"
)

// TableOptions are the options that a file table reads for every format.
var TableOptions = append([]string{
	"path", "paths", "basePath", "pathGlobFilter", "recursiveFileLookup", "modifiedBefore", "modifiedAfter", "columnsFrom",
	"timeZone", "maxRecordsPerFile", "partitionOverwriteMode", "ignoreChanges", "maxUnpackedSize",
}, store.RemoteOptions...)

// CheckOptions refuses an option that is neither the named format's own nor one of [TableOptions].
func CheckOptions(name string, options source.Options, own ...string) error {
	known := slices.Concat(own, TableOptions)
	for _, key := range slices.Sorted(maps.Keys(options)) {
		if slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, key) }) {
			continue
		}
		if nearest, ok := suggest.Nearest(key, known); ok {
			return fmt.Errorf("%s has no option %s: did you mean %s?", name, key, nearest)
		}
		return fmt.Errorf("%s has no option %s: its options are %s", name, key, strings.Join(known, ", "))
	}
	return nil
}

var synonyms = map[string]string{"delimiter": "sep", "charset": "encoding"}

// SameOption reports whether two keys name one option.
func SameOption(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	return cmp.Or(synonyms[a], a) == cmp.Or(synonyms[b], b)
}

// Bool reads an option that is true or false.
func Bool(o source.Options, key string, otherwise bool) (bool, error) {
	text, ok := o.Lookup(key)
	switch {
	case !ok:
		return otherwise, nil
	case strings.EqualFold(text, "true"):
		return true, nil
	case strings.EqualFold(text, "false"):
		return false, nil
	}
	return false, fmt.Errorf("option %s must be true or false, not '%s'", key, text)
}

// Either returns the check of a setting that has two values.
func Either(a, b string) func(string) error {
	return func(value string) error {
		if !strings.EqualFold(value, a) && !strings.EqualFold(value, b) {
			return fmt.Errorf("use %s or %s", a, b)
		}
		return nil
	}
}

// Zone returns the zone of the option timeZone, or else the session's.
func Zone(req source.Request) (*time.Location, error) {
	name, ok := req.Options.Lookup("timeZone")
	if !ok {
		return req.WithDefaults().Location, nil
	}
	zone, err := javatime.LoadZone(name)
	if err != nil {
		return nil, fmt.Errorf("option timeZone: %w", err)
	}
	return zone, nil
}

// UnlikeSpark is in each error that the option likeSpark causes. By it sluice.pyspark knows a refusal.
const UnlikeSpark = "which Spark reads in another way"

// SparkDefaults reports whether omitted options take Spark's defaults.
func SparkDefaults(req source.Request) bool {
	return strings.EqualFold(req.Settings.Get("sluice.csv.defaults"), "spark")
}
