package index

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/format/csv/csvtest"
)

var rfc = Dialect{Delimiter: ",", Quote: '"', MultiLine: true}

type record struct {
	Fields []string // a quoted one starts with Q
	Text   string
	Line   int
	Flaw   Flaw
}

func collect(b *Block, lines int) (records []record) {
	for _, r := range b.Rows {
		span := b.Record(r)
		rec := record{Text: string(b.Bytes(span)), Line: lines + b.LineAt(int(span.Start))}
		if f := b.FaultOf(r); f != nil {
			rec.Flaw = f.Flaw
		}
		for i := range b.Fields(r) {
			text, quoted := b.Value(r, i)
			if quoted && !b.Doubled && bytes.IndexByte(text, b.Dialect.Quote) >= 0 {
				panic("a doubled quote went unreported")
			}
			rec.Fields = append(rec.Fields, map[bool]string{true: "Q"}[quoted]+string(text))
		}
		records = append(records, rec)
	}
	return records
}

// inBlocks reads a text as a scan does: size bytes at a time, and more for a long record.
func inBlocks(text string, d Dialect, width, size int) (records []record, lines int) {
	b := &Block{Dialect: d, Width: width}
	for n := size; len(text) > 0; {
		n = min(n, len(text))
		copy(b.Buffer(n), text)
		if b.Index(n, size, n == len(text)); b.End == Pad {
			n *= 2
			continue
		}
		if !IsASCII(b.Text()) && !b.High {
			panic("a high byte went unreported")
		}
		records = append(records, collect(b, lines)...)
		text, lines, n = text[len(b.Text()):], lines+b.Lines, size+size/2
	}
	return records, lines
}

// byMachine reads a text with the state machine alone.
func byMachine(text string, d Dialect) (records []record, lines int) {
	b := &Block{Dialect: d}
	copy(b.Buffer(len(text)), text)
	b.Index(len(text), 0, true)
	for b.End < b.textEnd {
		b.indexRecord(true)
	}
	return collect(b, 0), b.Lines
}

