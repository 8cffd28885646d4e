package json

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/sluice/sluice/internal/format/csv/csvtest"
	"github.com/sluice/sluice/internal/format/json/detect"
	"github.com/sluice/sluice/internal/format/json/tape"
	"github.com/sluice/sluice/internal/format/simd"
	"github.com/sluice/sluice/internal/format/text"
	"github.com/sluice/sluice/source"
)

var seeds = flag.Int("seeds", 150, "how many random files each property is tried on")

// The reader agrees with encoding/json's Decoder, but for these exceptions, which docs/json.md lists too.
//
// It also accepts (see repair):
//   - NaN, Inf and Infinity, in any letter case, with or without a minus sign;
//   - a comma after the last member or element;
//   - byte-order marks, form feeds and vertical tabs between rows.
//
// It refuses (see decode):
//   - a row that is neither an object nor null;
//   - text that isn't UTF-8;
//   - nesting past tape.MaxDepth;
//   - a key that comes twice in an object whose fields are read;
//   - a file with no keys, unless its columns are declared;
//   - a row that spans lines, or an array of rows, far into a file of lines, unless multiLine is set.

var (
	nonNumber = regexp.MustCompile(`^-?(?i:nan|infinity|inf)`)
	stringAt  = regexp.MustCompile(`^"(?s:[^"\\]|\\.)*"`)
)

// repair rewrites what only the reader accepts, and reports whether the values are still the same.
func repair(text string) (_ string, same bool) {
	var out []byte
	depth, rowDepth, same := 0, 0, true
	for len(text) > 0 {
		size := 1
		switch c := text[0]; {
		case c == '"':
			size = max(len(stringAt.FindString(text)), 1)
		case c == '[' || c == '{':
			if depth++; depth == 1 && c == '[' {
				rowDepth = 1
			}
		case c == ']' || c == '}':
			if depth--; depth == 0 {
				rowDepth = 0
			}
			before := strings.TrimRight(string(out[max(len(out)-600, 0):]), " \t\r\n")
			if rest, ok := strings.CutSuffix(before, ","); ok && !strings.HasSuffix(strings.TrimRight(rest, " \t\r\n"), string(c-2)) {
				out[strings.LastIndexByte(string(out), ',')] = ' '
			}
		case depth == rowDepth && (c == '\f' || c == '\v' || strings.HasPrefix(text, "\ufeff")):
			_, size = utf8.DecodeRuneInString(text)
			out, text = append(out, ' '), text[size:]
			continue
		case strings.IndexByte("-nNiI", c) >= 0 && nonNumber.MatchString(text[:min(len(text), 9)]):
			out, text, same = append(out, " 0.5 "...), text[len(nonNumber.FindString(text)):], false
			continue
		}
		out, text = append(out, text[:size]...), text[size:]
	}
	return string(out), same
}

// decode returns the rows as encoding/json reads them, or why the reader should refuse them.
func decode(text string) (rows []any, err error) {
	d := json.NewDecoder(strings.NewReader(text))
	for d.UseNumber(); ; {
		var value any
		if err := d.Decode(&value); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if list, ok := value.([]any); ok {
			rows = append(rows, list...)
		} else {
			rows = append(rows, value)
		}
	}
	for _, row := range rows {
		if _, ok := row.(map[string]any); !ok && row != nil {
			return nil, errors.New("a row is no object")
		}
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("it isn't UTF-8")
	}
	return rows, nil
}

// survey reports whether valid JSON has a key twice in one object, and how deep it nests.
func survey(text string) (repeats bool, deepest int) {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	var walk func(depth int) bool
	walk = func(depth int) bool {
		token, err := d.Token()
		if opening, ok := token.(json.Delim); ok {
			deepest = max(deepest, depth)
			for keys := map[json.Token]bool{}; d.More(); walk(depth + 1) {
				if opening == '{' {
					key, _ := d.Token()
					repeats, keys[key] = repeats || keys[key], true
				}
			}
			_, err = d.Token()
		}
		return err == nil
	}
	for more := true; more; {
		more = walk(1)
	}
	return repeats, deepest
}

