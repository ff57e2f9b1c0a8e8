package mqtt

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"hivis/internal/testkit"
)

// relay carries one connection to a broker, until it is cut.
type relay struct {
	address string
	cut     func()
}

func newRelay(t *testing.T, broker string) relay {
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	return relay{listener.Addr().String(), testkit.Go(t, func(ctx context.Context) error {
		context.AfterFunc(ctx, func() { listener.Close() })
		near, err := listener.Accept()
		if err != nil {
			return err
		}
		far := testkit.Must(net.Dial("tcp", broker))
		var copying sync.WaitGroup
		copying.Go(func() { _, _ = io.Copy(near, far) })
		copying.Go(func() { _, _ = io.Copy(far, near) })
		<-ctx.Done()
		near.Close()
		far.Close()
		copying.Wait()
		return nil
	})}
}
