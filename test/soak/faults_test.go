//go:build soak

package soak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/pion/rtp"
	"golang.org/x/sys/unix"

	"hivis/internal/health"
	"hivis/internal/testkit"
	"hivis/internal/testkit/testbroker"
	"hivis/internal/testkit/testcam"
)

// suffer lets a fault last until the daemon shows it, so that none is counted that did nothing, and a while longer.
func (s *site) suffer(ctx context.Context, random *rand.Rand, fault string, shows func() bool) error {
	if err := await(ctx, "the daemon to notice: "+fault, shows); err != nil {
		return err
	}
	s.endured.add(fault)
	pause(ctx, random, 6*time.Second)
	return nil
}

type lossyCamera struct {
	*testcam.Camera
	losing atomic.Bool
}

// startCameras shows each a part of the footage where people are large enough to judge in a small picture.
func (s *site) startCameras() {
	small := "-t 40 -i " + testkit.Footage(s.t) + " -vf crop=384:288:280:100,fps=5"
	h264, h265 := testcam.Encode(s.t, small+testcam.H264), testcam.Encode(s.t, small+testcam.H265)
	for i := range cameraCount {
		camera, clip := &lossyCamera{}, h264
		if i == 2 {
			clip = h265
		}
		camera.Camera = testcam.Start(s.t, clip, testcam.Script{
			FirstPicture: 20 * i,
			Mangle:       func(_ int, packet *rtp.Packet) bool { return !camera.losing.Load() || packet.SequenceNumber%7 > 0 },
		})
		s.cameras = append(s.cameras, camera)
	}
}

func (s *site) failCamera(ctx context.Context, round int, random *rand.Rand) error {
	i := random.IntN(restarted)
	camera, name := s.cameras[i], cameraName(i)
	offline := func() bool { return s.has(health.CameraOffline, name) }
	switch round % 3 {
	case 0:
		camera.PowerOff()
		defer camera.PowerOn()
		return s.suffer(ctx, random, "camera off", offline)
	case 1:
		camera.Stalled.Store(true)
		defer camera.Stalled.Store(false)
		return s.suffer(ctx, random, "camera stalled", offline)
	}
	before := s.cameraStates()[name].FramesDamaged
	camera.losing.Store(true)
	defer camera.losing.Store(false)
	return s.suffer(ctx, random, "camera losing packets", func() bool { return s.cameraStates()[name].FramesDamaged > before })
}

// broker keeps its subscribers' messages across a restart. It is never killed, since it would then lose messages that
// it had acknowledged.
type broker struct {
	*testkit.Process
	address, settings string
}

func newBroker(t *testing.T) *broker {
	b := &broker{address: testkit.FreeAddress(t)}
	b.settings = "allow_anonymous true\nmax_queued_messages 0\npersistence true\npersistence_location " + t.TempDir() + "/"
	b.Process = testbroker.Mosquitto(t, b.address, b.settings)
	return b
}

func (s *site) failBroker(ctx context.Context, round int, random *rand.Rand) error {
	b, offline := s.broker, func() bool { return s.has(health.BrokerOffline, "") }
	if round%2 == 1 {
		frozen := syscall.Kill(b.PID(), syscall.SIGSTOP)
		return errors.Join(frozen, s.suffer(ctx, random, "broker frozen", offline), syscall.Kill(b.PID(), syscall.SIGCONT))
	}
	b.Stop(s.t, syscall.SIGTERM)
	defer func() { b.Process = testbroker.Mosquitto(s.t, b.address, b.settings) }()
	return s.suffer(ctx, random, "broker restarted", offline)
}

// disk is data_dir: a small file system in the daemon's own mount namespace, where this box allows one.
type disk struct {
	folder string
	mount  []string
}

func newDisk(t *testing.T) *disk {
	d := &disk{folder: t.TempDir()}
	mount := []string{"unshare", "--map-root-user", "--mount", "sh", "-ec", `mount -t tmpfs -o size=128m soak "$0"; exec "$@"`, d.folder}
	if output, err := exec.Command(mount[0], append(mount[1:], "true")...).CombinedOutput(); err != nil {
		fmt.Printf("The disk will fail but never fill, since this user may not mount one: %s\n", output)
	} else {
		d.mount = mount
	}
	return d
}

// around returns the command that runs a program with the disk in place, under the same process id.
func (d *disk) around(command ...string) []string { return append(d.mount, command...) }

func (s *site) failDisk(ctx context.Context, round int, random *rand.Rand) error {
	// Every two rounds, so that it meets each of the broker's faults.
	if (round+1)/2%2 == 1 && s.disk.mount != nil {
		return s.fillDisk(ctx, random)
	}
	// With no file allowed to hold a byte, every write fails.
	var usual unix.Rlimit
	if err := unix.Prlimit(s.daemon.PID(), unix.RLIMIT_FSIZE, nil, &usual); err != nil {
		return err
	}
	return errors.Join(
		unix.Prlimit(s.daemon.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Max: usual.Max}, nil),
		s.suffer(ctx, random, "disk failing", func() bool { return s.has(health.Storage, "database") }),
		unix.Prlimit(s.daemon.PID(), unix.RLIMIT_FSIZE, &usual, nil))
}

// fillDisk goes on taking whatever space the daemon gives up.
func (s *site) fillDisk(ctx context.Context, random *rand.Rand) error {
	filler, err := os.Create(fmt.Sprintf("/proc/%d/root%s/filler", s.daemon.PID(), s.disk.folder))
	if err != nil {
		return err
	}
	block := make([]byte, 1<<20)
	err = s.suffer(ctx, random, "disk full", func() bool {
		for full := error(nil); full == nil; {
			_, full = filler.Write(block)
		}
		return s.has(health.Storage, "")
	})
	return errors.Join(err, filler.Close(), os.Remove(filler.Name()))
}

func (s *site) reloadBadThenGood(ctx context.Context, round int, random *rand.Rand) error {
	mistake := []string{"fsp = 3\n", "[[camera\n", "[[camera]]\nname = 'cam0'\nurl = 'rtsp://127.0.0.1:1/'\n"}[round%3]
	refused := func() bool { return s.has(health.ReloadFailed, "") }
	if err := s.reload(s.configuration(cameraCount) + mistake); err != nil {
		return err
	}
	if err := s.suffer(ctx, random, "reload refused", refused); err != nil {
		return err
	}
	s.revision++
	return cmp.Or(s.reload(s.configuration(cameraCount)),
		s.suffer(ctx, random, "reload applied", func() bool { return s.cameraStates()[s.nameOf(replaced)].Online && !refused() }))
}