func TestSyntax(t *testing.T) {
	with := func(change func(*Dialect)) Dialect {
		d := rfc
		change(&d)
		return d
	}
	backslash := with(func(d *Dialect) { d.Escape, d.EscapeEscape = '\\', '\\' })
	for _, c := range []struct {
		text string
		d    Dialect
		want string
	}{
		{"a,b\r\n\n  \nc,\rd", rfc, `[["a" "b"] ["c" ""] ["d"]]`},
		{`"a,""b""` + "\r\n" + `",""`, rfc, `[["Qa,\"b\"\r\n" "Q"]]`},
		{`12" pipe,'x,\` + "\n#,b", rfc, `[["12\" pipe" "'x" "\\"] ["#" "b"]]`},
		{`"a" ,"b"c,d`, rfc, `[["Qa" "Q\"b\"c" "d"]]`},
		{`"a"b,c",d`, with(func(d *Dialect) { d.Stray = StopAtClosingQuote }), `[["Qa\"b,c" "d"]]`},
		{`"a,b"c,d`, with(func(d *Dialect) { d.Stray = BackToDelimiter }), `[["Q\"a" "b\"c" "d"]]`},
		{`"a"b,c`, with(func(d *Dialect) { d.Stray = SkipValue }), `[["" "c"]]`},
		{`"a\"b\\","c\d","e""f"`, backslash, `[["Qa\"b\\" "Qc\\d" "Qe\"f"]]`},
		{"\"a\nb\",c", with(func(d *Dialect) { d.MultiLine = false }), `[["Qa"] ["b\"" "c"]]`},
		{"#a,\"b\nc#,\"\n#\"", with(func(d *Dialect) { d.Comment = '#' }), `[["c#" "Q\n#"]]`},
		{`a||"b||c"|||`, with(func(d *Dialect) { d.Delimiter = "||" }), `[["a" "Qb||c" "|"]]`},
		{"a\n,b~c", with(func(d *Dialect) { d.LineSep = "~" }), `[["a\n" "b"] ["c"]]`},
		{` a , " b" ,`, with(func(d *Dialect) { d.TrimLeading, d.TrimTrailing = true, true }), `[["a" "Q b" ""]]`},
		{"a\r\n\r\nb\n", with(func(d *Dialect) { d.KeepBlank = true }), `[["a"] [""] ["b"]]`},
		{`"a,b"`, with(func(d *Dialect) { d.Quote = 0 }), `[["\"a" "b\""]]`},
	} {
		csvtest.Paths(func(path string) {
			records, _ := inBlocks(c.text, c.d, 2, 1000)
			var fields [][]string
			for _, r := range records {
				fields = append(fields, r.Fields)
			}
			if got := fmt.Sprintf("%q", fields); got != c.want {
				t.Errorf("%s: %q gave %s, want %s", path, c.text, got, c.want)
			}
		})
	}
}

func dialectOf(bits uint16) Dialect {
	has := func(bit int) bool { return bits>>bit&1 == 1 }
	d := Dialect{
		Delimiter: []string{",", ",", "\t", ",;"}[bits&3], LineSep: []string{"", "", "\n", "\r\n"}[bits>>2&3], Quote: '"',
		MultiLine: !has(4), TrimLeading: has(5), TrimTrailing: has(6), KeepBlank: has(7), Stray: StrayQuote(bits >> 8 & 3),
	}
	if has(10) {
		d.Escape, d.EscapeEscape = '\\', '\\'
	}
	if has(11) {
		d.Comment = '#'
	}
	if has(12) && has(13) {
		d.Quote, d.Escape, d.EscapeEscape = 0, 0, 0
	}
	return d
}

func checkAgainstMachine(t *testing.T, text string, d Dialect, width, size int) {
	t.Helper()
	want, wantLines := byMachine(text, d)
	if all := d.CountLines([]byte(text)); all != wantLines {
		t.Fatalf("%q in %+v: the machine counted %d lines of %d", text, d, wantLines, all)
	}
	csvtest.Paths(func(path string) {
		if got, lines := inBlocks(text, d, width, size); !reflect.DeepEqual(got, want) || lines != wantLines {
			t.Fatalf("%s: %q in %+v, width %d, blocks of %d:\n got %#v, %d lines\nwant %#v, %d lines", path, text, d, width, size, got, lines, want, wantLines)
		}
	})
}

func TestKernelsAgreeWithTheMachine(t *testing.T) {
	for seed := range 1500 {
		r := csvtest.Seeded(seed)
		d, width := dialectOf(uint16(r.Uint32())&csvtest.Pick[uint16](r, 0, 0xffff)), 1+r.IntN(4)
		noise := csvtest.Pick(r, 5, 30, 1000)
		var text strings.Builder
		for field := range r.IntN(csvtest.Pick(r, 30, 100, 700)) {
			text.WriteString(csvtest.Pick(r, "", "a", "é", "some longer text", `""`, `"a,b"`, `"a""b"`, "\"a\r\nb\"", strings.Repeat("x", r.IntN(70))))
			if r.IntN(noise) == 0 {
				text.WriteString(csvtest.Pick(r, `"`, `\`, `\"`, "\n#", " ", "\r", "\n", ",", "\x00"))
			}
			if (field+1)%width == 0 {
				text.WriteString(csvtest.Pick(r, "\n", "\r\n"))
			} else {
				text.WriteString(d.Delimiter)
			}
		}
		checkAgainstMachine(t, text.String(), d, width, csvtest.Pick(r, 1, 7, 63, 64, 65, 200, 10000))
	}
}

// Long texts reach the kernels that take several chunks at a time, with every density of separators.
func TestKernelsAgreeOnLongTexts(t *testing.T) {
	for seed := range 300 {
		r := csvtest.Seeded(seed)
		d, width := dialectOf(uint16(r.Uint32())&csvtest.Pick[uint16](r, 0, 0x3010)), 1+r.IntN(40)
		longest, quoteEvery, lineEnd := csvtest.Pick(r, 1, 2, 5, 12, 90), csvtest.Pick(r, 1, 3, 2000, 1<<30), csvtest.Pick(r, "\n", "\n", "\r\n")
		var text strings.Builder
		for field, size := 1, csvtest.Pick(r, 600, 3000, 40000); text.Len() < size; field++ {
			value := strings.Repeat("x", r.IntN(longest))
			if r.IntN(quoteEvery) == 0 {
				value = `"` + value + csvtest.Pick(r, "", "", "", "", ",", `""`, "é", lineEnd) + `"`
			}
			if text.WriteString(value); r.IntN(3000) == 0 {
				text.WriteString(csvtest.Pick(r, `"`, "x", "\r", "é"))
			}
			if field%width == 0 {
				text.WriteString(lineEnd)
			} else {
				text.WriteString(d.Delimiter)
			}
		}
		checkAgainstMachine(t, text.String(), d, width, csvtest.Pick(r, 1000, 1<<20))
	}
}

