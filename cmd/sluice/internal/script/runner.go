// Package script runs SQL text for the command and the shell: one statement after another, each with
// its result, its progress, and an error that points at the place.
package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/render"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/terminal"
)

// A Runner runs scripts in one session. Its fields may change between scripts.
type Runner struct {
	Session *sluice.Session
	Console *terminal.Console
	Args    []any // bound to every statement

	File    io.Writer     // where results go; nil for standard output
	Format  render.Format // "" for a table on a terminal, and CSV elsewhere
	Options render.Options
	Upload  store.Transfer // what File has sent to a bucket

	Progress bool
	Timing   bool
	OnResult func(*arrow.Schema) // optional

	Results int  // how many statements so far gave a result
	closed  bool // whoever read standard output has gone
}

// Run runs the script's statements up to the first that fails.
func (r *Runner) Run(ctx context.Context, s Script) error {
	statements, _ := sluice.Split(s.Text)
	for _, statement := range statements {
		started := time.Now()
		if err := r.run(ctx, statement.Text); err != nil {
			return s.locate(err, statement, len(statements) > 1, r.Console.Err.Columns())
		}
		if r.Timing {
			r.Console.Note("Time: " + formatDuration(time.Since(started)))
		}
	}
	return nil
}

// Finish shows progress while commit sends the rest of File.
func (r *Runner) Finish(commit func() error) error {
	if r.Progress {
		defer showProgress(r.Console, func() sluice.Progress { return sluice.Progress{Fraction: -1, Sent: r.Upload.Sent.Load()} })()
	}
	return commit()
}

func (r *Runner) run(ctx context.Context, statement string) error {
	if r.Progress {
		defer showProgress(r.Console, func() sluice.Progress {
			p := r.Session.Progress()
			p.Sent += r.Upload.Sent.Load()
			return p
		})()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := r.Session.Query(ctx, statement, r.Args...)
	if err != nil {
		return err
	}
	defer rows.Release()
	if c, ok := rows.Changes(); ok {
		r.Console.Note(fmt.Sprintf("%s inserted, %s updated, %s deleted", render.Count(c.Inserted, "row"), humanize.Comma(c.Updated), humanize.Comma(c.Deleted)))
	} else if written, ok := rows.Written(); ok {
		r.Console.Note(render.Count(written, "row") + " written")
	}
	if !rows.HasResult() || r.closed {
		return nil
	}
	if r.Results++; r.Results > 1 && r.Format.IsBinary() {
		return fmt.Errorf("the %s format holds one result, and this is the script's second: run it on its own", r.Format)
	}
	if r.OnResult != nil {
		r.OnResult(rows.Schema())
	}

	out := &output{ctx: ctx, w: cmp.Or(r.File, r.Console.Out.Trusted()), onFailure: cancel}
	err = r.show(out, rows)
	if failure := out.failure(); errors.Is(failure, syscall.EPIPE) {
		// As with `| head`. Later statements still run: they may be writes.
		r.closed = true
		return nil
	} else if failure != nil {
		return failure
	}
	return err
}

func (r *Runner) toTerminal() bool { return r.File == nil && r.Console.Out.IsTerminal() }

func (r *Runner) format() render.Format {
	switch {
	case r.Format != "":
		return r.Format
	case r.toTerminal():
		return render.Table
	}
	return render.CSV
}

func (r *Runner) show(out *output, rows *sluice.Rows) error {
	format, options := r.format(), r.Options
	asText := rows.IsText() && (r.Format == "" || r.Format == render.Table)
	if r.toTerminal() {
		options.Width, options.Colour = r.Console.Out.Columns(), r.Console.Out.Coloured()
		if asText || format != render.Table { // a table escapes its own cells, before it paints them
			out.w = r.Console.Out
		}
	}
	if r.Results > 1 && (format == render.Markdown || format == render.Table) && !r.toTerminal() {
		if _, err := io.WriteString(out, "\n"); err != nil {
			return err
		}
	}
	switch {
	case asText:
		return writeText(out, rows)
	case format == render.Parquet:
		stored, err := rows.Stored()
		if err != nil {
			return err
		}
		defer stored.Release()
		return format.Write(out, stored, options)
	}
	return format.Write(out, rows, options)
}

// writeText writes a plan or a definition as it is.
func writeText(w io.Writer, rows array.RecordReader) error {
	for rows.Next() {
		column := rows.RecordBatch().Column(0)
		for i := range column.Len() {
			if _, err := io.WriteString(w, strings.TrimRight(column.ValueStr(i), "\n")+"\n"); err != nil {
				return err
			}
		}
	}
	return rows.Err()
}

// stuckAfter is how long a write may still take once its statement is cancelled.
const stuckAfter = 100 * time.Millisecond

// An output ties a writer to a statement, both ways: a failed write cancels the statement, and a
// cancelled statement doesn't wait for a pipe that nobody reads.
type output struct {
	ctx       context.Context
	w         io.Writer
	onFailure func()
	err       atomic.Pointer[error]
}

// failure is the error of the write that failed, if one did.
func (o *output) failure() error {
	if err := o.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (o *output) Write(p []byte) (int, error) {
	if err := o.failure(); err != nil {
		return 0, err
	}
	patience, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	defer context.AfterFunc(o.ctx, func() { time.AfterFunc(stuckAfter, giveUp) })()
	n, err := terminal.Await(patience, func() (int, error) { return o.w.Write(p) })
	if err != nil {
		o.err.Store(&err)
		o.onFailure()
	}
	return n, err
}
