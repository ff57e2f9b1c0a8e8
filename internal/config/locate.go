package config

import (
	"sort"
	"strings"

	"github.com/BurntSushi/toml"
)

// lineOf finds the line that sets a key, or else its table. The TOML library keeps no positions for the tables of a
// list, so this looks for the shortest start of the file that has the key.
func lineOf(text string, at key) int {
	lines := strings.SplitAfter(text, "\n")
	// A start that stops inside a value runs on to the value's end, so a long value counts from its first line.
	documentTo := func(last int) map[string]any {
		for ; last < len(lines); last++ {
			var document map[string]any
			if _, err := toml.Decode(strings.Join(lines[:last+1], ""), &document); err == nil {
				return document
			}
		}
		return nil
	}
	for ; len(at) > 0; at = at[:len(at)-1] {
		if line := sort.Search(len(lines), func(last int) bool { return has(documentTo(last), at) }); line < len(lines) {
			return line + 1
		}
	}
	return 1
}

func has(value any, at key) bool {
	if len(at) == 0 {
		return true
	}
	switch step := at[0].(type) {
	case string:
		table, _ := value.(map[string]any)
		inner, found := table[step]
		return found && has(inner, at[1:])
	case int:
		list, _ := listOf(value)
		return step < len(list) && has(list[step], at[1:])
	}
	return false
}

// listOf takes both ways in which the library returns a list.
func listOf(value any) ([]any, bool) {
	if tables, isTables := value.([]map[string]any); isTables {
		list := make([]any, len(tables))
		for i, table := range tables {
			list[i] = table
		}
		return list, true
	}
	list, isList := value.([]any)
	return list, isList
}
