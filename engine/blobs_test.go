package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestMiddlingValuesStayInTablesThatOutgrowTheCache(t *testing.T) {
	s := openSmall(t, vfs.NewMem())
	defer s.Close()
	for i, c := range []struct {
		tableBytes int64
		valueBytes int
		separated  bool
	}{
		{0, 100, false},
		{s.budget.BlockCacheBytes, 1 << 10, true},
		{s.budget.TotalBytes, 1 << 10, false},
		{s.budget.TotalBytes, 16 << 10, true},
	} {
		s.pressure.tableBytes.Store(c.tableBytes)
		before := s.db.Metrics().BlobFiles.LiveCount
		swap(t, s, fmt.Sprint(i), strings.Repeat("x", c.valueBytes))
		must(t, s.db.Flush())
		if separated := s.db.Metrics().BlobFiles.LiveCount > before; separated != c.separated {
			t.Errorf("%+v: separated is %t", c, separated)
		}
	}
}
