package client

import (
	"encoding/binary"
	"fmt"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/sluice/sluice/internal/values/reshape"
)

// checkValues refuses what Arrow libraries pass on unchecked, as from a damaged Parquet file: a broken layout, text
// that isn't UTF-8, which the engine takes for a fault of its own, and decimals with too many digits, which it would cut.
// array.ValidateFull won't do: it also refuses the bytes under a null, which may be anything.
func checkValues(batch arrow.RecordBatch) error {
	for i, column := range batch.Columns() {
		if err := checkLayout(column.Data()); err != nil {
			return fmt.Errorf("column %s isn't valid Arrow data: %w", batch.ColumnName(i), err)
		}
		if text, found := findBadText(column.Data()); found {
			return fmt.Errorf("column %s holds text that isn't UTF-8 (%.40q): decode it, or make the column BINARY", batch.ColumnName(i), text)
		}
		if err := checkDecimals(column.Data()); err != nil {
			return fmt.Errorf("column %s: %w", batch.ColumnName(i), err)
		}
	}
	return nil
}

func checkDecimals(data arrow.ArrayData) error {
	if data.DataType().ID() == arrow.DECIMAL128 {
		values := array.MakeFromData(data)
		defer values.Release()
		return reshape.CheckDigits(values)
	}
	for _, child := range data.Children() {
		if err := checkDecimals(child); err != nil {
			return err
		}
	}
	return nil
}

func findBadText(data arrow.ArrayData) (string, bool) {
	switch data.DataType().ID() {
	case arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW:
		values := array.MakeFromData(data)
		defer values.Release()
		if plain, ok := values.(*array.String); ok && allValid(plain) {
			return "", false
		}
		texts, ok := values.(interface{ Value(i int) string })
		for i := 0; ok && i < values.Len(); i++ {
			if values.IsValid(i) && !utf8.ValidString(texts.Value(i)) {
				return texts.Value(i), true
			}
		}
	case arrow.DICTIONARY:
		return findBadText(data.Dictionary())
	default:
		for _, child := range data.Children() {
			if text, found := findBadText(child); found {
				return text, true
			}
		}
	}
	return "", false
}

// allValid checks the whole buffer at once, and that no value starts inside a character.
func allValid(values *array.String) bool {
	if values.Len() == 0 {
		return true
	}
	bytes, offsets := values.ValueBytes(), values.ValueOffsets()
	if isASCII(bytes) {
		return true
	}
	for _, offset := range offsets {
		if at := int(offset - offsets[0]); at < len(bytes) && !utf8.RuneStart(bytes[at]) {
			return false
		}
	}
	return utf8.Valid(bytes)
}

func isASCII(text []byte) bool {
	var bits uint64
	for ; len(text) >= 32; text = text[32:] {
		bits |= binary.NativeEndian.Uint64(text) | binary.NativeEndian.Uint64(text[8:]) |
			binary.NativeEndian.Uint64(text[16:]) | binary.NativeEndian.Uint64(text[24:])
	}
	for _, b := range text {
		bits |= uint64(b)
	}
	return bits&0x8080808080808080 == 0
}
