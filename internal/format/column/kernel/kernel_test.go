package kernel

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/format/csv/csvtest"
	"github.com/sluice/sluice/internal/format/csv/index"
)

type kernel func(data []byte, spans []index.Span, values []int64, status []uint8) uint8

// Package convert checks every kind of text against its general routines, which also settle what a kernel
// leaves. So only this test would notice a kernel that leaves plain values, and is merely slow.
func TestKernelsTakeWhatTheirTwinsDo(t *testing.T) {
	rules := &NumberRules{Largest: 1<<63 - 1, Fraction: 127, Point: '.', NoZeros: 0xff}
	integers := func(d []byte, s []index.Span, v []int64, status []uint8) uint8 {
		return Integers(rules, d, s, v, status)
	}
	doubles := func(d []byte, s []index.Span, v []int64, status []uint8) uint8 {
		return Doubles(rules, d, s, v, status)
	}
	whole := func(r *rand.Rand, digits int) int64 {
		return r.Int64N(int64(wholePowers[1+r.IntN(digits)])) * csvtest.Pick[int64](r, 1, -1)
	}
	check := func(name string, convert kernel, text func(r *rand.Rand) string) {
		t.Run(name, func(t *testing.T) { checkTwins(t, convert, text) })
	}
	for _, digits := range []int{8, 15} {
		check("integers", integers, func(r *rand.Rand) string { return strconv.FormatInt(whole(r, digits), 10) })
		check("doubles", doubles, func(r *rand.Rand) string {
			return strconv.FormatFloat(float64(whole(r, digits-1))/ExactPowers[r.IntN(digits-1)], 'f', -1, 64)
		})
	}
	for _, format := range []byte("fe") {
		check("long doubles", doubles, func(r *rand.Rand) string { return strconv.FormatFloat(1+r.Float64()*1e4, format, -1, 64) })
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05.000Z", "2006-01-02 15:04:05.000000-07:00"} {
		var shape Shape
		zone := time.FixedZone("", -12600)
		if !shape.Learn([]byte(time.Unix(0, 0).In(zone).Format(layout)), "yMdHmsS", true) {
			t.Fatalf("can't learn %s", layout)
		}
		check(layout, func(d []byte, s []index.Span, v []int64, status []uint8) uint8 {
			return Times(&shape, layout == time.DateOnly, d, s, v, status)
		}, func(r *rand.Rand) string { return time.UnixMicro(r.Int64N(315e15) - 62166e12).In(zone).Format(layout) })
	}
}

func checkTwins(t *testing.T, convert kernel, text func(r *rand.Rand) string) {
	const rows, slack = 4001, 8
	r := csvtest.Seeded(1)
	var all strings.Builder
	for range rows {
		all.WriteString("1.5e," + csvtest.Pick(r, text(r), text(r), text(r), "") + "\n")
	}
	b := &index.Block{Dialect: index.Dialect{Delimiter: ","}, Width: 2}
	copy(b.Buffer(all.Len()), all.String())
	b.Index(all.Len(), all.Len(), true)
	spans := b.Column(nil, b.Rows, 1)

	var want []int64
	var wantStatus []uint8
	csvtest.Paths(func(path string) {
		values, status, left := make([]int64, rows, rows+slack), make([]uint8, rows, rows+slack), 0
		seen := convert(b.Data[:cap(b.Data)], spans, values, status)
		if want == nil {
			want, wantStatus = values, status
		}
		for i, s := range spans {
			if status[i] == Bad || wantStatus[i] == Bad {
				left++
			} else if values[i] != want[i] || status[i] != wantStatus[i] || status[i]&^seen != 0 {
				t.Fatalf("%s: %q gave %d, status %d; want %d, status %d", path, b.Bytes(s), values[i], status[i], want[i], wantStatus[i])
			}
		}
		if left > rows/100 { // 29 February, and doubles too near a half
			t.Errorf("%s left %d of %d values", path, left, rows)
		}
	})
}
