package sparkfunc

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/values/valuetext"
)

const mostPlaces = 400 // more than any double has

func exact(text string) (*big.Rat, error) {
	if len(text) < mostPlaces {
		if n, ok := new(big.Rat).SetString(text); ok {
			return n, nil
		}
	}
	return nil, fmt.Errorf("%q is no number", text)
}

// calculate is for decimals whose result needs more than 38 digits before it is rounded.
func calculate(operator, left, right string, scale int) ([]byte, error) {
	a, errA := exact(left)
	b, errB := exact(right)
	if err := errors.Join(errA, errB); err != nil {
		return nil, err
	}
	switch {
	case operator == "+":
		a.Add(a, b)
	case operator == "-":
		a.Sub(a, b)
	case operator == "*":
		a.Mul(a, b)
	case b.Sign() == 0:
		return nil, nil
	case operator == "%":
		quotient := new(big.Rat).Quo(a, b)
		a.Sub(a, b.Mul(b, quotient.SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))))
	default:
		a.Quo(a, b)
	}
	return []byte(a.FloatString(min(scale, mostPlaces))), nil
}

// round takes the name of Spark's function as its mode: round, bround, floor or ceil.
func round(text string, places int, mode string) ([]byte, error) {
	n, err := exact(text)
	if err != nil {
		return nil, err
	}
	places = max(min(places, mostPlaces), -mostPlaces)
	unit, _ := new(big.Rat).SetString("1e" + strconv.Itoa(-places))
	n.Quo(n, unit)
	whole, rest := new(big.Int).DivMod(n.Num(), n.Denom(), new(big.Int))
	var up bool
	switch half := rest.Lsh(rest, 1).Cmp(n.Denom()); mode {
	case "ceil":
		up = rest.Sign() > 0
	case "round":
		up = half > 0 || half == 0 && n.Sign() > 0
	case "bround":
		up = half > 0 || half == 0 && whole.Bit(0) == 1
	}
	if up {
		whole.Add(whole, big.NewInt(1))
	}
	return []byte(n.Mul(n.SetInt(whole), unit).FloatString(max(places, 0))), nil
}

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
	n, err := exact(digits)
	if err != nil {
		return nil, refusal("NaN or infinity in format_string")
	}
	if digits = n.FloatString(places); letter == "e" {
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

func scientific(n *big.Rat, places int) string {
	approximate, _ := n.Float64()
	mantissa, power, _ := strings.Cut(strconv.FormatFloat(approximate, 'e', -1, 64), "e")
	n.SetString(mantissa)
	exponent := integer(power)
	if mantissa = n.FloatString(places); strings.HasPrefix(mantissa, "10") {
		mantissa, exponent = n.SetInt64(1).FloatString(places), exponent+1
	}
	return fmt.Sprintf("%se%+03d", mantissa, exponent)
}
