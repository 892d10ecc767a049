package settings

import (
	"maps"
	"testing"
)

func TestHiddenMerge(t *testing.T) {
	base, overrides := Settings{"theme": "light", "lang": "en"}, Settings{"theme": "dark", "tz": "UTC"}
	got := Merge(base, overrides)
	if want := (Settings{"theme": "dark", "lang": "en", "tz": "UTC"}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	got["extra"] = "1"
	Merge(base, Settings{})["extra"] = "2"
	if !maps.Equal(base, Settings{"theme": "light", "lang": "en"}) || len(overrides) != 2 {
		t.Errorf("the arguments changed: %v, %v", base, overrides)
	}
}
