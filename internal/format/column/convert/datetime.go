package convert

import (
	"math"
	"time"

	"github.com/sluice/sluice/internal/format/column/kernel"
	"github.com/sluice/sluice/internal/values/javatime"
)

const (
	microsPerSecond = 1_000_000
	microsPerDay    = javatime.MicrosPerDay
	maxYear         = javatime.MaxYear
)

// parseTime returns days for a date and otherwise microseconds, and whether the text has a zone.
func (c *Converter) parseTime(text []byte) (value int64, zoned, ok bool) {
	var t javatime.Time
	if c.Pattern != nil {
		t, ok = c.Pattern.Parse(text)
	}
	if !ok && (c.Pattern == nil || c.OrISO) {
		t, ok = c.parseISO(trimSpace(text))
	}
	zoned = t.HasOffset || t.Zone != nil
	switch {
	case !ok:
		return 0, false, false
	case c.kind == Date:
		return int64(t.Days()), zoned, true
	case c.kind == TimestampNTZ:
		return t.Wall, zoned, !zoned
	case zoned:
		return t.Instant(c.Zone), true, true
	}
	return c.zone.instant(t.Wall, c.Zone), false, c.Style != Detected || c.Pattern != nil
}

// A cursor reads the parts of a date or time.
type cursor struct {
	text []byte
	bad  bool
}

func (r *cursor) skip(c byte) bool {
	if len(r.text) == 0 || r.text[0] != c {
		return false
	}
	r.text = r.text[1:]
	return true
}

func (r *cursor) number(fewest, most, largest int) int {
	value, n := 0, 0
	for ; n < most && n < len(r.text) && r.text[n]-'0' <= 9; n++ {
		value = value*10 + int(r.text[n]-'0')
	}
	r.text = r.text[n:]
	r.bad = r.bad || n < fewest || value > largest
	return value
}

// parseISO reads [±]yyyy-M-d[( |T)H:m[:s[.fraction]][zone]]. Spark's style lets it end after any
// part, and ignores whatever follows a date.
func (c *Converter) parseISO(text []byte) (t javatime.Time, ok bool) {
	r, loose := cursor{text: text}, c.Style == Spark
	var year int
	month, day, fewest := 1, 1, 1
	if c.Padded {
		fewest = 2
	}
	switch {
	case c.Style == Detected:
		year = r.number(4, 4, maxYear)
	case r.skip('-'):
		year = -r.number(4, 7, maxYear)
	default:
		r.skip('+')
		year = r.number(4, 7, maxYear)
	}
	whole := false
	if r.skip('-') {
		month = r.number(fewest, 2, 12)
		if whole = r.skip('-'); whole {
			day = r.number(fewest, 2, 31)
		}
	}
	if r.bad || !whole && (!loose || len(r.text) > 0) || month == 0 || day == 0 || day > javatime.DaysInMonth(year, month) {
		return t, false
	}
	t.Wall = javatime.DaysOf(year, month, day) * microsPerDay
	switch {
	case len(r.text) == 0:
		return t, true
	case !r.skip('T') && !r.skip(' '), c.kind == Date && c.Style == Detected:
		return t, false
	case c.kind == Date && loose:
		return t, true
	}
	micros, ok := r.timeOfDay(loose)
	t.Wall += micros
	if c.kind == Date {
		return t, ok && micros == 0 && len(r.text) == 0
	}
	return t, ok && (len(r.text) == 0 || c.parseZone(trimSpace(r.text), &t))
}

func (r *cursor) timeOfDay(loose bool) (micros int64, ok bool) {
	seconds := r.number(1, 2, 23) * 3600
	if !r.skip(':') {
		return int64(seconds) * microsPerSecond, !r.bad && loose && len(r.text) == 0
	}
	seconds += r.number(1, 2, 59) * 60
	if !r.skip(':') {
		return int64(seconds) * microsPerSecond, !r.bad && (!loose || len(r.text) == 0)
	}
	seconds += r.number(1, 2, 59)
	if r.skip('.') {
		n := kernel.CountDigits(r.text)
		for i := range 6 {
			if micros *= 10; i < n {
				micros += int64(r.text[i] - '0')
			}
		}
		r.text, r.bad = r.text[n:], r.bad || n == 0 && !loose
	}
	return micros + int64(seconds)*microsPerSecond, !r.bad
}

// parseZone reads Z, ±H[[:]mm[:ss]] or a zone's name. Detection takes no name but UTC and GMT, for
// short names such as CST mean different things in different countries.
func (c *Converter) parseZone(text []byte, t *javatime.Time) bool {
	r, sign := cursor{text: text}, 1
	switch {
	case string(text) == "Z" || string(text) == "UTC" || string(text) == "GMT":
		t.HasOffset = true
		return true
	case r.skip('-'):
		sign = -1
	case r.skip('+'):
	case c.Style == Detected || len(text) == 0:
		return false
	default:
		t.Zone = c.zone.named(text)
		return t.Zone != nil
	}
	seconds := r.number(1, 2, 18) * 3600
	for _, unit := range [...]int{60, 1} {
		if len(r.text) > 0 {
			r.skip(':')
			seconds += r.number(2, 2, 59) * unit
		}
	}
	t.Offset, t.HasOffset = int32(sign*seconds), true
	return !r.bad && len(r.text) == 0 && seconds <= 18*3600
}

// A zoneCache remembers the offset of a stretch of wall time, and the last zone that a value named.
type zoneCache struct {
	// Times in any order would thrash one stretch, so there is one for each of many weeks.
	stretches *[1 << 10]stretch
	name      string
	zone      *time.Location
}

type stretch struct{ from, to, offset int64 }

func (z *zoneCache) instant(wall int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return wall
	}
	if z.stretches == nil {
		z.stretches = new([1 << 10]stretch)
	}
	s := &z.stretches[uint64(wall>>40)%uint64(len(z.stretches))]
	if s.from <= wall && wall < s.to {
		return wall - s.offset
	}
	instant := javatime.ToInstant(wall, zone)
	at := time.UnixMicro(instant).In(zone)
	_, offset := at.Zone()
	start, end := at.ZoneBounds()
	// Wall times near a change may be skipped or come twice, so a day at each end is left out.
	*s = stretch{math.MinInt64, math.MaxInt64, int64(offset) * microsPerSecond}
	if !start.IsZero() {
		s.from = start.UnixMicro() + s.offset + microsPerDay
	}
	if !end.IsZero() {
		s.to = end.UnixMicro() + s.offset - microsPerDay
	}
	return instant
}

func (z *zoneCache) named(name []byte) *time.Location {
	if z.name != string(name) {
		z.name = string(name)
		z.zone, _ = javatime.LoadZone(z.name)
	}
	return z.zone
}
