package secret

import (
	"regexp"
	"strings"
)

const secretName = `(?i)(?:pw|pass|secret|token|key|auth|sig)[\w-]*\s*=\s*`

// In each pattern, the first group is what must not show.
var (
	// In an address such as /user=admin&password=x, nothing says for sure where a password ends.
	namedInAddress  = regexp.MustCompile(secretName + `((?s).*)`)
	namedInPipeline = regexp.MustCompile(secretName + `((?s:"(?:\\.|[^"])*"?|'(?:\\.|[^'])*'?|\\.|\S)*)`)
	queryValue      = regexp.MustCompile(`[?&][^=&?\s]*=([^&\s]*)`)
	// What stands where a port should, and is not one, is a password whose @ is missing.
	notAPort = regexp.MustCompile(`://[^\s/:@\[]*:(\d*[^\d\s/?"'][^@]*)$`)

	upToLogin = regexp.MustCompile(`^(?:(?i)gst:)?[^:]*://`)
)

// redact marks every secret in the text as it was given, since hiding one part first could disguise another.
func redact(text string) string {
	secret := make([]bool, len(text))
	mark := func(from, to int) {
		for i := from; i < to; i++ {
			secret[i] = true
		}
	}
	named := namedInAddress
	if strings.HasPrefix(text, "gst:") {
		named = namedInPipeline
	}
	for _, pattern := range []*regexp.Regexp{named, queryValue, notAPort} {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			mark(match[2], match[3])
		}
	}
	mark(login(text))

	var shown strings.Builder
	for i := range len(text) {
		if !secret[i] {
			shown.WriteByte(text[i])
		} else if i == 0 || !secret[i-1] {
			shown.WriteString(hidden)
		}
	}
	return shown.String()
}

// login runs to the last @. Without a proper scheme it runs from the very start, so a misspelling exposes nothing.
func login(text string) (from, to int) {
	to = max(strings.LastIndex(text, "@"), 0)
	if from = len(upToLogin.FindString(text[:to])); from == 0 && strings.HasPrefix(text[:to], "gst:") {
		from = len("gst:")
	}
	isToken := from > 0 && !strings.ContainsAny(text[from:to], "/? ")
	if !isToken && !strings.Contains(text[from:to], ":") {
		return 0, 0
	}
	return from, to
}
