package capture

import (
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/icholy/digest"
)

// login answers a camera's challenges. gortsplib's own ignores qop and opaque, and takes one nonce for a connection,
// so strict cameras refuse it the right password.
type login struct {
	user *url.Userinfo
	host string // the only one that is told
	peer string // the host that was dialled last; a request's URL may name another, as a camera behind NAT does

	basic     bool
	challenge *digest.Challenge
	count     int
	sent      bool // in the last request
	accepted  bool
	again     bool // the last refusal was no verdict on the password
}

func (l *login) sign(request *base.Request) {
	l.sent = false
	if l.user == nil || !strings.EqualFold(l.peer, l.host) {
		return
	}
	password, _ := l.user.Password()
	if l.challenge != nil {
		l.count++
		answer, err := digest.Digest(l.challenge, digest.Options{
			Method: string(request.Method), URI: request.URL.String(), Count: l.count, Username: l.user.Username(), Password: password,
		})
		if err == nil {
			request.Header["Authorization"], l.sent = base.HeaderValue{answer.String()}, true
		}
	} else if l.basic {
		request.Header["Authorization"] = base.HeaderValue{"Basic " + base64.StdEncoding.EncodeToString([]byte(l.user.Username()+":"+password))}
		l.sent = true
	}
}

// read takes the challenge of a refusal. Of several, it prefers MD5: some cameras offer SHA-256 and then reject it.
func (l *login) read(response *base.Response) {
	if response.StatusCode != base.StatusUnauthorized {
		l.accepted = l.accepted || (l.sent && response.StatusCode == base.StatusOK)
		return
	}
	var best *digest.Challenge
	for _, header := range response.Header["WWW-Authenticate"] {
		l.basic = l.basic || strings.HasPrefix(strings.ToLower(header), "basic")
		offered, err := digest.ParseChallenge(header)
		if err == nil && digest.CanDigest(offered) && (best == nil || offered.Algorithm == "" || strings.EqualFold(offered.Algorithm, "MD5")) {
			best = offered
		}
	}
	renewed := best != nil && l.challenge != nil && best.Nonce != l.challenge.Nonce
	// A wrong password is sent only once, since cameras count them.
	l.again = l.user != nil && (!l.sent || (renewed && (best.Stale || l.accepted)))
	if best != nil && (l.challenge == nil || renewed) {
		l.challenge, l.count = best, 0
	}
}
