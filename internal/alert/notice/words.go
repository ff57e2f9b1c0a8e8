package notice

import (
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Capitalised puts the first letter in upper case.
func Capitalised(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// because makes a sentence of the text of an error, if there is one.
func because(cause string) string {
	if cause == "" {
		return ""
	}
	return "Cause: " + strings.TrimSuffix(cause, ".") + "."
}

func joined(sentences ...string) string { return strings.TrimSpace(strings.Join(sentences, " ")) }

// list gives "a, b and c".
func list(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

func count(amount int, noun string) string {
	if amount == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", amount, noun)
}

// length gives a time in its two largest units, as in "2 min 5 s".
func length(seconds float64) string {
	whole := int(math.Round(seconds))
	switch {
	case whole < 60:
		return fmt.Sprintf("%d s", whole)
	case whole < 3600:
		return fmt.Sprintf("%d min %d s", whole/60, whole%60)
	}
	return fmt.Sprintf("%d h %d min", whole/3600, whole%3600/60)
}

// percent rounds down, so that only a whole is 100%.
func percent(share float64) string {
	const margin = 1e-9 // 0.29 is a little less than that in binary
	return fmt.Sprintf("%g%%", math.Floor(share*1000+margin)/10)
}
