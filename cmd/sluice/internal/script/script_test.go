package script

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice"
)

func TestErrorsPointAtThePlace(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"wide characters and tabs", "SELECT\t'東京', HERE", `
  1 │ SELECT    '東京', HERE
                        ^`},
		{"a later statement", "SELECT 1;\r\nSELECT 2,\r\n HERE\r\nFROM t", `
  3 │  HERE
       ^`},
		{"a long line", "SELECT " + strings.Repeat("1, ", 40) + "HERE" + strings.Repeat(", 1", 40), `
  1 │ … 1, 1, 1, 1, 1, 1, HERE, 1, 1, 1, 1, 1…
                          ^`},
		{"a secret before it", "FROM s(token => 'abcdefghij'), HERE", `
  1 │ FROM s(token => '***'), HERE
                              ^`},
	} {
		statements, _ := sluice.Split(c.text)
		last := statements[len(statements)-1]
		failure := &sluice.Error{Message: "no", Offset: strings.Index(last.Text, "HERE")}
		if got := (Script{Text: c.text}).locate(failure, last, true, 46).Error(); got != "no"+c.want {
			t.Errorf("%s: got\n%s\nwant%s", c.name, got, c.want)
		}
	}
}

func TestProgressLine(t *testing.T) {
	if got := progressLine(sluice.Progress{Fraction: -1, Fetched: 512e6, Sent: 8e6}, 2*time.Second, 80); got != "⠋ 2.0 s, 512 MB fetched, 8.0 MB sent" {
		t.Errorf("got %q", got)
	}
	for _, c := range []struct {
		fraction float64
		window   int
		want     string
	}{
		{0.25, 80, "██████░░░░░░░░░░░░░░░░░░  25%  2.0 s, 12,000 rows read"},
		{1.5, 40, "100%  2.0 s, 12,000 rows read"},
		{-1, 80, "⠋ 2.0 s, 12,000 rows read"},
	} {
		if got := progressLine(sluice.Progress{Rows: 12000, Fraction: c.fraction}, 2*time.Second, c.window); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
