package tape

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/format/csv/csvtest"
	"github.com/sluice/sluice/internal/format/csv/index"
)

// everything wants all values but those of the key skip, and takes the key map for a map.
type everything struct{}

const mapID ID = 2

func (everything) Element(array ID) ID { return min(2*array-1, 1) }

func (everything) Pairs(object ID) (keys, values ID) {
	if object == mapID {
		return 3, 1
	}
	return Skip, Skip
}

func (everything) Member(_ ID, key []byte) ID {
	switch string(key) {
	case "skip":
		return Skip
	case "map":
		return mapID
	}
	return 1
}

func parse(p *Parser, text string) {
	copy(p.Buffer(len(text)), text)
	p.Parse(len(text), InLines, true)
}

// The kernels run only after a step has been learned, so each line follows some that teach it, and is
// compared with what a parser that knows no steps makes of it.
func TestKernelsAgreeWithTheGeneralParser(t *testing.T) {
	long := strings.Repeat("k", 70)
	contexts := []string{`{"a":%s}`, `{"a":[0,%s]}`, `{"map":{"k":1,%s:1}}`, `{"skip":%s}`, `{"` + long + `":%s,"b":1}`}
	var values []string
	var spell func(prefix, alphabet string, n int)
	spell = func(prefix, alphabet string, n int) {
		for i := 0; i < len(alphabet) && n > 0; i++ {
			values = append(values, prefix+alphabet[i:i+1])
			spell(prefix+alphabet[i:i+1], alphabet, n-1)
		}
	}
	spell("", "-01.e+/", 4)
	for pad := range 40 {
		for c := range 256 {
			values = append(values, `"\n`+strings.Repeat("x", pad)+`\`+string([]byte{byte(c)})+`0041"`)
		}
		values = append(values, `"`+strings.Repeat(`\`, pad)+`"`, `"x`+strings.Repeat(`\`, 30+pad)+`","z":"\u00e9"`)
	}
	values = append(values, "true", "false", "null", "tru", "fals", "falsy", "nul", "trux", "frue", "talse", "NaN", "-Infinity", "-0.0e-0", "1E5", "1e,", "0:", "{}", "[]", " 1")
	for pad := range 70 {
		values = append(values, "1"+strings.Repeat("0", pad), "-0."+strings.Repeat("5", pad))
		for _, special := range []string{"", `\"`, `\\`, `\\\"`, `\n\/`, `\u00e9`, `\u00g0`, `\u12`, `\uABCD\uFfa0`, `\u0041\u004G`, `\u0041\u@000`, `\u0041\u0:00`, "\\u0041\\u00`0", `\u0041\\u0041`, "\\u0041\tu0041",
			`\x`, `\`, "\t", "\x1f", "\x7f", "é", "\xe9"} {
			values = append(values, `"`+strings.Repeat("x", pad)+special+`"`, `"`+strings.Repeat("x", pad)+special+`yz"`)
		}
	}
	for _, context := range contexts {
		lesson := fmt.Sprintf(context, `"x"`) + "\n"
		lines := []string{strings.Replace(lesson, "kk\"", "kx\"", 1), strings.Replace(lesson, long[:40], long[:39]+"x", 1), lesson[:len(lesson)/2]}
		for _, value := range values {
			lines = append(lines, fmt.Sprintf(context, value))
		}
		general := NewParser(everything{})
		general.steps = maxSteps
		csvtest.Paths(func(path string) {
			listed, hashed := NewParser(everything{}), NewParser(everything{})
			parse(hashed, sparse(100))
			hashed.giveTable(&hashed.line.inObject)
			for _, line := range lines {
				text := lesson + lesson + line
				parse(general, text)
				for _, p := range []*Parser{listed, hashed} {
					if parse(p, text); !slices.Equal(p.Entries, general.Entries) || !slices.Equal(p.Faults, general.Faults) {
						t.Fatalf("%s, %q: got %v %v, want %v %v", path, line, p.Entries, p.Faults, general.Entries, general.Faults)
					}
				}
			}
		})
	}
}

// FuzzKernels is far quicker than the whole reader's target. The text comes twice, so that it teaches its own steps.
func FuzzKernels(f *testing.F) {
	for _, text := range []string{events(2), sparse(12), `{"a":"\ud83d\ude00 \u00e9\"","map":{"k":[-0.5e+7,NaN,],"l":null},"skip":{}}`} {
		f.Add(text, `"\u6771\u00e9\ud83d\ude00\n"`)
	}
	f.Fuzz(func(t *testing.T, lesson, value string) {
		text := lesson + "\n" + lesson + "\n" + `{"a":0}` + "\n" + `{"a":` + value + "}"
		general := NewParser(everything{})
		general.steps = maxSteps
		parse(general, text)
		csvtest.Paths(func(path string) {
			p := NewParser(everything{})
			if len(text)%2 == 0 {
				p.giveTable(&p.line.inObject)
				p.giveTable(&p.member(p.line, []byte("a")).after)
			}
			if parse(p, text); !slices.Equal(p.Entries, general.Entries) || !slices.Equal(p.Faults, general.Faults) {
				t.Fatalf("%s: got %v %v, want %v %v", path, p.Entries, p.Faults, general.Entries, general.Faults)
			}
		})
		var want string
		if parse(general, `{"a":`+value+"}"); json.Unmarshal([]byte(value), &want) != nil || !utf8.ValidString(value) || strings.ContainsAny(value, "\n") {
			return
		}
		if e := general.Entries[len(general.Entries)-1]; len(general.Faults) > 0 || e.Kind() != Null && string(general.AppendText(nil, e)) != want {
			t.Fatalf("got the faults %v, or a value other than %q", general.Faults, want)
		}
	})
}

func TestUnescapingAgreesWithTheStandardLibrary(t *testing.T) {
	var texts []string
	for unit := 0; unit < 1<<16; unit += 8 {
		var text strings.Builder
		for n := range 8 {
			fmt.Fprintf(&text, [...]string{`\u%04x`, `\u%04X `, `\\\u%04x`}[(unit/8+n)%3], unit+n)
		}
		texts = append(texts, text.String())
	}
	for seed := range 10_000 {
		r, text := csvtest.Seeded(seed), ""
		pieces := []string{`\\`, `\"`, "u", "n", `\/`, `\b\f`, `\n`, `\r\t`, "é", "ud83d", "plain text, ", `\u0041`, `\u00e9`, `\u6771`, `\ud83d\ude00`, `\ud83d`, `\uDE00`}
		script := []string{`\u043c`, `\u07FF`, `\u0080`, `\u0800`, `\u3067`, `\uffff`, " ", "0", "u"}
		rarity := csvtest.Pick(r, 1, 1, 4, 20)
		for pieces = pieces[:1+r.IntN(len(pieces))]; r.IntN(30) > 0; {
			if r.IntN(rarity) == 0 {
				text += csvtest.Pick(r, pieces...)
			} else {
				text += csvtest.Pick(r, script...)
			}
		}
		texts = append(texts, text)
	}
	csvtest.Paths(func(path string) {
		p := NewParser(everything{})
		for _, text := range texts {
			var want string
			err := json.Unmarshal([]byte(`"`+text+`"`), &want)
			// The escapes around a string are none of its own.
			parse(p, `{"a":["`+text+`","\\","`+text+`","\udc00\u00e9"]}`)
			var spans []index.Span
			size := 0
			for _, e := range p.Entries[2:] {
				spans, size = append(spans, index.Span{Start: e.Start, End: e.End}), size+int(e.End-e.Start)
			}
			values, ends := bytes.Repeat([]byte("x"), 1+size+UnescapeSlack+1), make([]int32, len(spans))
			end := p.Unescape(values[:len(values)-1], 1, ends, spans)
			if n := int32(len(want)); err != nil || string(values[:end]) != "x"+want+`\`+want+"\ufffdé" ||
				!slices.Equal(ends, []int32{1 + n, 2 + n, 2 + 2*n, int32(end)}) || values[len(values)-1] != 'x' {
				t.Fatalf("%s: %s gives %q and %v, not %q (%v)", path, text, values[:end], ends, want, err)
			}
		}
	})
}

func events(rows int) string {
	r := csvtest.Seeded(1)
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, `{"id":%d,"seen":"2023-11-14T22:13:%02d.000Z","kind":%q,"visitor":{"id":%d,"new":%t,"agent":"Mozilla/5.0 (%016x)"},`+
			`"message":"GET \"/p/%016x%016x\", ok","ms":%d.%d,"tags":[%d,%d],"note":null}`+"\n", 1_000_000+i, i%60, csvtest.Pick(r, "view", "click", "buy"),
			r.IntN(500_000), r.IntN(2) == 0, r.Uint64(), r.Uint64(), r.Uint64(), r.IntN(1000), r.IntN(100), r.IntN(100), r.IntN(100))
	}
	return text.String()
}

// sparse has keys of many lengths, in any order.
func sparse(rows int) string {
	r := csvtest.Seeded(2)
	var text strings.Builder
	for range rows {
		text.WriteString(`{"id":1`)
		for _, n := range r.Perm(40)[:6] {
			fmt.Fprintf(&text, `,"%s%d":%d`, strings.Repeat("k", 2*n), n, r.IntN(1000))
		}
		text.WriteString("}\n")
	}
	return text.String()
}

func TestAKernelTakesEveryStepThatItKnows(t *testing.T) {
	csvtest.Paths(func(path string) {
		p, text := NewParser(everything{}), events(50)+sparse(200)
		parse(p, text)
		parse(p, text) // for the steps that were listed before their state had a table
		_, end, entries, _ := follow(&p.line.after, p.text, index.Pad, make([]Entry, 0, len(p.Entries)+1))
		if end-index.Pad != len(text)-len("}\n") || !slices.Equal(entries, p.Entries) {
			t.Errorf("%s: it stopped at byte %d of %d, with %d entries of %d", path, end-index.Pad, len(text), len(entries), len(p.Entries))
		}
	})
}

// The elements of a list must not be hashed with the key after them, or each would be a new step.
func TestKeysInNoFixedOrderGetATableOfFewSteps(t *testing.T) {
	r, p := csvtest.Seeded(3), NewParser(everything{})
	for range 4 {
		var text strings.Builder
		for range 2000 {
			members := []string{`"a": 1`, `"b": "x"`, `"c": null`, fmt.Sprintf(`"d": [%d, %d]`, r.Int(), r.Int())}
			r.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
			fmt.Fprintf(&text, "{%s}\n", strings.Join(members, ", "))
		}
		parse(p, text.String())
	}
	if p.line.inObject.table == nil || p.line.members["d"].element.after.table == nil || p.steps > 60 || len(p.Entries) != 7*2000 {
		t.Errorf("got %d tables, %d steps and %d entries", p.tables, p.steps, len(p.Entries))
	}
}

func TestKeysThatAreDataTakeBoundedMemory(t *testing.T) {
	var maps, tree strings.Builder
	for i := range 2 * maxNodes {
		fmt.Fprintf(&maps, `{"skip":{"%d":{"n":1}},"a":1}`+"\n", i)
		fmt.Fprintf(&tree, `{"skip":{"%d":{"%d":{"%d":[1]}}},"a":1}`+"\n", i%64, i/64%64, i/4096)
	}
	for text, mostSteps := range map[string]int{maps.String(): 4 * maxOpaqueKeys, tree.String(): maxSteps} {
		p := NewParser(everything{})
		if parse(p, text); len(p.Entries) != 4*maxNodes || len(p.Faults) > 0 || p.steps > mostSteps {
			t.Errorf("got %d entries, %d steps and the faults %v", len(p.Entries), p.steps, p.Faults)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	escapes := strings.Repeat(`{"a":"`+strings.Repeat(`\u6771\u4eac `, 12)+`"}`+"\n", 1000)
	for name, text := range map[string]string{"events": events(1000), "sparse": sparse(1000), "escapes": escapes} {
		csvtest.Bench(b, name, func(b *testing.B) {
			p := NewParser(everything{})
			b.SetBytes(int64(len(text)))
			for parse(p, text); b.Loop(); {
				p.Parse(len(text), InLines, true)
			}
		})
	}
}

func BenchmarkUnescape(b *testing.B) {
	for name, piece := range map[string]string{
		"short": `a \"quoted\" line\n`, "script": `\u043c\u0438\u0440 \u6771\u4eac`,
		"mixed": `caf\u00e9\n\u003cp\u003e`, "emoji": `\u6771\u4eac is fine \ud83d\ude00`,
	} {
		csvtest.Bench(b, name, func(b *testing.B) {
			p := NewParser(everything{})
			parse(p, `{"a":"`+strings.Repeat(piece, 20)+`"}`)
			b.SetBytes(int64(20 * len(piece)))
			for value := []byte{}; b.Loop(); {
				value = p.AppendText(value[:0], p.Entries[1])
			}
		})
	}
}
