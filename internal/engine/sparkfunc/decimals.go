package sparkfunc

import (
	"cmp"
	"math/big"
	"strconv"
	"strings"
)

const mostPlaces = 400 // more than any double has

// A decimal is its digits, divided by ten to the power of its scale.
type decimal struct {
	digits *big.Int
	scale  int
}

func parseDecimal(text string) (decimal, error) {
	mantissa, power, _ := strings.Cut(strings.ToLower(text), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	exponent, err := strconv.Atoi(cmp.Or(power, "0"))
	if err == nil && len(text) < mostPlaces && -mostPlaces < exponent && exponent < mostPlaces {
		if digits, ok := new(big.Int).SetString(whole+fraction, 10); ok {
			return decimal{digits, len(fraction) - exponent}, nil
		}
	}
	return decimal{}, refusal("the number %.40s here", text)
}

// shifted returns n times ten to the power of places, or n if that is negative.
func shifted(n *big.Int, places int) *big.Int {
	if places <= 0 {
		return n
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	return power.Mul(power, n)
}

// over spells a quotient with some places. The mode is one of Spark's functions: round, bround, floor or ceil.
func (d decimal) over(divisor decimal, places int, mode string) string {
	places = max(min(places, mostPlaces), -mostPlaces)
	shift := places - d.scale + divisor.scale
	by := shifted(divisor.digits, -shift)
	n, rest := new(big.Int).QuoRem(shifted(d.digits, shift), by, new(big.Int))
	sign := rest.Sign() * by.Sign()
	half := rest.Lsh(rest, 1).CmpAbs(by)
	if mode == "ceil" && sign > 0 || mode == "floor" && sign < 0 || mode == "round" && half >= 0 ||
		mode == "bround" && (half > 0 || half == 0 && n.Bit(0) == 1) {
		n.Add(n, big.NewInt(int64(sign)))
	}
	text, negative := strings.CutPrefix(shifted(n, -places).String(), "-")
	if places > 0 {
		text = strings.Repeat("0", max(places+1-len(text), 0)) + text
		text = text[:len(text)-places] + "." + text[len(text)-places:]
	}
	if negative {
		return "-" + text
	}
	return text
}

func (d decimal) rounded(places int, mode string) string {
	return d.over(decimal{digits: big.NewInt(1)}, places, mode)
}

func round(text string, places int, mode string) ([]byte, error) {
	n, err := parseDecimal(text)
	if err != nil {
		return nil, err
	}
	return []byte(n.rounded(places, mode)), nil
}

// calculate is for decimals whose result needs more than 38 digits before it is rounded.
func calculate(operator, left, right string, places int) ([]byte, error) {
	a, errA := parseDecimal(left)
	b, errB := parseDecimal(right)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	}
	x, y := shifted(a.digits, b.scale-a.scale), shifted(b.digits, a.scale-b.scale)
	result := decimal{new(big.Int), max(a.scale, b.scale)}
	switch {
	case operator == "+":
		result.digits.Add(x, y)
	case operator == "-":
		result.digits.Sub(x, y)
	case operator == "*":
		result = decimal{result.digits.Mul(a.digits, b.digits), a.scale + b.scale}
	case y.Sign() == 0:
		return nil, nil
	case operator == "%":
		result.digits.Rem(x, y)
	default:
		return []byte(a.over(b, places, "round")), nil
	}
	return []byte(result.rounded(places, "round")), nil
}
