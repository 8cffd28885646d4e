package scan

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/source"
)

// This file declares every optional interface that sluice's own sources have beyond those of package
// source. They are found by type assertion, and a source that has none of them is complete.

// A FileSource is a Source whose tables are files and folders, named by the option path or paths.
// Its rows come promptly, and a table with no path can be given a managed folder.
type FileSource interface {
	source.Source
	// Claims reports whether FROM 'path' is read by this source, going by the name alone.
	Claims(path string) bool
}

// A Diagnostic is a Source that reports on another's data. It can be called, but is not listed, and
// no table can be made of it.
type Diagnostic interface {
	source.Source
	IsDiagnostic()
}

// A ColumnUse reports whether a query may use the column of that name. A nil one allows every column.
type ColumnUse func(column string) bool

// Allows reports whether the query may use the column.
func (u ColumnUse) Allows(column string) bool { return u == nil || u(column) }

// A QueryOpener is a Source that can save work when a table serves one query alone.
type QueryOpener interface {
	OpenForQuery(ctx context.Context, req source.Request, q Query) (source.Table, error)
}

// A Query says what a table's one query allows. The zero one allows no more than Open does.
type Query struct {
	// Use tells which columns it may use. The others may be given any type. That takes about a
	// millisecond, so call it only where it is worth that.
	Use func() ColumnUse
	// Filters tells what every row that it can use must meet, in some of the table's columns. It may be nil.
	Filters func(columns []arrow.Field) []source.Filter
	// MayPresume says that it can start again, so that the table may be a [Presumer].
	MayPresume bool
	// Refuted is the table that it first started on, if that one presumed wrongly. Nothing reads it any more.
	Refuted source.Table
}

// A Presumer is a Table that may have taken its columns from a sample, to check them while it is scanned.
type Presumer interface {
	// Confirmer is nil unless it has. No row or error of the query may then be shown until the result has
	// said that all of the input gives the same table. It reads whatever no scan has read by then.
	Confirmer() func(ctx context.Context) bool
}

// A SQLTable is a Table that DuckDB can read by itself, which is faster than passing it batches. Its
// scans are SQLScans. They can still be read in the usual way, as they are for a DuckDB that may open
// no file.
type SQLTable interface {
	source.Table
	// SkipsFilesBy reports whether a filter on that column may shorten a scan's SQL. If none may, nothing
	// is lost by asking for the SQL of a scan that was told nothing.
	SkipsFilesBy(column string) bool
	// Verify fails if what its scans' SQL reads has been replaced since the table was opened. It is
	// called after the last row, and to explain an error of DuckDB's.
	Verify() error
}

// A SQLScan is a scan of a SQLTable.
type SQLScan interface {
	// SQL takes the place of Partitions and Read. It returns a SELECT of all the table's columns, the
	// hidden ones too, which has at least the rows that pass the filters that the scan took.
	SQL(ctx context.Context) (string, error)
}

// A Yielder is a Table whose hidden columns may be newer than queries that name another table's of the
// same name. A bare name then means the other's.
type Yielder interface {
	HiddenColumnsYield() bool
}

// A WaitingTable is a Table whose partitions may be mostly waited for, so that more than one for each
// thread are read at once.
type WaitingTable interface {
	// Concurrency is the default of the option sluice.concurrency, if it is above the number of threads.
	Concurrency() int
}

// A SizedTable is a Table of files, whose size says whether a join's keys could save time.
type SizedTable interface {
	// Bytes is 0 if the files haven't all been listed.
	Bytes() int64
	// IsSmall reports whether reading all of it takes a few milliseconds at most.
	IsSmall() bool
}

// An AggregationAdviser is a Table whose scans take aggregations, but don't always gain by it.
type AggregationAdviser interface {
	// AdviseAgainst says why one isn't worth offering, or returns "". It may read a few rows.
	AdviseAgainst(ctx context.Context, a source.Aggregation) (why string)
}

// A PathHider is a Table whose rows can say which file they are from.
type PathHider interface {
	// HidePaths makes them say shown(path) instead. It is called before any scan.
	HidePaths(shown func(path string) string)
}

// A SerialScan is a Scan whose calls may have to be made one at a time.
type SerialScan interface {
	// Serial is asked after the first partition is listed. If it is true, the scan's calls never
	// overlap, and all its partitions come as one Part.
	Serial() bool
}

// A BriefScan is a Scan that has partitions which wait for nothing, and whose rows all fit in memory
// at once. Consumers read those themselves.
type BriefScan interface {
	IsBrief(p source.Partition) bool
}

// A ProgressReporter is a Scan that knows how far it has come.
type ProgressReporter interface {
	// Progress runs from 0 to 1, or is -1 if unknown. Any goroutine may call it.
	Progress() float64
}

// A PartitionSizer is a Scan whose partitions are sized for threads, so that one of Spark's tasks
// should take several.
type PartitionSizer interface {
	PartitionBytes(p source.Partition) int64
}

// A Prober is a Scan whose partitions' bounds have to be searched for, which Spark's executors do.
type Prober interface {
	// NextProbes returns the probes to run, given the answers to the last ones. Once there are none,
	// Partitions gives ranges whose starts are proven.
	NextProbes(ctx context.Context, answers [][]byte) (probes [][]byte, err error)
	// Probe answers one of those probes, in any process.
	Probe(ctx context.Context, probe []byte) (answer []byte, err error)
}

// Stateful is a Table, Scan or Write that another process can't rebuild by replaying its calls.
type Stateful interface {
	// State returns what another process needs in order to read the scan's partitions, or to run
	// the write's tasks. On a scan, call it once Partitions has yielded or ended. If it is empty,
	// that process must replay the calls.
	State(ctx context.Context) ([]byte, error)
	// Restore follows Open, NewScan or NewWrite, and stands in for the pushdown calls.
	Restore(ctx context.Context, state []byte) error
}

// An AttemptCounter is a Table whose source is told which attempt at a task it is running.
type AttemptCounter interface {
	// SetAttempt says which of Spark's attempts the reads or write tasks that follow belong to.
	SetAttempt(attempt Attempt)
}

// An Attempt is one run of one of Spark's tasks.
type Attempt struct {
	Number int // how often other processes have failed at the task
	ID     int64
	Stage  int32
}

// A ProxyScan stands for a scan in another process, and so has every pushdown method.
type ProxyScan interface {
	// OwnPushdown says which of them the source's author wrote. It starts the process that plans,
	// unless an earlier call has.
	OwnPushdown(ctx context.Context) (Pushdown, error)
}

// A SparkAdviser is a Scan of a source that Spark can also run without sluice, by stricter rules.
type SparkAdviser interface {
	// SparkWarnings says what the source has done in this scan that Spark would refuse.
	SparkWarnings(ctx context.Context) ([]string, error)
}

// A ProxyTable stands for a table in another process, and so is a [source.Streamable] whatever that one is.
type ProxyTable interface {
	// OwnStream reports whether the source's author wrote a stream. It starts none.
	OwnStream(ctx context.Context) (bool, error)
}

// A BoundedStream is a Stream that may never be idle, so that a refresh should stop by itself.
type BoundedStream interface {
	// MaxBatches is the default of the option sluice.maxBatches, or 0 for no bound.
	MaxBatches() int
	// Waiting reports whether rows may follow end. It must lose none in finding out.
	Waiting(ctx context.Context, end source.Offset) bool
}

// A RecordingWrite is a Write of a flow's batch, to a source that may record each batch with its rows.
type RecordingWrite interface {
	// HasBatch reports whether the source is known to have committed that one. It writes nothing.
	HasBatch(ctx context.Context) (bool, error)
}
