// Package format says what a file format implements. A format finds the columns of some files, splits
// each into pieces, reads a piece and writes a file. Package filetable does the rest for all of them:
// listing, folders as columns, _file, skipping files and committing.
//
// A [Table] reads in one of two ways: it is a [Reader], or it is a [SQLReader] that leaves that to DuckDB.
package format

import (
	"context"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/source"
)

// A Format is one kind of file. If it is an [io.Closer], it is closed with its engine.
type Format interface {
	// Claims reports whether FROM 'path' is of this format, going by the name alone.
	Claims(path string) bool
	// Open checks the options, and finds the columns unless they are declared.
	Open(ctx context.Context, req Request) (Table, error)
}

// A Rejecter is a Format that can list the records which it can't read.
type Rejecter interface {
	// Rejects returns a format whose tables have a row for each.
	Rejects() Format
}

// RejectsSchema is that of a Rejecter's tables.
var RejectsSchema = arrow.NewSchema([]arrow.Field{
	{Name: "file", Type: arrow.BinaryTypes.String}, {Name: "line", Type: arrow.PrimitiveTypes.Int64},
	{Name: "column", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "reason", Type: arrow.BinaryTypes.String}, {Name: "text", Type: arrow.BinaryTypes.String},
}, nil)

// A Request is a table's, with its defaults filled in.
type Request struct {
	source.Request
	// Files lists the table's files. There is at least one unless the Schema is declared.
	Files func() []File
	// Keys are the columns that folders give. They win over those of the same name in the files.
	Keys []arrow.Field
	// Query is the zero one unless the table serves one query alone.
	scan.Query
	// Earlier is the format's own part of the Query's refuted table, if there is one.
	Earlier Table
	// Remote says that some of the files are.
	Remote bool
}

// FilesAtOnce is how many files are worth reading at once.
func (r Request) FilesAtOnce() int {
	if r.Remote {
		return max(r.Threads, store.Waiting)
	}
	return r.Threads
}

// IsKey reports whether folders give a column.
func (r Request) IsKey(name string) bool { return FieldIndex(r.Keys, name) >= 0 }

// Stored returns the fields that are neither hidden nor keys.
func (r Request) Stored(fields []arrow.Field) []arrow.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f arrow.Field) bool { return source.IsHidden(f) || r.IsKey(f.Name) })
}

// A File is one of a table's, as it was listed.
type File struct {
	// Path is absolute or a URL, or is [Stdin].
	Path    string
	Size    int64
	ModTime time.Time
	// Pipe says that it has no size, and can be read only once. What Open gives is then an io.Reader.
	Pipe bool
	// Serial says that it can be opened again, but read only in order: what Open gives is an io.Reader.
	Serial bool
	// Remote says that each read of it may be a request over a network.
	Remote bool
	// Local is where other programs on this machine can open it, if they can.
	Local string
	// Open fails if the file has changed since it was listed.
	Open func(ctx context.Context) (store.File, error)
}

// Stdin is the path of standard input.
const Stdin = "-"

// Name is for messages.
func (f File) Name() string {
	if f.Path == Stdin {
		return "standard input"
	}
	return f.Path
}

// ReadAhead starts fetching a remote file that will be read from its start to its end.
func (f File) ReadAhead(ctx context.Context) {
	if !f.Remote || f.Serial {
		return
	}
	if file, err := f.Open(ctx); err == nil { // or else reading it says why
		if reader, ok := file.(store.AheadReader); ok {
			reader.ReadAhead()
		}
		_ = file.Close() // it wasn't even read
	}
}

// TotalSize is that of some files, as they are stored.
func TotalSize(files []File) (total int64) {
	for _, f := range files {
		total += f.Size
	}
	return total
}

// A Table is a format's part of one table, for one statement. It may also be [Writable], a
// [source.Detector], a [source.Estimator], a [scan.Presumer] or an [io.Closer].
type Table interface {
	// Fields are the columns that the files hold, and then any hidden ones of the format's own.
	Fields() []arrow.Field
}

// A Reader is a Table that reads its files itself.
type Reader interface {
	// NewScan is called once the pushdown is settled.
	NewScan(req ScanRequest) (Scan, error)
}

// A Filterer is a Reader that can drop rows.
type Filterer interface {
	// Takes is asked about filters that test only the table's Fields.
	Takes(f source.Filter) bool
}

