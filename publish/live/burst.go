package live

import (
	"encoding/binary"
	"net"
	"net/netip"
	"sync"

	"github.com/pion/ice/v2"
	"golang.org/x/sys/unix"
)

// packetsInBurst fit in one UDP send, and in a viewer's socket buffer, which a whole keyframe may not.
const packetsInBurst = 48

// bursts is a viewer's share of the UDP port. Between hold and release it gathers packets, and has the kernel or the
// network card cut them apart again (UDP_SEGMENT), so that a picture takes one system call and not one a packet.
type bursts struct {
	ice.UDPMux
	socket *net.UDPConn

	mu      sync.Mutex
	holding bool
	refused bool // by this kernel, card or route
	to      netip.AddrPort
	packets []byte // all but the last are size bytes long
	size    int
	control []byte
}

func (b *bursts) GetConn(ufrag string, local net.Addr) (net.PacketConn, error) {
	conn, err := b.UDPMux.GetConn(ufrag, local)
	return burstConn{conn, b}, err
}

type burstConn struct {
	net.PacketConn
	bursts *bursts
}

func (c burstConn) WriteTo(packet []byte, to net.Addr) (int, error) {
	// STUN and DTLS go by the mux, which learns from them whose an address is.
	if isRTP := len(packet) > 0 && packet[0]>>6 == 2; isRTP && c.bursts.add(packet, to.(*net.UDPAddr).AddrPort()) {
		return len(packet), nil
	}
	return c.PacketConn.WriteTo(packet, to)
}

func (b *bursts) hold() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.holding = !b.refused
}

func (b *bursts) release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.holding = false
	b.flush()
}

func (b *bursts) add(packet []byte, to netip.AddrPort) (taken bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.holding {
		return false
	}
	to = netip.AddrPortFrom(to.Addr().Unmap(), to.Port())
	if to != b.to || len(packet) > b.size {
		b.flush()
	}
	if len(b.packets) == 0 {
		b.to, b.size = to, len(packet)
	}
	b.packets = append(b.packets, packet...)
	if len(packet) < b.size || len(b.packets) == packetsInBurst*b.size {
		b.flush()
	}
	return true
}

// flush reports no error. A viewer asks again for what it misses, and one who has gone is timed out.
func (b *bursts) flush() {
	packets := b.packets
	b.packets = b.packets[:0]
	if len(packets) > b.size {
		if _, _, err := b.socket.WriteMsgUDPAddrPort(packets, b.segmentSize(), b.to); err == nil {
			return
		}
		b.refused = true
	}
	for ; len(packets) > 0; packets = packets[min(b.size, len(packets)):] {
		_, _ = b.socket.WriteToUDPAddrPort(packets[:min(b.size, len(packets))], b.to)
	}
}

func (b *bursts) segmentSize() []byte {
	if b.control == nil {
		header := unix.Cmsghdr{Level: unix.SOL_UDP, Type: unix.UDP_SEGMENT}
		header.SetLen(unix.CmsgLen(2))
		b.control = make([]byte, unix.CmsgSpace(2))
		_, _ = binary.Encode(b.control, binary.NativeEndian, header) // it fits
	}
	binary.NativeEndian.PutUint16(b.control[unix.CmsgLen(0):], uint16(b.size))
	return b.control
}
