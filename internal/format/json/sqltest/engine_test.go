// Package sqltest tests JSON through SQL. Beside the reader's tests, the engine would slow fuzzing many times over.
package sqltest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice"
)

func newSession(t *testing.T) *sluice.Session {
	t.Helper()
	engine, err := sluice.Open(sluice.Config{Catalog: filepath.Join(t.TempDir(), "catalog.db")})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	session, err := engine.NewSession(sluice.SessionConfig{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func TestWhatIsWrittenWithPatternsReadsBack(t *testing.T) {
	const row = "SELECT DATE '2023-04-05' AS d, [{'t': TIMESTAMPTZ '2023-04-05 22:30:00Z'}] AS l, MAP {DATE '2023-04-05': DATE '2023-06-07'} AS m"
	dir := t.TempDir()
	_, err := newSession(t).Exec(t.Context(), fmt.Sprintf(`CREATE TABLE t USING json LOCATION '%s'
		OPTIONS (dateFormat 'yyyy-dd-MM', "column.m.dateFormat" 'd.M.yyyy', timestampFormat 'dd/MM/yyyy HH:mm', timeZone 'Europe/Oslo') AS %s;
		SELECT if(count(*) = 1, 1, error('it differs')) FROM (FROM t INTERSECT %[2]s)`, dir, row))
	files, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	if err != nil || len(files) != 1 {
		t.Fatal(err, files)
	}
	const want = `{"d":"2023-05-04","l":[{"t":"06/04/2023 00:30"}],"m":{"2023-04-05":"7.6.2023"}}` + "\n"
	if text, _ := os.ReadFile(files[0]); string(text) != want {
		t.Errorf("got %s", text)
	}
}

func TestAFractionIsNeverRoundedToAnInteger(t *testing.T) {
	session := newSession(t)
	for typ, value := range map[string]string{
		"INT": "%s", "ARRAY<INT>": "[null, %s]", "STRUCT<x: BIGINT>": `{"x": %s}`, "MAP<INT, ARRAY<INT>>": `{"1": [%s]}`,
	} {
		for number, refused := range map[string]bool{"2": false, "2.0": false, "2.5": true} {
			path := filepath.Join(t.TempDir(), "a.json")
			if err := os.WriteFile(path, fmt.Appendf(nil, `{"v%%": `+value+"}", number), 0o666); err != nil {
				t.Fatal(err)
			}
			_, err := session.Exec(t.Context(), fmt.Sprintf("CREATE OR REPLACE TEMPORARY VIEW j (`v%%` %s) USING json OPTIONS (path '%s'); FROM j", typ, path))
			if (err != nil) != refused || refused && !strings.Contains(err.Error(), "column v% is "+typ+", but a file has a fraction") {
				t.Errorf("%s in %s: got %v", number, typ, err)
			}
		}
	}
}
