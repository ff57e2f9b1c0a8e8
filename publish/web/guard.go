package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// guard keeps other sites' pages out. Without the check on Host, one could point its own name at this box and watch
// the cameras through a visitor's browser.
func guard(hosts []string, next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	hosts = append([]string{"localhost"}, hosts...)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-cache")

		host := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
		_, err := netip.ParseAddr(host)
		if err != nil && host != "" && !slices.ContainsFunc(hosts, func(known string) bool { return strings.EqualFold(known, host) }) {
			writeError(w, &Error{http.StatusForbidden, "this server does not answer to that host name; add it to http.hosts"})
			return
		}
		next.ServeHTTP(w, r)
	})
}
