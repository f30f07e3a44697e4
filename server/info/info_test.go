package info

import "testing"

func TestSharedFigureIsGatheredOnceForEachReplyThatNeedsIt(t *testing.T) {
	var registry Registry
	calls := 0
	figure := Once(func() int { calls++; return calls })
	for _, title := range []string{"Memory", "Storage"} {
		registry.Add(title, func(s *Section) { s.Field("figure", figure(s)) })
	}
	for _, step := range []struct {
		names []string
		want  string
	}{
		{[]string{"cpu"}, "# CPU\r\n"},
		{[]string{"memory", "storage"}, "# Memory\r\nfigure:1\r\n\r\n# Storage\r\nfigure:1\r\n"},
		{[]string{"storage"}, "# Storage\r\nfigure:2\r\n"},
	} {
		if got := string(registry.Render(step.names)); got != step.want {
			t.Errorf("INFO %v gave %q, want %q", step.names, got, step.want)
		}
	}
}
