package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is written with its unit, as in "10ms".
type Duration time.Duration

// UnmarshalText reads a duration.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(strings.ReplaceAll(string(text), " ", ""))
	if err != nil {
		return errors.New(`must be a time with its unit, such as "10ms" or "2s"`)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalText writes a duration.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// Size is written as "640x384", width first.
type Size struct{ Width, Height int }

var sizePattern = regexp.MustCompile(`^ *([1-9]\d{0,3}) *[xX×] *([1-9]\d{0,3}) *$`)

// UnmarshalText reads a size.
func (s *Size) UnmarshalText(text []byte) error {
	match := sizePattern.FindSubmatch(text)
	if match == nil {
		return errors.New(`must be a width and a height, such as "640x384"`)
	}
	s.Width, _ = strconv.Atoi(string(match[1]))
	s.Height, _ = strconv.Atoi(string(match[2]))
	return nil
}

// MarshalText writes a size.
func (s Size) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%dx%d", s.Width, s.Height), nil }
