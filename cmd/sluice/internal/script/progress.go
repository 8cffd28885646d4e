package script

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/render"
	"github.com/sluice/sluice/internal/terminal"
)

const (
	progressDelay    = 700 * time.Millisecond // quicker statements show nothing
	progressInterval = 100 * time.Millisecond
	barWidth         = 24
	fewBytes         = 10_000 // such as the answers to an upload
)

// showProgress keeps the console's status line up to date until stop is called.
func showProgress(console *terminal.Console, progress func() sluice.Progress) (stop func()) {
	started := time.Now()
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		defer console.SetStatus("")
		for wait := progressDelay; ; wait = progressInterval {
			select {
			case <-quit:
				return
			case <-time.After(wait):
				console.SetStatus(progressLine(progress(), time.Since(started), console.Err.Columns()))
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}

// progressLine has a bar when the share done is known and the window has room, and else a spinner.
func progressLine(p sluice.Progress, elapsed time.Duration, window int) string {
	text := fmt.Sprintf("%.1f s", elapsed.Seconds())
	if p.Rows > 0 {
		text += ", " + render.Count(p.Rows, "row") + " read"
	}
	if p.Fetched >= fewBytes {
		text += ", " + humanize.Bytes(uint64(p.Fetched)) + " fetched"
	}
	if p.Sent >= fewBytes {
		text += ", " + humanize.Bytes(uint64(p.Sent)) + " sent"
	}
	if p.Fraction < 0 {
		frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
		return string(frames[int(elapsed/progressInterval)%len(frames)]) + " " + text
	}
	fraction := min(p.Fraction, 1)
	text = fmt.Sprintf("%3d%%  %s", int(fraction*100), text)
	if len(text)+barWidth+2 > window {
		return text
	}
	filled := int(fraction * barWidth)
	return strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled) + " " + text
}

func formatDuration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	case d < time.Minute:
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return d.Round(time.Second).String()
}
