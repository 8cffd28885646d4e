package sparkfunc

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/values/javatime"
)

type datePattern struct {
	*javatime.Pattern
	letters string // the pattern, with a space for what is in quotes
}

var (
	writtenPatterns, readPatterns cache[datePattern]

	// Spark reads no weekday or quarter. Java lets a year take the digits of a fraction that follows it.
	unreadable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[EFQq]|yyy[a-zA-Z]*S`) })
)

func compileDatePattern(text string) (datePattern, error) {
	pattern, err := javatime.Compile(text)
	if err != nil {
		return datePattern{}, refusal("this %v", err)
	}
	parts := strings.Split(text, "'")
	for i := 1; i < len(parts); i += 2 {
		parts[i] = " "
	}
	return datePattern{pattern, strings.Join(parts, "")}, nil
}

func findZone(name string) (*time.Location, error) {
	if zone := javatime.FindZone([]byte(name)); zone != nil {
		return zone, nil
	}
	return nil, failure("INVALID_TIMEZONE", "The time zone %q is unknown.", name)
}

func formatTime(micros, text, zoneName string) ([]byte, error) {
	pattern, err := writtenPatterns.get(text, compileDatePattern)
	if err != nil {
		return nil, err
	}
	if zoneName != "UTC" && strings.ContainsAny(pattern.letters, "zV") { // Java has names of its own
		return nil, refusal("a zone's name in the date pattern %q, unless the session's zone is UTC", text)
	}
	zone, err := findZone(zoneName)
	if err != nil {
		return nil, err
	}
	return pattern.Append([]byte{}, int64(integer(micros)), zone), nil
}

// parseTime gives an instant, or with no zone the time as it is written. Text that doesn't fit gives NULL.
func parseTime(written, text, zoneName string) ([]byte, error) {
	pattern, err := readPatterns.get(text, func(text string) (datePattern, error) {
		pattern, err := compileDatePattern(text)
		if unreadable().MatchString(pattern.letters) {
			err = refusal("the date pattern %q for reading", text)
		}
		return pattern, err
	})
	if err != nil {
		return nil, err
	}
	parsed, ok := pattern.Parse([]byte(written))
	switch {
	case !ok && strings.Contains(pattern.letters, "z"):
		return nil, refusal("%q, which doesn't fit the date pattern %q or has a zone that only Java knows", written, text)
	case !ok:
		return nil, nil
	case zoneName == "":
		return spell(parsed.Wall), nil
	}
	zone, err := findZone(zoneName)
	if err != nil {
		return nil, err
	}
	return spell(parsed.Instant(zone)), nil
}

func changeClock(toWall bool, text, zoneName string) ([]byte, error) {
	zone, err := findZone(zoneName)
	if err != nil {
		return nil, err
	}
	micros := int64(integer(text))
	if !toWall {
		return spell(javatime.ToInstant(micros, zone)), nil
	}
	_, offset := time.UnixMicro(micros).In(zone).Zone()
	return spell(micros + int64(offset)*1e6), nil
}