// equal compares what the reader made of a value with what encoding/json did.
func equal(a arrow.Array, i int, want any) bool {
	if a.IsNull(i) || want == nil {
		return a.IsNull(i) && want == nil
	}
	number, _ := want.(json.Number)
	switch a := a.(type) {
	case *array.Boolean:
		return want == a.Value(i)
	case *array.Int64:
		value, err := number.Int64()
		return err == nil && value == a.Value(i)
	case *array.Decimal128:
		return a.Value(i).BigInt().String() == string(number) || number == "-0" && a.Value(i).Sign() == 0
	case *array.Float64:
		value, _ := number.Float64()
		return number != "" && math.Float64bits(value) == math.Float64bits(a.Value(i))
	case *array.String:
		if text, ok := want.(string); ok {
			return text == a.Value(i)
		}
		var got any
		d := json.NewDecoder(strings.NewReader(a.Value(i)))
		d.UseNumber()
		return d.Decode(&got) == nil && sameJSON(got, want)
	case *array.List:
		items, ok := want.([]any)
		from, to := a.ValueOffsets(i)
		ok = ok && len(items) == int(to-from)
		for n := 0; ok && n < len(items); n++ {
			ok = equal(a.ListValues(), int(from)+n, items[n])
		}
		return ok
	}
	fields := a.DataType().(*arrow.StructType).Fields()
	members, ok := want.(map[string]any)
	values, names := make([]any, len(fields)), detect.NamesOf(fields)
	for key, value := range members {
		place, _ := names.Find(key)
		if place < 0 || values[place] != nil {
			return false
		}
		values[place] = value
	}
	for n, value := range values {
		ok = ok && equal(a.(*array.Struct).Field(n), i, value)
	}
	return ok
}

// sameJSON takes 1.50 and 1.5 for the same, but no two numbers that differ in any digit.
func sameJSON(a, b any) bool {
	switch a := a.(type) {
	case json.Number:
		b, ok := b.(json.Number)
		if !ok || a == b {
			return ok
		}
		x, _, _ := big.ParseFloat(string(a), 10, 4096, big.ToZero)
		y, _, _ := big.ParseFloat(string(b), 10, 4096, big.ToZero)
		return x != nil && y != nil && x.Cmp(y) == 0
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameJSON)
	case map[string]any:
		b, ok := b.(map[string]any)
		for key, value := range a {
			ok = ok && sameJSON(value, b[key])
		}
		return ok && len(a) == len(b)
	}
	return a == b
}

// agree checks one reading of a text, and reports whether it was accepted.
func agree(t *testing.T, plain string, q query) bool {
	t.Helper()
	repaired, sameValues := repair(plain)
	want, refusal := decode(repaired)
	repeats, depth := false, 0
	if refusal == nil {
		repeats, depth = survey(repaired)
	}
	if depth == tape.MaxDepth+1 { // which is too deep unless an array holds the rows
		return false
	} else if depth > tape.MaxDepth {
		refusal = errors.New("too deep")
	}

	// Broken JSON is noticed though no field is read.
	blind := q
	blind.declared, blind.paths = "unused INT", [][]string{}
	got := blind.run(t)
	if got.err != nil && refusal == nil && q.options == nil {
		q.options = source.Options{"multiLine": "true"}
		agree(t, plain, q)
		return false
	}
	if (got.err == nil) != (refusal == nil) || refusal == nil && len(got.rows) != len(want) {
		t.Fatalf("%q, %v: got %d rows and the error %v, but encoding/json gives %d and %v", plain, q, len(got.rows), got.err, len(want), refusal)
	}

	row, wrong := 0, -1
	q.visit = func(batch arrow.RecordBatch) {
		rows := array.RecordToStructArray(batch)
		defer rows.Release()
		for i := 0; i < rows.Len() && row < len(want); i, row = i+1, row+1 {
			if members, _ := want[row].(map[string]any); !equal(rows, i, members) {
				wrong = row
			}
		}
	}
	got = q.run(t)
	hasKeys := slices.ContainsFunc(want, func(row any) bool { members, _ := row.(map[string]any); return len(members) > 0 })
	switch {
	case repeats && (got.err == nil || strings.Contains(got.err.Error(), "twice")):
	case (got.err == nil) != (refusal == nil && hasKeys):
		t.Fatalf("%q, %v: got the error %v, but encoding/json gives %v", plain, q, got.err, refusal)
	case got.err == nil && (len(got.rows) != len(want) || wrong >= 0 && sameValues):
		t.Fatalf("%q, %v: row %d is wrong in %s %s", plain, q, wrong, got.schema, got)
	}
	return refusal == nil
}

