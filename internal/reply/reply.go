// Package reply writes the JSON answers of every package that serves a route.
package reply

import (
	"encoding/json"
	"net/http"
)

// JSON answers with a value.
func JSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // it fails only if the client has gone
}
