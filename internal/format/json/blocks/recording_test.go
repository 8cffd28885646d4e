package blocks

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/input"
	"github.com/sluice/sluice/internal/format/json/tape"
)

// wanted gives some keys of the row their IDs.
type wanted struct {
	nothing
	ids map[string]tape.ID
}

func (w wanted) Member(_ tape.ID, key []byte) tape.ID {
	if id, ok := w.ids[string(key)]; ok {
		return id
	}
	return tape.Skip
}

// The text is broken after it is recorded, in a value that nobody wants, so a fault shows that a block was parsed.
func TestABlockIsParsedAgainOnlyIfItsRecordingWontDo(t *testing.T) {
	var text string
	for i := range 50 {
		text += fmt.Sprintf(`{"a":%d,"unread":%q,"b":%q,"c":1,"spoiled":true}`+"\n", i, strings.Repeat("x", 40*i), strings.Repeat("y", 20*i))
	}
	spoiled := strings.ReplaceAll(text, "true", "oops")
	read := func(r *Reader, text string) (values []string, faults int) {
		r.spec.Open = func(context.Context, format.File) (*input.Input, error) {
			return &input.Input{At: strings.NewReader(text), Size: int64(len(text))}, nil
		}
		err := r.Read(t.Context(), format.File{Path: "t.json"}, Range{To: int64(len(text))}, func() error {
			for _, e := range r.Entries {
				if e.ID() != tape.Row {
					values = append(values, fmt.Sprint(e.ID(), " ", e.Kind(), " ", string(r.Source(e))))
				}
			}
			faults += len(r.Faults)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		return values, faults
	}
	for name, c := range map[string]struct {
		ids      map[string]tape.ID
		spent    int64
		replayed bool
	}{
		"fewer keys":     {map[string]tape.ID{"b": 1, "c": 900}, 0, true},
		"other IDs":      {map[string]tape.ID{"a": 2, "b": 3, "c": 1}, 0, true},
		"another key":    {map[string]tape.ID{"a": 1, "unread": 2}, 0, false},
		"a spent budget": {map[string]tape.ID{"a": 1}, mostRecorded, false},
	} {
		budget := &Budget{}
		budget.used.Store(c.spent)
		s := &Spec{BlockSize: 4000, Recordings: Recordings{Budget: budget}}
		read(s.NewKeeper(wanted{ids: map[string]tape.ID{"a": 1, "b": 2, "c": 700}}), text)
		want, _ := read(s.NewReader(wanted{ids: c.ids}), text)
		r := s.NewReader(wanted{ids: c.ids})
		r.Checked = true
		if got, faults := read(r, spoiled); (faults == 0) != c.replayed || c.replayed && fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: got %d faults and %d values of %d", name, faults, len(got), len(want))
		}
		if err := s.Recordings.Close(); err != nil || budget.used.Load() != c.spent {
			t.Errorf("%s: closing gave %v, and left %d bytes spent", name, err, budget.used.Load())
		}
	}
}
