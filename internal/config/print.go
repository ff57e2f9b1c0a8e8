package config

import (
	"io"
	"reflect"
	"strings"

	"github.com/BurntSushi/toml"
)

// Print writes the configuration as TOML that loads again, with secrets hidden.
func (c Config) Print(w io.Writer) error {
	dropFileContents(reflect.ValueOf(&c).Elem())
	var text strings.Builder
	encoder := toml.NewEncoder(&text)
	encoder.Indent = ""
	if err := encoder.Encode(c); err != nil {
		return err
	}
	// Asterisks alone are not a header.
	_, err := io.WriteString(w, strings.ReplaceAll(text.String(), "\nauth_header = \"***\"", "\nauth_header = \"Hidden: ***\""))
	return err
}

// dropFileContents empties each key that was read through its _file or _env twin, since only one of them may be set.
func dropFileContents(value reflect.Value) {
	switch value.Kind() {
	case reflect.Slice:
		value.Set(reflect.AppendSlice(reflect.Zero(value.Type()), value)) // the caller shares the original
		for i := range value.Len() {
			dropFileContents(value.Index(i))
		}
	case reflect.Struct:
		fields := fieldsOf(value.Type())
		for name, field := range fields {
			for _, suffix := range []string{"_file", "_env"} {
				if twin, hasTwin := fields[name+suffix]; hasTwin && !value.FieldByIndex(twin.Index).IsZero() {
					value.FieldByIndex(field.Index).SetZero()
				}
			}
			dropFileContents(value.FieldByIndex(field.Index))
		}
	}
}
