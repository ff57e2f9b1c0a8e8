package testcam

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"sync"
	"time"

	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/conn"

	"hivis/internal/backoff"
	"hivis/internal/testkit"
)

type session struct {
	*Camera
	conn      *conn.Conn
	udp       net.Conn // nil over TCP
	writing   sync.Mutex
	streaming sync.WaitGroup
}

var clientPort = regexp.MustCompile(`client_port=(\d+)-\d+`)

func (s *session) setUp(ctx context.Context, transport string) string {
	ports := clientPort.FindStringSubmatch(transport)
	if ports == nil {
		return "RTP/AVP/TCP;unicast;interleaved=0-1"
	}
	s.udp = testkit.Must(net.Dial("udp", "127.0.0.1:"+ports[1]))
	context.AfterFunc(ctx, func() { _ = s.udp.Close() })
	port := s.udp.LocalAddr().(*net.UDPAddr).Port
	return fmt.Sprintf("RTP/AVP;unicast;%s;server_port=%d-%d", ports[0], port, port+1)
}

func (s *session) send(channel int, data []byte) {
	if s.udp != nil && channel == 0 {
		_, _ = s.udp.Write(data)
		return
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = s.conn.WriteInterleavedFrame(&base.InterleavedFrame{Channel: channel, Payload: data}, make([]byte, len(data)+4))
}

// stream sends pictures in real time. Sequence numbers start just short of their wrap.
func (s *session) stream(ctx context.Context) {
	emptyReceiverReport := []byte{0x80, 201, 0, 1, 0, 0, 0, 1}
	started := time.Now()
	sequence := uint16(65500)
	clip, index := s.clip.Load(), s.script.FirstPicture
	if s.script.Live {
		index = (index + int(started.Sub(s.made)/clip.interval)) % len(clip.Packets)
	}
	elapsed := time.Duration(0)
	for picture := 0; backoff.Sleep(ctx, time.Until(started.Add(elapsed))); picture++ {
		if current := s.clip.Load(); current != clip || index == len(clip.Packets) {
			clip, index = current, 0
		}
		if s.Stalled.Load() {
			s.send(1, emptyReceiverReport)
		} else {
			source := clip.Packets[index]
			for _, packet := range clip.packetize(source, s.script.SendUnit) {
				sequence++
				packet.SequenceNumber, packet.SSRC = sequence, 1
				packet.Timestamp = uint32((elapsed + source.PTS - source.DTS).Microseconds() * 9 / 100)
				if s.script.Mangle == nil || s.script.Mangle(picture, packet) {
					s.send(0, testkit.Must(packet.Marshal()))
				}
			}
		}
		index++
		elapsed += clip.interval
	}
}
