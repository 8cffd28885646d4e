package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/values/javatime"
	"github.com/sluice/sluice/source"
)

// Version changes only when an old peer could misread a new one. Additions are capabilities.
const Version = 1

// Calls, each with its request and its reply.
const (
	TypeHello           = "hello"            // Hello -> Hello
	TypeList            = "list"             // -> Sources
	TypeOpen            = "open"             // Open, saved state -> Opened
	TypeScan            = "scan"             // Scan, saved state -> Scanning
	TypePushFilters     = "push_filters"     // Filters -> FiltersLeft
	TypePushAggregation = "push_aggregation" // Aggregation -> Taken
	TypePushTopN        = "push_top_n"       // TopN -> Taken
	TypePruneColumns    = "prune_columns"    // Columns -> Columns
	TypePushLimit       = "push_limit"       // Limit -> Taken
	TypePartitions      = "partitions"       // NextPartitions -> Partitions
	TypeRead            = "read"             // Read, the partition -> batches
	TypeCounters        = "counters"         // -> Counters
	TypeWrite           = "write"            // Write, saved state -> Writing
	TypeTask            = "task"             // Task, then batches -> the commit message
	TypeCommit          = "commit"           // Messages ->
	TypeAbort           = "abort"            // Messages ->
	TypeSave            = "save"             // -> the state of the scan or write, or else of the table
	TypeClose           = "close"            // ->

	TypeStream       = "stream"        // Scan ->
	TypeNextBatch    = "next_batch"    // Range -> NextBatch
	TypeReplayBatch  = "replay_batch"  // Range -> Replayed
	TypeCommitOffset = "commit_offset" // Range ->
)

// Frames that aren't calls.
const (
	TypeOK    = "ok"
	TypeError = "error"
	TypeBatch = "batch"
	// TypeRelease hands the oldest batch in shared memory back to the server.
	TypeRelease = "release"
)

// Capabilities: the optional calls that a server answers, and what both ends must agree on.
const (
	CanSave   = "save"
	CanCount  = "counters"
	CanStream = "stream"

	CanShareMemory = "shared_memory"
)

// An Error is a failure that the other end reported.
type Error struct {
	Message string `json:"message"`
	// Method names the source's own function that failed, if the server knows it.
	Method string `json:"method,omitempty"`
	// Unsupported says that the table doesn't do this kind of work at all.
	Unsupported bool `json:"unsupported,omitempty"`
}

// Is makes such an error an [errors.ErrUnsupported].
func (e *Error) Is(target error) bool { return e.Unsupported && target == errors.ErrUnsupported }

func (e *Error) Error() string { return e.Message }

// WithMethod puts the name of the function that failed before an error of the other end's.
func WithMethod(err error) error {
	if failure, ok := err.(*Error); ok && failure.Method != "" { //nolint:errorlint // a wrapped one has its context
		return fmt.Errorf("%s() failed: %w", failure.Method, err)
	}
	return err
}

// Hello starts a connection, in both directions.
type Hello struct {
	Version      int      `json:"version"`
	Capabilities []string `json:"capabilities,omitempty"`
	// SharedMemory goes with a client's capability of that name.
	SharedMemory *SharedFile `json:"shared_memory,omitempty"`
}

// A SharedFile is one that the server has inherited.
type SharedFile struct {
	Descriptor int `json:"descriptor"`
	// Inode lets the server see that no wrapper has put another file there.
	Inode uint64 `json:"inode"`
}

// Can reports whether the peer named a capability.
func (h Hello) Can(capability string) bool { return slices.Contains(h.Capabilities, capability) }

// Check refuses a peer of another version.
func (h Hello) Check() error {
	if h.Version != Version {
		return fmt.Errorf("the other end speaks protocol version %d and this one %d: use the same release of sluice for both", h.Version, Version)
	}
	return nil
}

// Sources names what a server can open.
type Sources struct {
	Names []string `json:"names"`
}

// Open is a source.Request.
type Open struct {
	Source      string            `json:"source"`
	Options     map[string]string `json:"options,omitempty"`
	Schema      json.RawMessage   `json:"schema,omitempty"`
	PartitionBy []string          `json:"partition_by,omitempty"`
	Settings    map[string]string `json:"settings,omitempty"`
	TimeZone    string            `json:"time_zone,omitempty"` // an IANA name, or an offset such as "+05:30"
	Dir         string            `json:"dir,omitempty"`
	Threads     int               `json:"threads,omitempty"`
	Distributed bool              `json:"distributed,omitempty"`
}

// Opened describes a table.
type Opened struct {
	// Schema is Spark's JSON, or a JSON string of DDL. A sink has none.
	Schema        json.RawMessage   `json:"schema,omitempty"`
	Detected      map[string]string `json:"detected,omitempty"`
	EstimatedRows *int64            `json:"estimated_rows,omitempty"`
	// Streams says that the table answers "stream".
	Streams bool `json:"streams,omitempty"`
}

// Scan starts a scan of the open table.
type Scan struct {
	// Schema is the table's, as Spark's JSON, for a server that can't parse its own DDL.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Batch asks for the rows of the stream's latest batch, in place of the table's.
	Batch bool `json:"batch,omitempty"`
}

// A Range holds offsets of a stream. They are JSON inside a string, so that their text stays as it is.
type Range struct {
	Start source.Offset `json:"start,omitempty"`
	End   source.Offset `json:"end,omitempty"`
}

