package valuetext

import (
	"strconv"
	"testing"
)

func TestJavaFloatsAreThoseOfJava17(t *testing.T) {
	for size, spellings := range map[int][]string{
		32: {"1.23456792E8", "-2.14748365E9", "1.0E10", "2.4414062E-4", "3.4028235E38", "1.17549435E-38", "1.4E-45"},
		64: {"1.9999999999999998E23", "9.999999999999999E22", "-9.223372036854776E18", "1.0E18", "1.0E22", "1.5E-5", "4.9E-324"},
	} {
		for _, want := range spellings {
			v, _ := strconv.ParseFloat(want, size)
			if got := string(AppendJavaFloat(nil, v, size)); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}
