//go:build !purego

package kernel

type (
	byteLanes [16]uint8
	wordLanes [4]uint32
)

// constants are the vectors that the assembly loads. It knows this layout through go_asm.h.
type constants struct {
	// Two vectors that are loaded at once must lie near the start.
	spread, lowDigits, highDigits, fromEnd [2]byteLanes
	// The 32 bytes from window[n] are ones in their last n.
	window [8]int64

	lowBytes                                            byteLanes
	hundred                                             [8]uint16
	one, eight, fifteen, sixteen                        wordLanes
	wideHundred, myriad, million, e8                    wordLanes
	monthDays, fromMarchLow, fromMarchHigh, beforeMarch byteLanes // by the month, from 1
	era, perFourYears, hundredth, epoch                 wordLanes
	timeLimits, offsetLimits, hour, minute, dayMicros   wordLanes
}

func splat(n uint32) wordLanes { return wordLanes{n, n, n, n} }

var _ = &neon // only the assembly uses it

var neon = constants{
	spread: [2]byteLanes{
		{0, 0, 0, 0, 0, 0, 0, 0, 4, 4, 4, 4, 4, 4, 4, 4},
		{8, 8, 8, 8, 8, 8, 8, 8, 12, 12, 12, 12, 12, 12, 12, 12},
	},
	// Their places in two rows of 16 bytes, and how far those are from the rows' ends.
	lowDigits: [2]byteLanes{
		{8, 9, 10, 11, 12, 13, 14, 15, 24, 25, 26, 27, 28, 29, 30, 31},
		{7, 6, 5, 4, 3, 2, 1, 0, 7, 6, 5, 4, 3, 2, 1, 0},
	},
	highDigits: [2]byteLanes{
		{0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23},
		{15, 14, 13, 12, 11, 10, 9, 8, 15, 14, 13, 12, 11, 10, 9, 8},
	},
	fromEnd: [2]byteLanes{
		{31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16},
		{15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0},
	},
	window: [8]int64{4: -1, -1, -1, -1},

	lowBytes: byteLanes{0, 4, 8, 12},
	hundred:  [8]uint16{100, 100, 100, 100, 100, 100, 100, 100},
	one:      splat(1), eight: splat(8), fifteen: splat(15), sixteen: splat(16),
	wideHundred: splat(100), myriad: splat(1e4), million: splat(1e6), e8: splat(1e8),

	monthDays:     monthDays,
	fromMarchLow:  byteLanes{0, 306 - 256, 337 - 256, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275 - 256},
	fromMarchHigh: byteLanes{1: 1, 2: 1, 12: 1},
	beforeMarch:   byteLanes{1: 1, 2: 1},
	era:           splat(400),
	perFourYears:  splat(1461),
	hundredth:     splat(5243),   // in units of 2^-19
	epoch:         splat(865565), // days from 1 March of the year -400 to 1970

	timeLimits:   splat(23 | 59<<8 | 59<<16),
	offsetLimits: splat(17 | 59<<8),
	hour:         splat(3600),
	minute:       splat(60),
	dayMicros:    splat(86_400_000_000 >> 13),
}
