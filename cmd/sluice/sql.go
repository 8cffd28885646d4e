package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/cmd/sluice/internal/script"
	"github.com/sluice/sluice/internal/render"
	"github.com/sluice/sluice/internal/terminal"
)

// defaultMaxRows is about one screen.
const defaultMaxRows = 40

var errNoSQL = usageError{errors.New("no SQL given: pass it as an argument, with -f or on standard input, or run plain 'sluice' for a shell")}

// sessionFlags are those that the shell shares with `sluice sql`.
type sessionFlags struct {
	sources []string
	params  []string
}

func (f *sessionFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.sources, "source", nil, "register the sources in `SRC` for this run: file.py, pkg.module[:Class] or ./program (repeatable)")
	cmd.Flags().StringArrayVar(&f.params, "param", nil, "bind $NAME to a value, as `NAME=VALUE` (repeatable)")
}

// newRunner returns a runner that lacks only its session.
func (f *sessionFlags) newRunner(g *globals) (*script.Runner, error) {
	params, err := parsePairs("param", f.params)
	if err != nil {
		return nil, err
	}
	runner := &script.Runner{Console: g.console}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		runner.Args = append(runner.Args, sql.Named(strings.TrimPrefix(name, "$"), params[name]))
	}
	// A program that reads our output may be drawing on the same screen, and so may a debugger.
	runner.Progress = g.console.Err.IsTerminal() && !g.console.Out.IsPipe() && !g.debug
	return runner, nil
}

type sqlFlags struct {
	sessionFlags
	file    string
	format  string
	output  string
	options render.Options
}

func newSQLCommand(g *globals) *cobra.Command {
	var f sqlFlags
	cmd := &cobra.Command{
		Use:   "sql ['SQL; SQL' | -f FILE | < FILE]",
		Short: "Run SQL statements",
		Long: `Run SQL statements in order, and stop at the first that fails.

Only results go to standard output: a table on a terminal, and CSV elsewhere.
Exit codes: 0, 1 for a failed statement, 2 for wrong usage, 130 when interrupted.`,
		Example: `  sluice sql "SELECT city, sum(total) FROM 'sales/*.csv' GROUP BY city"
  sluice sql --source books.py "SELECT title FROM books(shelf => 'a') LIMIT 5"
  sluice sql --param day=2025-01-31 -f report.sql -o report.parquet
  head -1000 log.csv | sluice sql --format jsonl "FROM '-' WHERE status >= 500"`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return fmt.Errorf("got %d arguments: put quotes around the SQL, so that it is one", len(args))
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("max-rows") && (f.toFile() || !g.console.Out.IsTerminal()) {
				f.options.MaxRows = 0
			}
			return f.run(cmd.Context(), g, args)
		},
	}
	f.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "file", "f", "", "read the statements from `FILE`")
	flags.StringVar(&f.format, "format", "", "write results as `FORMAT`: "+strings.Join(render.Formats(), ", "))
	flags.StringVarP(&f.output, "output", "o", "", "write results to `FILE`, whole or not at all, in the format of its ending")
	flags.IntVar(&f.options.MaxRows, "max-rows", defaultMaxRows, "show at most `N` rows of a table on a terminal; 0 shows all")
	flags.BoolVar(&f.options.NoHeader, "no-header", false, "leave out the header of csv and tsv")
	flags.BoolVar(&f.options.SpreadsheetSafe, "spreadsheet-safe", false, "in csv and tsv, put ' before text that a spreadsheet would run as a formula")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(render.Formats(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (f *sqlFlags) toFile() bool { return f.output != "" && f.output != "-" }

func (f *sqlFlags) run(ctx context.Context, g *globals, args []string) error {
	runner, err := f.newRunner(g)
	if err != nil {
		return err
	}
	if runner.Format, err = f.chooseFormat(g.console.Out.IsTerminal()); err != nil {
		return usageError{err}
	}
	runner.Options = f.options
	statements, err := f.readScript(ctx, g, args)
	if err != nil {
		return err
	}
	if f.file == "" && strings.TrimSpace(statements.Text) == "" {
		return errNoSQL
	}
	runAll := func() error {
		return g.withSession(ctx, f.sources, func(session *sluice.Session) error {
			runner.Session = session
			return runner.Run(ctx, statements)
		})
	}
	if !f.toFile() {
		return runAll()
	}

	file, err := render.Create(runner.Upload.Counting(ctx), f.output, nil)
	if err != nil {
		return err
	}
	defer file.Discard()
	runner.File = file
	runner.Options.ArrowFile = render.WantsArrowFile(f.output)
	if err := runAll(); err != nil {
		return err
	}
	if runner.Results == 0 {
		return fmt.Errorf("the statements ran, but none gave a result to write to %s", f.output)
	}
	return runner.Finish(file.Commit)
}

// chooseFormat returns "" when the runner is free to choose.
func (f *sqlFlags) chooseFormat(onTerminal bool) (format render.Format, err error) {
	switch {
	case f.format != "":
		if format, err = render.ParseFormat(f.format); err != nil {
			return "", err
		}
	case f.toFile():
		name := render.Uncompressed(f.output)
		if format = render.FormatOf(name); format == "" && filepath.Ext(name) != "" {
			return "", fmt.Errorf("the ending of %s names no format: add --format with one of %s", f.output, strings.Join(render.Formats(), ", "))
		}
	}
	csvOnly := f.options.NoHeader || f.options.SpreadsheetSafe
	switch {
	case f.options.MaxRows < 0:
		return "", fmt.Errorf("--max-rows is %d, but must be 0 or more", f.options.MaxRows)
	case format.IsBinary() && onTerminal && !f.toFile():
		return "", fmt.Errorf("%s is binary and would garble the terminal: add -o FILE, or use a pipe", format)
	case csvOnly && format == "":
		return render.CSV, nil
	case csvOnly && format != render.CSV && format != render.TSV:
		return "", fmt.Errorf("--no-header and --spreadsheet-safe are for csv and tsv, not %s", format)
	}
	return format, nil
}

func (f *sqlFlags) readScript(ctx context.Context, g *globals, args []string) (script.Script, error) {
	read := func() (script.Script, error) { return script.ReadFile(f.file) }
	switch {
	case len(args) > 0 && f.file != "":
		return script.Script{}, usageErrorf("give the SQL as an argument or with -f, not both")
	case len(args) > 0:
		return script.Script{Text: args[0]}, nil
	case f.file == "" && terminal.Is(os.Stdin):
		return script.Script{}, errNoSQL
	case f.file == "" || f.file == "-":
		stdin := g.takeStdin("standard input holds the script: to read data from it, give the SQL as an argument or with -f")
		read = func() (script.Script, error) { return script.Read(stdin) }
	}
	return terminal.Await(ctx, read)
}