// An ExactFilterer is a Filterer that keeps no row which fails a filter, unless it couldn't read a value
// that the filter tests, and gives null for that. Its batches have the very types of its Fields.
type ExactFilterer interface {
	Filterer
	FiltersExactly()
}

// A ScanRequest says what a query needs. All but Files are hints.
type ScanRequest struct {
	// Files are those that no filter rules out. In one of Spark's tasks, Read may be given others.
	Files []File
	// Columns are cut from the table's Fields.
	Columns *arrow.Schema
	// Filters are those that the table takes, joined by AND.
	Filters []source.Filter
	// Limit is how many rows are enough, or [scan.NoLimit].
	Limit int64
}

// A Piece names a part of a file, in any encoding that the format likes.
type Piece []byte

// A Scan reads pieces, several at once. It may also be a [source.CounterReporter] or a [Prober].
type Scan interface {
	// Split cuts a file into pieces of about the same size. A nil piece will do for the whole file.
	Split(ctx context.Context, f File) ([]Piece, error)
	// Read yields a piece's rows. Columns are picked from them by name, and are null if a batch lacks
	// them. The caller releases each batch.
	Read(ctx context.Context, f File, p Piece) iter.Seq2[arrow.RecordBatch, error]
}

// A Prober is a Scan that can't be read by several processes until it has searched for where its
// pieces start. It is [scan.Prober] for pieces of files.
type Prober interface {
	NextProbes(ctx context.Context, answers [][]byte) ([]Probe, error)
	Probe(ctx context.Context, p Probe) (answer []byte, err error)
}

// A Probe is one search, in a file that is among the ScanRequest's.
type Probe struct {
	File File
	Piece
}

// A SQLReader is a Table whose files DuckDB reads.
type SQLReader interface {
	// Select says how to read the files, in their order as far as it can.
	Select(ctx context.Context, files []File) ([]Selection, error)
}

// A Selection reads some files with one call of a table function.
type Selection struct {
	// Files have the Local path by which the call names them.
	Files []File
	// From is the call. It gives each row's Local path as the column [LocalColumn].
	From string
	// Columns has an expression for each of the table's Fields.
	Columns []string
}

// LocalColumn is a column of every Selection's call.
const LocalColumn = "__sluice_file"

// DuckDB runs SQL that sluice wrote, with the right to open files.
type DuckDB interface {
	// Describe returns a query's columns in Spark's types, with STRING for any type that Spark lacks.
	Describe(ctx context.Context, query string) (*arrow.Schema, error)
	// Query yields batches for the caller to release.
	Query(ctx context.Context, query string, zone *time.Location) iter.Seq2[arrow.RecordBatch, error]
}

// A Writable is a Table that can make new files.
type Writable interface {
	// NewWriter checks that the columns can be written.
	NewWriter(schema *arrow.Schema) (Writer, error)
}

// An Auditor is a Table whose files may be rewritten from its rows.
type Auditor interface {
	// Audit fails if one of the files holds something that the rows don't, such as another column.
	Audit(ctx context.Context, files []File) error
}

// A TextTable is an Auditor whose values are text, so that any column can be declared as STRING. Its bad
// and rounded values are found for it, by reading its files again.
type TextTable interface {
	// Strict returns the options under which a bad record is an error, or nil if it is one already.
	Strict() source.Options
}

// A Restater is a Table whose Fields remember which of its options were detected.
type Restater interface {
	// Stating makes them say that the user has given these.
	Stating(keys []string)
}

// AddedKey, in a column's metadata, says that it was added to its table, so that older files lack it.
const AddedKey = "sluice.added"

// A Writer makes the files of one write.
type Writer struct {
	// Ending is that of the files' names, such as ".csv.gz".
	Ending string
	// Start begins one file. Several may be written at once.
	Start func(out io.Writer) (Encoder, error)
}

// An Encoder writes one file.
type Encoder interface {
	// Write retains the batch if it needs it for longer. If many files are open, it is told to
	// keep no rows in memory; that doesn't change from one call to the next.
	Write(batch arrow.RecordBatch, keepNone bool) error
	// Close is called after an error too. It doesn't close the file.
	Close() error
}

// FieldIndex finds a field by its exact name, or else whatever its letter case, or returns -1.
func FieldIndex(fields []arrow.Field, name string) int {
	if exact := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == name }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
}
