package valuetext

import (
	"cmp"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/sluice/sluice/internal/values/javatime"
)

// JSON returns an appender of JSON values, null included. NaN and the infinities are strings, and
// a map is an object whose keys are spelled as text.
func (s Style) JSON(a arrow.Array) Appender {
	value, isNull := s.jsonValues(a), Nulls(a)
	if isNull == nil {
		return value
	}
	return func(dst []byte, row int) []byte {
		if isNull(row) {
			return append(dst, "null"...)
		}
		return value(dst, row)
	}
}

func (s Style) jsonValues(a arrow.Array) Appender {
	if parts, find := indirect(a); find != nil {
		return through(parts, find, s.JSON)
	}
	if number := s.numbers(a); number != nil {
		if !arrow.IsFloating(a.DataType().ID()) {
			return number
		}
		return func(dst []byte, row int) []byte {
			out := number(dst, row)
			if out[len(out)-1] > '9' {
				return quoteTail(out, len(dst))
			}
			return out
		}
	}
	if patterned := s.patterned(a); patterned != nil {
		return quoted(patterned)
	}
	if moment := s.moments(a); moment != nil {
		return func(dst []byte, row int) []byte { return append(moment(append(dst, '"'), row), '"') }
	}
	switch a := a.(type) {
	case *array.Boolean:
		return s.Text(a)
	case interface{ Value(int) string }:
		return func(dst []byte, row int) []byte { return AppendJSONString(dst, a.Value(row)) }
	case *array.Struct:
		columns := make([]arrow.Array, a.NumField())
		for i := range columns {
			columns[i] = a.Field(i)
		}
		return s.object(a.DataType().(*arrow.StructType).Fields(), columns)
	case *array.Map:
		key, item := quoted(s.Text(a.Keys())), s.JSON(a.Items())
		return sequence(a, '{', '}', func(dst []byte, at int) []byte { return item(append(key(dst, at), ':'), at) })
	case array.ListLike:
		return sequence(a, '[', ']', s.JSON(a.ListValues()))
	}
	return quoted(s.Text(a))
}

// patterned returns nil for an array that has no pattern.
func (s Style) patterned(a arrow.Array) Appender {
	if s.Pattern == nil || s.column == nil {
		return nil
	}
	pattern, zone := s.Pattern(*s.column, a.DataType()), time.UTC
	if pattern == nil {
		return nil
	}
	if dates, ok := a.(*array.Date32); ok {
		return func(dst []byte, row int) []byte {
			return pattern.Append(dst, int64(dates.Value(row))*javatime.MicrosPerDay, zone)
		}
	}
	times, t := a.(*array.Timestamp), a.DataType().(*arrow.TimestampType)
	if t.TimeZone != "" {
		zone = s.PatternZone
	}
	return func(dst []byte, row int) []byte {
		return pattern.Append(dst, times.Value(row).ToTime(t.Unit).UnixMicro(), zone)
	}
}

func quoted(text Appender) Appender {
	return func(dst []byte, row int) []byte { return quoteTail(text(dst, row), len(dst)) }
}

// quoteTail turns dst[start:] into a JSON string, which it builds behind the text and moves down.
func quoteTail(dst []byte, start int) []byte {
	text := dst[start:]
	out := AppendJSONString(dst, unsafe.String(unsafe.SliceData(text), len(text)))
	return append(out[:start], out[len(dst):]...)
}

func sequence(a array.ListLike, opening, closing byte, element Appender) Appender {
	return func(dst []byte, row int) []byte {
		dst = append(dst, opening)
		start, end := a.ValueOffsets(row)
		for at := start; at < end; at++ {
			if at > start {
				dst = append(dst, ',')
			}
			dst = element(dst, int(at))
		}
		return append(dst, closing)
	}
}

// Rows returns an appender of each row as a JSON object, its keys in column order.
func (s Style) Rows(batch arrow.RecordBatch) Appender {
	return s.object(batch.Schema().Fields(), batch.Columns())
}

func (s Style) object(fields []arrow.Field, columns []arrow.Array) Appender {
	type member struct {
		key    []byte
		value  Appender
		isNull func(int) bool
	}
	members := make([]member, len(fields))
	for i, f := range fields {
		inner := s
		inner.column = cmp.Or(s.column, &f.Name)
		members[i] = member{append(AppendJSONString(nil, f.Name), ':'), inner.jsonValues(columns[i]), Nulls(columns[i])}
	}
	return func(dst []byte, row int) []byte {
		before := byte('{')
		for i := range members {
			switch m := &members[i]; {
			case m.isNull == nil || !m.isNull(row):
				dst = m.value(append(append(dst, before), m.key...), row)
			case s.OmitNulls:
				continue
			default:
				dst = append(append(append(dst, before), m.key...), "null"...)
			}
			before = ','
		}
		if before == '{' {
			dst = append(dst, '{')
		}
		return append(dst, '}')
	}
}

// AppendJSONString quotes text. Every control character is escaped, those of C1 too, so the result
// is safe on a terminal. A byte that isn't UTF-8 becomes U+FFFD.
func AppendJSONString(dst []byte, text string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	done := 0
	for i := 0; i < len(text); {
		r, size := rune(text[i]), 1
		if r >= ' ' && r < 0x7f && r != '"' && r != '\\' {
			i++
			continue
		}
		if r >= utf8.RuneSelf {
			if r, size = utf8.DecodeRuneInString(text[i:]); r >= 0xa0 && size > 1 {
				i += size
				continue
			}
		}
		dst = append(dst, text[done:i]...)
		switch r {
		case '"', '\\':
			dst = append(dst, '\\', byte(r))
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		}
		i += size
		done = i
	}
	return append(append(dst, text[done:]...), '"')
}
