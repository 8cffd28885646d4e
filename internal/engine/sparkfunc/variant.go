package sparkfunc

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/sluice/sluice/internal/values/valuetext"
)

// parseVariant gives JSON as Spark writes it from a VARIANT: compact, with sorted keys and no needless zeros.
func parseVariant(text string, tolerant bool) ([]byte, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if json.Valid([]byte(text)) {
		if out, err := appendVariant(nil, decoder); err == nil {
			return out, nil
		}
	} else if decoder.Decode(new(any)) == nil {
		return nil, refusal("text after the end of JSON")
	}
	if tolerant {
		return nil, nil
	}
	return nil, failure("MALFORMED_RECORD_IN_PARSING", "%q isn't JSON, or has a key twice.", text)
}

// variantPart follows a JSON list of keys and indexes. Unlike DuckDB, it keeps every digit of a number.
func variantPart(variant, path string) ([]byte, error) {
	var steps []any
	if err := json.Unmarshal([]byte(path), &steps); err != nil {
		return nil, err
	}
	part := []byte(variant)
	for _, step := range steps {
		var members map[string]json.RawMessage
		var items []json.RawMessage
		key, isKey := step.(string)
		index, _ := step.(float64)
		switch {
		case isKey && json.Unmarshal(part, &members) == nil:
			part = members[key]
		case !isKey && json.Unmarshal(part, &items) == nil && index >= 0 && index < float64(len(items)):
			part = items[int(index)]
		default:
			return nil, nil
		}
	}
	return part, nil
}

func appendVariant(out []byte, decoder *json.Decoder) ([]byte, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Delim:
		return appendMembers(out, decoder, token == '{')
	case json.Number:
		return appendNumber(out, string(token)), nil
	case string:
		return valuetext.AppendJSONString(out, token), nil
	case bool:
		return strconv.AppendBool(out, token), nil
	}
	return append(out, "null"...), nil
}

func appendMembers(out []byte, decoder *json.Decoder, keyed bool) ([]byte, error) {
	var items [][]byte
	members := map[string][]byte{}
	for decoder.More() {
		var key string
		var item []byte
		if keyed {
			token, _ := decoder.Token()
			if key, _ = token.(string); members[key] != nil {
				return nil, errors.New("a repeated key")
			}
			item = append(valuetext.AppendJSONString(nil, key), ':')
		}
		item, err := appendVariant(item, decoder)
		if err != nil {
			return nil, err
		}
		items, members[key] = append(items, item), item
	}
	brackets := "[]"
	if keyed {
		brackets = "{}"
		asJava := func(a, b string) int { return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b))) }
		for i, key := range slices.SortedFunc(maps.Keys(members), asJava) {
			items[i] = members[key]
		}
	}
	_, err := decoder.Token()
	return append(append(append(out, brackets[0]), bytes.Join(items, []byte(","))...), brackets[1]), err
}

// appendNumber keeps a decimal of up to 38 digits. Any other number is a double.
func appendNumber(out []byte, text string) []byte {
	_, fraction, _ := strings.Cut(text, ".")
	digits := strings.TrimLeft(strings.Replace(text, ".", "", 1), "-0")
	switch {
	case strings.ContainsAny(text, "eE") || max(len(digits), len(fraction)) > 38:
		n, _ := strconv.ParseFloat(text, 64)
		if math.IsInf(n, 0) {
			return strconv.AppendQuote(out, string(valuetext.AppendJavaFloat(nil, n, 64)))
		}
		return valuetext.AppendJavaFloat(out, n, 64)
	case digits == "":
		text = "0"
	case fraction != "":
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return append(out, text...)
}
