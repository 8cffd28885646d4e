// Package detect works out what the options leave unsaid. A [Sniffer] finds a file's layout from its
// first lines. A [Checker] finds which readings fit every value of each column, and [Settle] chooses among
// them, or refuses to where more than one would do.
package detect

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/csv/options"
	"github.com/sluice/sluice/source"
)

// A reading is a type and a way to spell it.
type reading struct {
	typ arrow.DataType
	// spelling has the format options that it needs, besides the user's.
	spelling source.Options
	format   func() convert.Format
	kind     convert.Kind
	// point is the decimal separator that it implies, or 0 if it implies none.
	point byte
	// implies are the readings that fit whatever this one does, with the same values.
	implies set
}

// A set holds readings by their place in a menu.
type set uint64

func (s set) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; s != 0 && yield(s.first()); s &= s - 1 {
		}
	}
}

func (s set) first() int { return bits.TrailingZeros64(uint64(s)) }

// A menu lists the readings that a column may have, in order of preference.
type menu struct {
	readings []reading
	// plain are the readings that need no spelling.
	plain set
	// spark says that they are those of Spark's inferSchema.
	spark bool
}

func (m *menu) full() set { return 1<<len(m.readings) - 1 }

func (m *menu) where(test func(r *reading) bool) (found set) {
	for i := range m.readings {
		if test(&m.readings[i]) {
			found |= 1 << i
		}
	}
	return found
}

var (
	bigint       = arrow.PrimitiveTypes.Int64
	double       = arrow.PrimitiveTypes.Float64
	date         = arrow.FixedWidthTypes.Date32
	timestamp    = &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	timestampNTZ = &arrow.TimestampType{Unit: arrow.Microsecond}
)

// dateLayouts are the spellings of a date besides ISO's. Day-first and month-first both fit until
// some value has a day above 12.
var dateLayouts = []string{
	"d/M/yyyy", "M/d/yyyy", "d.M.yyyy", "M.d.yyyy", "d-M-yyyy", "M-d-yyyy",
	"yyyy/M/d", "yyyy.M.d", "d MMM yyyy", "d-MMM-yyyy", "MMM d, yyyy",
}

// Menus gives each column its menu.
type Menus struct {
	o     *options.Options
	style convert.Style
	usual *menu
	own   map[string]*menu // of the columns that have options of their own
}

// NewMenus returns the menus for detecting types: Spark's if inferSchema is true, and else ours.
func NewMenus(o *options.Options) *Menus {
	if o.InferSchema == options.Yes {
		return newMenus(o, convert.Spark)
	}
	return newMenus(o, convert.Detected)
}

func newMenus(o *options.Options, style convert.Style) *Menus {
	m := &Menus{o: o, style: style, own: map[string]*menu{}}
	m.usual = m.build("")
	for _, column := range o.Columns() {
		m.own[column] = m.build(column)
	}
	return m
}

func (m *Menus) of(column string) *menu {
	if len(m.own) > 0 {
		if own, ok := m.own[strings.ToLower(column)]; ok {
			return own
		}
	}
	return m.usual
}

type menuBuilder struct {
	menu
	o      *options.Options
	column string
}

// add adds a reading whose spelling is these keys and values.
func (b *menuBuilder) add(typ arrow.DataType, style convert.Style, spelling ...string) *reading {
	r := reading{typ: typ, kind: convert.KindOf(typ), spelling: source.Options{}}
	for pair := range slices.Chunk(spelling, 2) {
		r.spelling[pair[0]] = pair[1]
	}
	o, column := b.o, b.column
	r.format = sync.OnceValue(func() convert.Format {
		f, err := o.With(r.spelling).Format(arrow.Field{Name: column, Type: typ}, style)
		if err != nil {
			panic(fmt.Sprintf("csv: checked options gave no format: %v", err))
		}
		return f
	})
	if len(spelling) == 0 {
		b.plain |= 1 << len(b.readings)
	}
	b.readings = append(b.readings, r)
	return &b.readings[len(b.readings)-1]
}

