// Package testcam is an RTSP camera on loopback that writes its own SDP and RTP, so that a test can make it misbehave.
package testcam

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/conn"
	"github.com/pion/rtp"

	"hivis/internal/testkit"
)

// Script is how a camera behaves. At its zero value, it behaves well.
type Script struct {
	// SDP rewrites the description.
	SDP func(sdp string) string
	// Refuse answers a request in the camera's place, unless it returns nil.
	Refuse func(*base.Request) *base.Response
	// Rewrite changes the text of each response. The camera hangs up after one that says "Connection: close".
	Rewrite func(method base.Method, response string) string
	// Mangle may change each RTP packet of the given picture of a session, and says whether to send it.
	Mangle func(picture int, packet *rtp.Packet) bool
	// SendUnit says whether to send a NAL unit.
	SendUnit func(unit []byte) bool
	// FirstPicture is where in the clip a session starts.
	FirstPicture int
	// Live has the clip run on between sessions, so that all of them show the same moment.
	Live bool
	TLS  *tls.Config
}

// Camera serves its clip in a loop at /stream.
type Camera struct {
	Address  string
	Sessions atomic.Int64 // that have begun to play
	Stalled  atomic.Bool  // no video is sent, while RTCP and keep-alives go on

	t      testing.TB
	script Script
	made   time.Time
	clip   atomic.Pointer[Clip]
	stop   func()
}

// Start runs a camera until the test ends.
func Start(t testing.TB, clip *Clip, script Script) *Camera {
	c := &Camera{Address: testkit.FreeAddress(t), t: t, script: script, made: time.Now()}
	c.Play(clip)
	c.PowerOn()
	return c
}

// URL is the stream's address.
func (c *Camera) URL() string {
	if c.script.TLS != nil {
		return "rtsps://" + c.Address + "/stream"
	}
	return "rtsp://" + c.Address + "/stream"
}

// Play changes the clip, in the sessions that are open too.
func (c *Camera) Play(clip *Clip) { c.clip.Store(clip) }

// PowerOff cuts every connection, and refuses new ones.
func (c *Camera) PowerOff() { c.stop() }

// PowerOn listens again, on the same port.
func (c *Camera) PowerOn() {
	listener := testkit.Must(net.Listen("tcp", c.Address))
	raw := testkit.Must(listener.(*net.TCPListener).SyscallConn())
	if c.script.TLS != nil {
		listener = tls.NewListener(listener, c.script.TLS)
	}
	c.stop = testkit.Go(c.t, func(ctx context.Context) error {
		var sessions sync.WaitGroup
		defer sessions.Wait()
		defer listener.Close()
		// Closing alone would leave it listening in a child that another test has forked, until that child's exec.
		shutDown := func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) }
		context.AfterFunc(ctx, func() { _ = raw.Control(shutDown) })
		for {
			socket, _ := listener.Accept()
			if socket == nil {
				return nil
			}
			sessions.Go(func() { c.serve(ctx, socket) })
		}
	})
}

func (c *Camera) serve(ctx context.Context, socket net.Conn) {
	s := &session{Camera: c, conn: conn.NewConn(bufio.NewReader(socket), socket)}
	defer s.streaming.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	for {
		message, err := s.conn.Read()
		if err != nil {
			return
		}
		request, isRequest := message.(*base.Request)
		if !isRequest {
			continue
		}
		response := s.answer(ctx, request)
		if response.Header == nil {
			response.Header = base.Header{}
		}
		response.Header["CSeq"] = request.Header["CSeq"]
		text := response.String()
		if c.script.Rewrite != nil {
			text = c.script.Rewrite(request.Method, text)
		}
		s.writing.Lock()
		_, _ = socket.Write([]byte(text))
		s.writing.Unlock()
		if strings.Contains(text, "Connection: close") {
			return
		}
		if request.Method == base.Play && response.StatusCode == base.StatusOK {
			c.Sessions.Add(1)
			s.streaming.Go(func() { s.stream(ctx) })
		}
	}
}

func (s *session) answer(ctx context.Context, request *base.Request) *base.Response {
	if s.script.Refuse != nil {
		if refusal := s.script.Refuse(request); refusal != nil {
			return refusal
		}
	}
	response := &base.Response{StatusCode: base.StatusOK, Header: base.Header{}}
	switch request.Method {
	case base.Options:
		response.Header["Public"] = base.HeaderValue{"OPTIONS, DESCRIBE, SETUP, PLAY, TEARDOWN, GET_PARAMETER"}
	case base.Describe:
		if !strings.HasPrefix(request.URL.Path, "/stream") {
			return &base.Response{StatusCode: base.StatusNotFound}
		}
		sdp := "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=test\r\nc=IN IP4 0.0.0.0\r\nt=0 0\r\n" +
			s.clip.Load().media() + "a=control:video\r\n"
		if s.script.SDP != nil {
			sdp = s.script.SDP(sdp)
		}
		response.Header["Content-Type"] = base.HeaderValue{"application/sdp"}
		response.Body = []byte(sdp)
	case base.Setup:
		response.Header["Session"] = base.HeaderValue{"12345678;timeout=6"} // keep-alives come every second
		response.Header["Transport"] = base.HeaderValue{s.setUp(ctx, request.Header["Transport"][0])}
	default:
	}
	return response
}
