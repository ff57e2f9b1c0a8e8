package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// guard keeps other sites' pages out. Without the check on Host, one could point its own name at this box and watch
// the cameras through a visitor's browser.
func guard(hosts []string, next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	known := map[string]bool{"": true, "localhost": true}
	for _, host := range hosts {
		known[hostName(host)] = true
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-cache")

		host := hostName(r.Host)
		if _, err := netip.ParseAddr(host); err != nil && !known[host] {
			writeError(w, &Error{http.StatusForbidden, "this server does not answer to that host name; add it to http.hosts"})
			return
		}
		next.ServeHTTP(w, r)
	})
}

// hostName takes the name out of a Host header, or out of an address that was pasted into the configuration.
func hostName(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		address = parsed.Host
	}
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: address}).Hostname(), "."))
}