// NextBatch is a source.StreamBatch. It has no End if nothing is new.
type NextBatch struct {
	End  source.Offset `json:"end,omitempty"`
	Last bool          `json:"last,omitempty"`
}

// Replayed says whether the stream could give a batch again.
type Replayed struct {
	Replayed bool `json:"replayed,omitempty"`
}

// Scanning says which pushdown calls a scan answers. The others must not be made.
type Scanning struct {
	Filters     bool `json:"filters,omitempty"`
	Columns     bool `json:"columns,omitempty"`
	Limit       bool `json:"limit,omitempty"`
	TopN        bool `json:"top_n,omitempty"`
	Aggregation bool `json:"aggregation,omitempty"`
}

// Filters offers filters that are joined by AND. A client sends them as source.Filter, and a server
// takes them as json.RawMessage, since a later client may send some that it can't read.
type Filters[F source.Filter | json.RawMessage] struct {
	Filters []F `json:"filters"`
}

// FiltersLeft holds the positions, in the offer, of the filters that the source leaves.
type FiltersLeft struct {
	Left []int `json:"left"`
}

// Columns holds the required schema in a request. In a reply it holds the schema that reads will
// follow, or none for the table's.
type Columns struct {
	Schema json.RawMessage `json:"schema,omitempty"`
}

// Limit offers a limit, offset included.
type Limit struct {
	Limit int64 `json:"limit"`
}

// TopN offers an ORDER BY with a limit, offset included.
type TopN struct {
	Orders []source.Order `json:"orders"`
	Limit  int64          `json:"limit"`
}

// Aggregation offers groups and functions.
type Aggregation struct {
	source.Aggregation
	// Schema is that of the partial results.
	Schema json.RawMessage `json:"schema"`
}

// Taken says whether the source will use a limit, a top-N or an aggregation.
type Taken struct {
	Taken bool `json:"taken"`
}

// NextPartitions asks for up to Max more partitions.
type NextPartitions struct {
	Max int `json:"max"`
}

// Partitions holds at least one partition, unless Done says that no more follow.
type Partitions struct {
	Partitions [][]byte `json:"partitions"`
	Done       bool     `json:"done"`
}

// Read asks for the rows of the partition in the frame's body.
type Read struct{ Attempt }

// An Attempt is one run of a read or of a write's task.
type Attempt struct {
	// Number counts the earlier runs that failed.
	Number int `json:"attempt,omitempty"`
	// ID is shared by no two tasks, nor two attempts at one.
	ID int64 `json:"attempt_id,omitempty"`
	// Stage is shared by the tasks of one scan or write.
	Stage int32 `json:"stage_id,omitempty"`
}

// Counters are one process's figures for its scan.
type Counters struct {
	Counters []Counter `json:"counters"`
}

// A Counter is a source.Counter.
type Counter struct {
	Name  string `json:"name"`
	Value int64  `json:"value"`
}

// Write is a source.WriteRequest.
type Write struct {
	ID        string             `json:"id"`
	Schema    json.RawMessage    `json:"schema"`
	Overwrite bool               `json:"overwrite,omitempty"`
	Partition map[string]*string `json:"partition,omitempty"`
	Flow      string             `json:"flow,omitempty"`
	Batch     int64              `json:"batch,omitempty"`
}

// Writing answers a Write.
type Writing struct {
	// DecidesApart asks for the commit or abort to go to a new server, which gets no saved state.
	DecidesApart bool `json:"decides_apart,omitempty"`
	// HasBatch says that the source has committed this batch of the flow already. It is between sluice and its own worker.
	HasBatch bool `json:"has_batch,omitempty"`
}

// Task starts one task of a write.
type Task struct {
	Task int `json:"task"`
	Attempt
}

// Messages are the tasks' commit messages, in task order. That of an unfinished task is nil.
type Messages struct {
	Messages []source.CommitMessage `json:"messages"`
}

// EncodeSchema gives a message's schema field. That of a nil schema is empty.
func EncodeSchema(schema *arrow.Schema) (json.RawMessage, error) {
	if schema == nil {
		return nil, nil
	}
	return source.SchemaToJSON(schema)
}

// DecodeSchema reads a schema field: Spark's JSON, a string of DDL, or nothing, which gives nil.
func DecodeSchema(field json.RawMessage) (*arrow.Schema, error) {
	if len(field) == 0 || string(field) == "null" {
		return nil, nil
	}
	var ddl string
	if json.Unmarshal(field, &ddl) == nil {
		return source.ParseSchema(ddl)
	}
	return source.SchemaFromJSON(field)
}

// ZoneName gives the time_zone field.
func ZoneName(zone *time.Location) string {
	if zone == nil {
		return "UTC"
	}
	name := zone.String()
	if name == "Local" {
		var set bool
		if name, set = os.LookupEnv("TZ"); !set {
			name, _ = os.Readlink("/etc/localtime")
		}
		name = strings.TrimPrefix(name, ":")
		if _, inDatabase, ok := strings.Cut(name, "zoneinfo/"); ok {
			name = inDatabase
		}
	}
	if _, err := javatime.LoadZone(name); name == "" || err != nil {
		return time.Now().In(zone).Format("-07:00")
	}
	return name
}