// A writer makes up JSON whose rows resemble each other, so that the kernel has steps to follow.
type writer struct {
	*rand.Rand
	spaces []string
}

func (w writer) space() string { return csvtest.Pick(w.Rand, w.spaces...) }

func (w writer) text() string {
	var text strings.Builder
	for range w.IntN(csvtest.Pick(w.Rand, 2, 6, 40)) {
		text.WriteString(csvtest.Pick(w.Rand, "a", "timeout", " ", "word ", "{[", "]}", ",:", "é", "東", "😀", `\"`, `\\`, `\/`, `\n`, `\t`, `\b`,
			`\u00e9`, `\u00E9`, `\u6771`, `\u0000`, `\u0074imeout`, `\ud83d\ude00`, `\uD83D`, `\udc00`, "\x7f"))
	}
	return `"` + text.String() + `"`
}

func (w writer) integer() string {
	return csvtest.Pick(w.Rand, "", "", "-") + strconv.FormatUint(w.Uint64()>>(1+w.IntN(64)), 10)
}

// value makes one of the kind that a number stands for.
func (w writer) value(kind uint64, depth int) string {
	if w.IntN(12) == 0 {
		return "null"
	} else if w.IntN(150) == 0 {
		kind = w.Uint64()
	}
	var parts []string
	switch kind % uint64(11-4*min(depth/3, 1)) {
	case 0:
		return csvtest.Pick(w.Rand, "true", "false")
	case 1, 2:
		return w.integer()
	case 3:
		return csvtest.Pick(w.Rand, w.integer(), "9223372036854775807", "-9223372036854775808", "9223372036854775808", "-"+strings.Repeat("7", 18+w.IntN(22)))
	case 4:
		return w.integer() + csvtest.Pick(w.Rand, "", ".5", ".50", "."+strconv.Itoa(w.Int())) + csvtest.Pick(w.Rand, "", "", "e3", "E-7", "e+21", "e-320", "e400")
	case 5, 6:
		return w.text()
	case 7, 8:
		for range w.IntN(4) {
			parts = append(parts, w.space()+w.value(kind/11, depth+1)+w.space())
		}
		return "[" + cmp.Or(strings.Join(parts, ","), w.space()) + "]"
	}
	return w.object(kind/11, depth)
}

