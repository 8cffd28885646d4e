package sparkfunc

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/values/valuetext"
)

func spellFloat(text string, bits int) []byte {
	n, err := strconv.ParseFloat(text, bits)
	if err != nil { // the engine writes -nan
		n = math.NaN()
	}
	return valuetext.AppendJavaFloat(nil, n, bits)
}

// conv reads as many digits as there are. A negative base to write in asks for a sign.
func conv(text string, from, to int) ([]byte, error) {
	text = strings.Trim(text, " ")
	base := max(to, -to)
	if text == "" || from < 2 || from > 36 || base < 2 || base > 36 {
		return nil, nil
	}
	digits, negative := strings.CutPrefix(text, "-")
	if end := strings.IndexFunc(digits, func(c rune) bool {
		_, err := strconv.ParseUint(string(c), from, 64)
		return err != nil
	}); end >= 0 {
		digits = digits[:end]
	}
	n, err := strconv.ParseUint("0"+digits, from, 64)
	if err != nil {
		return nil, failure("ARITHMETIC_OVERFLOW", "Overflow in function conv().")
	}
	switch large := n > math.MaxInt64; {
	case to < 0 && large:
		n, negative = -n, true
	case to > 0 && negative && large:
		n = math.MaxUint64
	case to > 0 && negative:
		n = -n
	}
	spelled := strings.ToUpper(strconv.FormatUint(n, base))
	if negative && to < 0 {
		spelled = "-" + spelled
	}
	return []byte(spelled), nil
}

// format writes a number for one of Java's specifiers d, f and e, which round its shortest digits half up.
// The specifier is its flags, its width, its precision and its letter, parted by colons.
func format(specifier, text string) ([]byte, error) {
	parts := append(strings.Split(specifier, ":"), "", "", "")
	flags, width, places, letter := parts[0], min(integer(parts[1]), mostPlaces), min(integer(parts[2]), mostPlaces), parts[3]
	digits, negative := strings.CutPrefix(text, "-")
	n, err := parseDecimal(digits)
	if err != nil {
		return nil, err
	}
	if digits = n.rounded(places, "round"); letter == "e" {
		digits = scientific(n, places)
	}
	if strings.Contains(flags, ",") {
		whole, _, _ := strings.Cut(digits, ".")
		for at := len(whole) - 3; at > 0; at -= 3 {
			digits = digits[:at] + "," + digits[at:]
		}
	}
	var sign string
	if negative {
		sign = "-"
	} else if strings.Contains(flags, "+") {
		sign = "+"
	}
	if strings.Contains(flags, "0") {
		sign += strings.Repeat("0", max(width-len(sign)-len(digits), 0))
	}
	return []byte(sign + digits), nil
}

func scientific(n decimal, places int) string {
	if n.digits.Sign() == 0 {
		return n.rounded(places, "round") + "e+00"
	}
	mantissa := decimal{n.digits, len(n.digits.String()) - 1}
	if strings.HasPrefix(mantissa.rounded(places, "round"), "10") {
		mantissa.scale++
	}
	return fmt.Sprintf("%se%+03d", mantissa.rounded(places, "round"), mantissa.scale-n.scale)
}
