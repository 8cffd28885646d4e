package sparkfunc

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"math"
	"math/big"
	"math/bits"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

func hashValue(wide bool, kind, text, seed string) ([]byte, error) {
	data, err := hashedBytes(kind, text)
	if err != nil {
		return nil, err
	}
	if !wide {
		return spell(int64(int32(murmur3(data, uint32(integer(seed)))))), nil
	}
	var state xxhash.Digest
	state.ResetWithSeed(uint64(integer(seed)))
	_, _ = state.Write(data)
	return spell(int64(state.Sum64())), nil
}

// hashedBytes returns the bytes that stand for a value in Spark's hashes.
func hashedBytes(kind, text string) ([]byte, error) {
	order := binary.LittleEndian
	switch kind {
	case "int":
		return order.AppendUint32(nil, uint32(integer(text))), nil
	case "long":
		return order.AppendUint64(nil, uint64(integer(text))), nil
	case "float":
		n, err := strconv.ParseFloat(text, 32)
		if err != nil || math.IsNaN(n) {
			return order.AppendUint32(nil, 0x7fc00000), nil // Java's one NaN
		}
		return order.AppendUint32(nil, math.Float32bits(float32(n)+0)), nil
	case "double":
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(n) {
			return order.AppendUint64(nil, 0x7ff8000000000000), nil
		}
		return order.AppendUint64(nil, math.Float64bits(n+0)), nil
	case "hex":
		return hex.DecodeString(text)
	case "big":
		n, ok := new(big.Int).SetString(text, 10)
		if !ok {
			return nil, fmt.Errorf("%q is no integer", text)
		}
		return twosComplement(n), nil
	}
	return []byte(text), nil
}

// twosComplement uses the fewest bytes, the highest first.
func twosComplement(n *big.Int) []byte {
	if n.Sign() >= 0 {
		return n.FillBytes(make([]byte, n.BitLen()/8+1))
	}
	data := twosComplement(n.Not(n))
	for i := range data {
		data[i] = ^data[i]
	}
	return data
}

// murmur3 is Spark's variant, which mixes each of the last bytes in as a signed word of its own.
func murmur3(data []byte, h uint32) uint32 {
	mix := func(word uint32) {
		h = bits.RotateLeft32(h^bits.RotateLeft32(word*0xcc9e2d51, 15)*0x1b873593, 13)*5 + 0xe6546b64
	}
	rest := data
	for ; len(rest) >= 4; rest = rest[4:] {
		mix(binary.LittleEndian.Uint32(rest))
	}
	for _, b := range rest {
		mix(uint32(int8(b)))
	}
	h ^= uint32(len(data))
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return h ^ h>>16
}

// digest gives NULL for a length that SHA-2 doesn't have.
func digest(algorithm, hexadecimal string) ([]byte, error) {
	data, err := hex.DecodeString(hexadecimal)
	if err != nil {
		return nil, err
	}
	switch algorithm {
	case "crc32":
		return spell(int64(crc32.ChecksumIEEE(data))), nil
	case "224":
		return fmt.Appendf(nil, "%x", sha256.Sum224(data)), nil
	case "0", "256":
		return fmt.Appendf(nil, "%x", sha256.Sum256(data)), nil
	case "384":
		return fmt.Appendf(nil, "%x", sha512.Sum384(data)), nil
	case "512":
		return fmt.Appendf(nil, "%x", sha512.Sum512(data)), nil
	}
	return nil, nil
}