func (m *Menus) build(column string) *menu {
	b := &menuBuilder{menu: menu{spark: m.style == convert.Spark}, o: m.o, column: column}
	if _, stated, _ := m.o.StatedType(column); stated {
		return &b.menu
	}
	b.add(arrow.FixedWidthTypes.Boolean, m.style)
	if b.spark {
		b.addSparkReadings()
		return &b.menu
	}
	b.addNumbers(bigint, m.style)
	b.addNumbers(double, m.style)
	if m.o.PreferDate {
		b.addTimes(date, m.style)
	}
	b.addTimes(timestamp, m.style)
	b.addTimes(timestampNTZ, m.style)
	for i := range b.readings {
		r := &b.readings[i]
		r.implies = b.where(func(other *reading) bool { return implies(r, other) })
	}
	return &b.menu
}

func (b *menuBuilder) addSparkReadings() {
	first := len(b.readings)
	for _, typ := range []arrow.DataType{arrow.PrimitiveTypes.Int32, bigint, wholeDecimal, double} {
		b.add(typ, convert.Spark)
	}
	for i := first; i < len(b.readings); i++ {
		b.readings[i].implies = b.full() &^ (1<<i - 1)
	}
	// A decimal is inferred only from an integer, which the checker sees to.
	b.readings[first+2].format = b.readings[first+3].format
	if b.o.PreferDate {
		r := b.add(date, convert.Detected)
		usual := r.format
		r.format = func() convert.Format {
			f := usual()
			f.Padded = true
			return f
		}
	}
	b.add(timestamp, convert.Spark)
}

// wholeDecimal is Spark's type for integers too long for a BIGINT.
var wholeDecimal = &arrow.Decimal128Type{Precision: 38}

func (b *menuBuilder) addNumbers(typ arrow.DataType, style convert.Style) {
	integer := convert.KindOf(typ) == convert.Integer
	if plain := b.add(typ, style); b.o.StatesSeparators(b.column) {
		return
	} else if !integer {
		plain.point = '.'
	}
	const point, group = "decimalSeparator", "thousandsSeparator"
	b.add(typ, style, group, ",").point = '.'
	if !integer {
		b.add(typ, style, point, ",").point = ','
	}
	// In a column declared as an integer, 1.500 is as likely a mistake as a thousand and a half.
	if !integer || style == convert.Detected {
		b.add(typ, style, point, ",", group, ".").point = ','
	}
	for _, separator := range []string{" ", "'"} {
		if r := b.add(typ, style, group, separator); !integer {
			r.point = '.'
			b.add(typ, style, point, ",", group, separator).point = ','
		}
	}
}

func (b *menuBuilder) addTimes(typ arrow.DataType, style convert.Style) {
	kind := convert.KindOf(typ)
	key := kind.PatternKey()
	b.add(typ, style)
	if _, stated := b.o.Spelling(b.column, key); stated || kind == convert.Timestamp && style == convert.Detected {
		return
	}
	for _, layout := range dateLayouts {
		if kind == convert.Date {
			b.add(typ, style, key, layout)
			continue
		}
		b.add(typ, style, key, layout+"[ H:mm[:ss[.SSSSSS]]]")
		if strings.Contains(layout, "/yyyy") {
			b.add(typ, style, key, layout+" h:mm[:ss] a")
		}
	}
}

// implies reports whether other fits whatever r does. That a DOUBLE may round an integer is the
// checker's business.
func implies(r, other *reading) bool {
	const point, group = "decimalSeparator", "thousandsSeparator"
	switch {
	case r.kind.IsNumber() && other.kind.IsNumber() && r.kind <= other.kind:
		sameGroup := r.spelling[group] == "" || r.spelling[group] == other.spelling[group]
		return sameGroup && (r.kind == convert.Integer || r.spelling[point] == other.spelling[point])
	case r.kind == convert.Date && other.kind == convert.TimestampNTZ && len(r.spelling) > 0:
		return strings.HasPrefix(other.spelling["timestampNTZFormat"], r.spelling["dateFormat"]+"[")
	case r.kind == convert.Date && other.kind == convert.TimestampNTZ:
		return len(other.spelling) == 0 && r.format().Pattern == nil && other.format().Pattern == nil
	}
	return r == other
}

// describe names a reading for a message.
func (r *reading) describe() string {
	var parts []string
	for key, value := range r.spelling {
		parts = append(parts, fmt.Sprintf("%s '%s'", key, value))
	}
	slices.Sort(parts)
	if len(parts) == 0 && r.kind.IsTime() {
		return "ISO 8601"
	}
	if len(parts) == 0 {
		return "decimalSeparator '.'"
	}
	return strings.Join(parts, " and ")
}
