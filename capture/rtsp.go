package capture

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"syscall"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/description"
	"github.com/bluenviron/gortsplib/v5/pkg/liberrors"

	"hivis/internal/secret"
)

// rtspSource receives H.264 or H.265 over TCP.
type rtspSource struct{ address *url.URL }

func (s *rtspSource) run(ctx context.Context, out sink) error {
	transport := gortsplib.ProtocolTCP
	client := &gortsplib.Client{
		Scheme:    s.address.Scheme,
		Host:      s.address.Host,
		Protocol:  &transport,
		UserAgent: "hivis",
		// Left unset, these write to the standard logger. The depacketizer sees losses for itself.
		OnPacketsLost: func(uint64) {},
		OnDecodeError: func(error) {},
	}
	if err := client.Start(); err != nil {
		return s.explain(err)
	}
	defer client.Close()
	defer context.AfterFunc(ctx, client.Close)()
	return s.explain(s.play(client, out))
}

func (s *rtspSource) play(client *gortsplib.Client, out sink) error {
	session, _, err := client.Describe((*base.URL)(s.address))
	if err != nil {
		return err
	}
	for _, media := range session.Medias {
		for _, format := range media.Formats {
			depacketizer := newDepacketizer(format, out)
			if depacketizer == nil {
				continue
			}
			if _, err := client.Setup(session.BaseURL, media, 0, 0); err != nil {
				return err
			}
			client.OnPacketRTP(media, format, depacketizer.push)
			if _, err := client.Play(nil); err != nil {
				return err
			}
			return client.Wait()
		}
	}
	return fmt.Errorf("no H.264 or H.265 video; the camera offers %s", offeredCodecs(session))
}

func offeredCodecs(session *description.Session) string {
	var names []string
	for _, media := range session.Medias {
		for _, format := range media.Formats {
			names = append(names, format.Codec())
		}
	}
	return strings.Join(names, ", ")
}

// explain puts a failure in the installer's words. They stay the same from try to try, so they are logged once.
func (s *rtspSource) explain(err error) error {
	var status liberrors.ErrClientBadStatusCode
	var lookup *net.DNSError
	var network *net.OpError
	switch {
	case errors.As(err, &status) && (status.Code == base.StatusUnauthorized || status.Code == base.StatusForbidden):
		return errLogin
	case errors.As(err, &status) && status.Code == base.StatusNotFound:
		return fmt.Errorf("%s has no stream at that path", s.address.Host)
	case errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("%s refused the connection", s.address.Host)
	case errors.As(err, &lookup):
		return fmt.Errorf("the name %s does not resolve", s.address.Hostname())
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%s closed the connection", s.address.Host)
	case errors.As(err, &network):
		return fmt.Errorf("%s: %w", s.address.Host, network.Err)
	}
	// The library's own errors can quote the URL.
	return errors.New(secret.URL(err.Error()).String())
}
