package settings

import (
	"maps"
	"testing"
)

func TestHiddenSection(t *testing.T) {
	s := Settings{"log.level": "info", "log.file.name": "a.log", "login.url": "/in", "log": "on"}
	if got, want := s.Section("log"), (Settings{"level": "info", "file.name": "a.log"}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := s.Section("lo"); len(got) != 0 {
		t.Errorf("got %v, want nothing", got)
	}
}
