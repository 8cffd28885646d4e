package json

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/charset"
	"github.com/sluice/sluice/internal/format/json/blocks"
	"github.com/sluice/sluice/internal/format/text"
	"github.com/sluice/sluice/internal/values/valuetext"
)

func (t *table) NewWriter(*arrow.Schema) (format.Writer, error) {
	omit, err := format.Bool(t.req.Options, "ignoreNullFields", false)
	if err != nil {
		return format.Writer{}, err
	}
	if t.charset != nil && t.charset != charset.UTF8 {
		return format.Writer{}, fmt.Errorf("JSON is written only as UTF-8, and the table reads %s: write through a table without the option encoding", t.charset.Name)
	}
	// Instants that have no pattern are in UTC, the zone of their type.
	style := valuetext.Style{OmitNulls: omit, JavaNumbers: format.SparkDefaults(t.req.Request), Pattern: t.pattern, PatternZone: t.zone}
	firstYear := -9999
	if len(t.patterns) > 0 {
		firstYear = 0
	}
	rows := func(dst []byte, batch arrow.RecordBatch) ([]byte, error) {
		if err := format.CheckTimes(batch, firstYear, 9999); err != nil {
			return dst, err
		}
		object := style.Rows(batch)
		for row := range int(batch.NumRows()) {
			start := len(dst)
			if dst = append(object(dst, row), '\n'); len(dst)-start >= blocks.MaxRow {
				return dst, fmt.Errorf("a row takes over %d MiB as JSON, so it couldn't be read back: use parquet", blocks.MaxRow>>20)
			}
		}
		return dst, nil
	}
	return text.NewWriter(t.req.Request, ".json", nil, rows)
}
