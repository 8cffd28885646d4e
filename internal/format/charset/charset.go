// Package charset finds character sets by name, and tells UTF-8 from the others.
package charset

import (
	"encoding/binary"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// A Charset is a way to store text as bytes.
type Charset struct {
	Name string
	// Encoding is nil for UTF-8.
	Encoding encoding.Encoding
	// upper holds the characters of the bytes from 0x80, if each byte is one and the others are ASCII.
	upper *[128]rune
}

// UTF8 is the usual charset.
var UTF8 = &Charset{Name: "UTF-8"}

// Windows1252 is the charset of western text that isn't UTF-8.
var Windows1252 = sync.OnceValue(func() *Charset { return newCharset("windows-1252", charmap.Windows1252) })

func newCharset(name string, e encoding.Encoding) *Charset {
	c := &Charset{Name: name, Encoding: e}
	table, ok := e.(*charmap.Charmap)
	if !ok {
		return c
	}
	var upper [128]rune
	for i := range upper {
		if table.DecodeByte(byte(i)) != rune(i) {
			return c
		}
		upper[i] = table.DecodeByte(byte(i + 0x80))
	}
	c.upper = &upper
	return c
}

// Lookup finds a charset by its IANA name or a common alias, in any letter case.
func Lookup(name string) (*Charset, error) {
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name)) {
	case "utf8", "utf8sig", "utf8bom":
		return UTF8, nil
	case "utf16":
		return newCharset("UTF-16", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)), nil
	case "utf16le":
		return newCharset("UTF-16LE", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)), nil
	case "utf16be":
		return newCharset("UTF-16BE", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)), nil
	case "utf32":
		return newCharset("UTF-32", utf32.UTF32(utf32.BigEndian, utf32.UseBOM)), nil
	case "utf32le":
		return newCharset("UTF-32LE", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)), nil
	case "utf32be":
		return newCharset("UTF-32BE", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)), nil
	case "latin1", "iso88591":
		return newCharset("ISO-8859-1", charmap.ISO8859_1), nil
	}
	e, err := ianaindex.IANA.Encoding(name)
	if err != nil || e == nil {
		e, err = htmlindex.Get(name)
	}
	if err != nil || e == encoding.Replacement {
		return nil, fmt.Errorf("unknown encoding %q; use a name such as UTF-8, UTF-16LE, ISO-8859-1, windows-1252 or Shift_JIS", name)
	}
	if e == unicode.UTF8 {
		return UTF8, nil
	}
	return newCharset(name, e), nil
}

// FromMark returns the charset that a byte-order mark at the start of head names, and the mark's
// length. Without one it returns nil.
func FromMark(head []byte) (c *Charset, size int) {
	for _, known := range [...]struct{ mark, name string }{
		{"\xef\xbb\xbf", "UTF-8"},
		{"\xff\xfe\x00\x00", "UTF-32LE"}, {"\x00\x00\xfe\xff", "UTF-32BE"},
		{"\xff\xfe", "UTF-16LE"}, {"\xfe\xff", "UTF-16BE"},
	} {
		if size = len(known.mark); len(head) >= size && string(head[:size]) == known.mark {
			c, _ = Lookup(known.name)
			return c, size
		}
	}
	return nil, 0
}

// ExtendsASCII reports whether every byte below 0x80 is that ASCII character, so that records and
// fields can be found before the text is decoded.
func (c *Charset) ExtendsASCII() bool { return c.Encoding == nil || c.upper != nil }

// Decode appends text as UTF-8, with U+FFFD for what is invalid. The charset must extend ASCII.
func (c *Charset) Decode(dst, text []byte) []byte {
	for len(text) > 0 {
		plain := asciiPrefix(text)
		dst = append(dst, text[:plain]...)
		if text = text[plain:]; len(text) == 0 {
			break
		}
		r, size := utf8.DecodeRune(text)
		if c.upper != nil {
			r, size = c.upper[text[0]-0x80], 1
		}
		dst, text = utf8.AppendRune(dst, r), text[size:]
	}
	return dst
}

// Survey returns where text first has a valid UTF-8 character of several bytes, and where it first
// has a byte that is invalid in UTF-8. Each is -1 for nowhere.
func Survey(text []byte) (valid, invalid int) {
	valid, invalid = -1, -1
	for at := asciiPrefix(text); at < len(text) && (valid < 0 || invalid < 0); at += asciiPrefix(text[at:]) {
		_, size := utf8.DecodeRune(text[at:])
		if size > 1 && valid < 0 {
			valid = at
		} else if size == 1 && invalid < 0 {
			invalid = at
		}
		at += size
	}
	return valid, invalid
}

func asciiPrefix(text []byte) int {
	n := 0
	for n+8 <= len(text) && binary.LittleEndian.Uint64(text[n:])&0x8080808080808080 == 0 {
		n += 8
	}
	for n < len(text) && text[n] < utf8.RuneSelf {
		n++
	}
	return n
}

// FirstNonASCII returns where text first has a byte from 0x80 up, or -1.
func FirstNonASCII(text []byte) int {
	if n := asciiPrefix(text); n < len(text) {
		return n
	}
	return -1
}