func (w writer) object(kind uint64, depth int) string {
	var parts []string
	r := rand.New(rand.NewPCG(kind, 0)) //nolint:gosec // tests must repeat
	for _, key := range []string{"id", "ID", "id_1", "", `a\"b`, "é", `\u00c9`, "n", strings.Repeat("long key ", 9)} {
		if kind, has := r.Uint64(), r.IntN(2) == 0; has != (w.IntN(15) == 0) {
			parts = append(parts, w.space()+`"`+key+`"`+w.space()+":"+w.space()+w.value(kind, depth+1)+w.space())
		}
	}
	if w.IntN(10) == 0 {
		w.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func randomFile(r *rand.Rand) string {
	w := writer{r, csvtest.Pick(r, []string{""}, []string{" "}, []string{"", "", " ", "\t"}, []string{"\n    "}, []string{"", "\r\n"})}
	kind, rows := r.Uint64(), make([]string, 1+r.IntN(12))
	for i := range rows {
		rows[i] = w.object(kind, 0)
	}
	if mark := csvtest.Pick(r, "", "", "\ufeff"); r.IntN(3) == 0 {
		return mark + "[" + w.space() + strings.Join(rows, ","+w.space()) + w.space() + "]" + w.space()
	}
	return strings.Join(rows, csvtest.Pick(r, "\n", "\n", "\r\n", "\n\n  ", "")) + csvtest.Pick(r, "", "\n")
}

func damage(r *rand.Rand, text string) string {
	at := r.IntN(len(text))
	if r.IntN(8) == 0 {
		return text[:at]
	}
	return text[:at] + csvtest.Pick(r, "", "", `"`, `\`, ",", ":", "{", "}", "[", "]", "0", "-", ".", "e", "+", "/", "x", "\n", "\x00", "\x1f", "\xff", "\xc3", "NaN", "null") + text[at+r.IntN(2):]
}

func randomReading(r *rand.Rand, text string) query {
	q := query{text: text, blockSize: 1 << r.IntN(13), rangeSize: 30 + r.IntN(1500), threads: 1 + r.IntN(4), distributed: r.IntN(4) == 0}
	if q.blockSize += r.IntN(q.blockSize); r.IntN(8) == 0 {
		q.text = gzipped(text)
	}
	if q.presumes = r.IntN(2) == 0; q.presumes { // which takes several ranges
		q.rangeSize = min(q.rangeSize, len(text)/3+1)
	}
	return q
}

func TestItAgreesWithTheStandardLibrary(t *testing.T) {
	accepted, tried := 0, 0
	for seed := range *seeds {
		r := csvtest.Seeded(seed)
		text := randomFile(r)
		csvtest.Paths(func(string) {
			if !agree(t, text, randomReading(r, text)) {
				t.Fatalf("seed %d: %q was refused", seed, text)
			}
			for range 3 {
				damaged := damage(r, text)
				if tried++; agree(t, damaged, randomReading(r, damaged)) {
					accepted++
				}
			}
		})
	}
	if accepted < tried/10 || accepted > tried*9/10 {
		t.Errorf("%d of %d damaged files were accepted, so the test tells little", accepted, tried)
	}
}

func FuzzReader(f *testing.F) {
	const longest = 600
	for seed := range 100 {
		if text := randomFile(csvtest.Seeded(seed)); len(text) <= longest {
			f.Add(text, uint16(seed))
		}
	}
	f.Add(`{"a":1,"b":1}{"a":1,"c":1}{"a":1,"d":1}{"a":1,"e":1}{"a":1,"f":1}{"a":1,"g":1}{"a":1,"h":1}{"a":1,"i":1}{"a":1,"j":1}{"a":1,"j":2}`, uint16(1))
	for _, text := range []string{
		`{"a":1}{"a":2.5e-1}{"a":-0}`, "[{\"a\":[1,2,],},\nnull,]", "{\"a\":NaN}\n{\"a\":-Infinity}\n", `{"a":"\ud83d\ude00\\"}{"a":"\""}{"a":"\u00e9"}`,
		"{\"a\":true}\r\n\r\n{\"a\":false}\r\n{\"A\":null}", `{"a":{"b":[{"c":1},{"c":2,"c":3}]}}`, "{\"a\":1}\n{\"a\":\n{\"a\":3}\n[1]\n4\n",
	} {
		f.Add(text, uint16(0))
	}
	f.Fuzz(func(t *testing.T, plain string, seed uint16) {
		// Other tests have the archives and the other encodings.
		if kind, err := text.DetectCompression("", []byte(plain)); len(plain) > longest || err != nil || kind != text.Plain ||
			strings.HasPrefix(plain, "\xff\xfe") || strings.HasPrefix(plain, "\xfe\xff") || strings.HasPrefix(plain, "\x00\x00\xfe\xff") {
			t.Skip()
		}
		q := randomReading(csvtest.Seeded(int(seed)), plain)
		defer func() { simd.Use = simd.Best }()
		if simd.Use = simd.Level(seed) % (simd.Best + 1); seed/8%4 == 3 {
			checkModes(t, plain, q)
		} else {
			agree(t, plain, q)
		}
	})
}

// checkModes demands that each row is either kept by DROPMALFORMED or listed as a reject, however the file is cut.
func checkModes(t *testing.T, plain string, q query) {
	t.Helper()
	in := func(mode string) result {
		q.options = source.Options{"mode": mode}
		got := q.run(t)
		if whole := (query{text: plain, options: q.options, rejects: q.rejects}).run(t); (got.err == nil) != (whole.err == nil) ||
			got.err == nil && (len(got.rows) != len(whole.rows) || !q.rejects && got.String() != whole.String()) {
			t.Fatalf("%q, %v: got %s, but whole %s", plain, q, got, whole)
		}
		return got
	}
	all, good := in("PERMISSIVE"), in("DROPMALFORMED")
	q.rejects, q.distributed = true, false
	if bad := in("STRICT"); all.err == nil && good.err == nil && len(good.rows)+len(bad.rows) != len(all.rows) {
		t.Fatalf("%q, %v: %d good rows and %d rejects of %d", plain, q, len(good.rows), len(bad.rows), len(all.rows))
	}
}

func TestModesAccountForEveryRow(t *testing.T) {
	for seed := range *seeds {
		r := csvtest.Seeded(seed)
		text := damage(r, damage(r, randomFile(r))+" ")
		checkModes(t, text, randomReading(r, text))
	}
}

func TestFiltersKeepJustTheRowsThatPass(t *testing.T) {
	text, number := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64
	sifted, siftedLater := 0, 0
	for seed := range *seeds {
		r := csvtest.Seeded(seed)
		w := writer{r, []string{""}}
		var file strings.Builder
		for range 40 {
			fmt.Fprintf(&file, `{"n":%d,"o":{"a":1,"b":2},"l":[%s],"%s":{"t":%s}}`+"\n", 998+r.IntN(20), w.text(), csvtest.Pick(r, "s", "s", "o2"),
				csvtest.Pick(r, w.text(), w.text(), "null", `"timeout"`, `"é"`, `"\timeout"`))
		}
		pick := func() source.Filter {
			op := csvtest.Pick(r, source.Equal, source.Contains, source.StartsWith, source.EndsWith, source.Less)
			f := csvtest.Pick(r, leaf(op, "s.t", text, csvtest.Pick(r, "timeout", "timeout", "é", "éa", "étimeout", "東😀", "\ufffd", "a/", "\n", `"`, "", "😀")),
				leaf(source.In, "s.t", text, "é", "timeout"), leaf(source.IsNull, "s.t", text), leaf(source.Equal, "n", number, int64(1000)))
			return csvtest.Pick(r, f, f, source.Filter{Op: source.Not, Children: []source.Filter{f}})
		}
		q := randomReading(r, csvtest.Pick(r, file.String(), strings.ReplaceAll(file.String(), `\u`, "u")))
		filters := csvtest.Pick(r, []source.Filter{pick()}, []source.Filter{pick(), pick()},
			[]source.Filter{{Op: source.Or, Children: []source.Filter{pick(), pick()}}})
		var passes []bool
		q.visit = func(batch arrow.RecordBatch) {
			keep, err := source.Filter{Op: source.And, Children: append(filters, filters[0])}.Eval(batch)
			must(t, err)
			passes = append(passes, keep...)
		}
		var want []string
		all := q.run(t)
		for i, row := range all.rows {
			if passes[i] {
				want = append(want, row)
			}
		}
		q.visit, q.filters = nil, filters
		got := q.run(t)
		if must(t, cmp.Or(all.err, got.err)); !slices.Equal(got.rows, want) {
			t.Fatalf("seed %d, %v: got %q, want %q", seed, filters, got.rows, want)
		}
		if got.counters["bytes parsed"] < all.counters["bytes parsed"] {
			sifted++
		} else if got.counters["records scanned"] < all.counters["records scanned"] {
			siftedLater++
		}
	}
	if sifted == 0 || siftedLater == 0 {
		t.Errorf("%d filters spared the parser a line, and %d only the shredder", sifted, siftedLater)
	}
}