func FuzzIndex(f *testing.F) {
	f.Add("a,b\r\n\"c\"\"\",\"d\ne\"\n12\" pipe,x\n", uint16(0), uint8(2), uint8(100))
	f.Add(strings.Repeat("1,\"two\",3\n#4\\\"\n", 12), uint16(0xc00), uint8(3), uint8(70))
	f.Fuzz(func(t *testing.T, text string, bits uint16, width, size uint8) {
		checkAgainstMachine(t, text, dialectOf(bits), int(width%5), int(size)+1)
		checkUTF8(t, text)

		// Where the standard library accepts a text, and changes no line end, it reads the same.
		reader := csv.NewReader(strings.NewReader(text))
		reader.FieldsPerRecord = -1
		want, err := reader.ReadAll()
		if err != nil || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' && r != '\n' || r == 'Q' }) {
			return
		}
		got, _ := inBlocks(text, rfc, int(width%5), int(size)+1)
		if len(got) != len(want) {
			t.Fatalf("%q has %d records, not %d", text, len(want), len(got))
		}
		for i, r := range got {
			if fields := strings.ReplaceAll(fmt.Sprintf("%q", r.Fields), "Q", ""); fields != fmt.Sprintf("%q", want[i]) || r.Flaw != NoFlaw {
				t.Fatalf("%q: record %d is %+v, want %q", text, i, r, want[i])
			}
		}
	})
}

func indexed(text string, d Dialect, width int) *Block {
	b := &Block{Dialect: d, Width: width}
	copy(b.Buffer(len(text)), text)
	b.Index(len(text), len(text), true)
	return b
}

func checkUTF8(t *testing.T, text string) {
	t.Helper()
	b := indexed(text, rfc, 1)
	csvtest.Paths(func(path string) {
		if b.ValidUTF8() != utf8.ValidString(text) {
			t.Fatalf("%s: ValidUTF8(%q) = %v", path, text, b.ValidUTF8())
		}
	})
}

func TestValidUTF8(t *testing.T) {
	edges := []byte{0, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf1, 0xf4, 0xf5, 0xff}
	for seed := range 60000 {
		r := csvtest.Seeded(seed)
		text := []byte(strings.Repeat("a", csvtest.Pick(r, 0, 28, 29, 30, 31, 32)))
		for range 1 + r.IntN(4) {
			text = append(text, csvtest.Pick(r, edges...))
		}
		checkUTF8(t, string(text)+csvtest.Pick(r, "", "é€😀"))
	}
}

func BenchmarkIndex(b *testing.B) {
	for _, c := range []struct{ name, line string }{
		{"plain", "1234567,98765,12,5432.1,0.05,A,2020-01-02,2020-02-03,TRUCK,0123456789abcdef0123\n"},
		{"digits", strings.Repeat("0,1,,", 20) + "7\n"},
		{"long fields", strings.Repeat("2020-01-02T03:04:05.678Z,", 99) + "7\n"},
		{"quoted", "\"400001234567\",\"2020-01-02\",\"-12345\",\"1.234\",\"Shop \"\"12\"\", Ltd\"\r\n"},
		{"stray quotes", "1234567,98765,12\" pipe,5432.1,2020-01-02\n"},
	} {
		text := strings.Repeat(c.line, 256<<10/len(c.line))
		block := indexed(text, rfc, indexed(c.line, rfc, 0).Faults[0].Fields)
		csvtest.Bench(b, c.name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				block.Index(len(text), len(text), false)
			}
		})
	}
}

func BenchmarkValidUTF8(b *testing.B) {
	block := indexed(strings.Repeat("Zoë,上野の鳩,plain text\n", 8000), rfc, 3)
	csvtest.Bench(b, "mixed", func(b *testing.B) {
		b.SetBytes(int64(len(block.Text())))
		for b.Loop() {
			block.ValidUTF8()
		}
	})
}
