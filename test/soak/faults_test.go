//go:build soak

package soak

import (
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

// holdFault waits until the daemon shows a fault, and then a while longer. A fault that had no effect is not counted.
func (s *site) holdFault(ctx context.Context, random *rand.Rand, fault string, shows func() bool) error {
	if err := await(ctx, "the daemon to notice: "+fault, shows); err != nil {
		return err
	}
	s.exercised.add(fault)
	pause(ctx, random, 6*time.Second)
	return nil
}

type lossyCamera struct {
	*testcam.Camera
	losing atomic.Bool
}

// startCameras plays a part of the footage in which people are large enough to judge in a small picture.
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
			Live:         true, // or one camera's two streams would be out of step once either had reconnected
			Mangle: func(_ int, packet *rtp.Packet) bool {
				return !camera.losing.Load() || packet.SequenceNumber%7 > 0
			},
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
		return s.holdFault(ctx, random, "camera off", offline)
	case 1:
		camera.Stalled.Store(true)
		defer camera.Stalled.Store(false)
		return s.holdFault(ctx, random, "camera stalled", offline)
	}
	before := s.cameraStates()[name].FramesDamaged
	camera.losing.Store(true)
	defer camera.losing.Store(false)
	damaged := func() bool { return s.cameraStates()[name].FramesDamaged > before }
	return s.holdFault(ctx, random, "camera losing packets", damaged)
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
		stopErr := syscall.Kill(b.PID(), syscall.SIGSTOP)
		holdErr := s.holdFault(ctx, random, "broker frozen", offline)
		return errors.Join(stopErr, holdErr, syscall.Kill(b.PID(), syscall.SIGCONT))
	}
	b.Stop(s.t, syscall.SIGTERM)
	defer func() { b.Process = testbroker.Mosquitto(s.t, b.address, b.settings) }()
	return s.holdFault(ctx, random, "broker restarted", offline)
}

// disk is data_dir: a small file system in the daemon's own mount namespace, where this box allows one.
type disk struct {
	folder string
	mount  []string
}

func newDisk(t *testing.T) *disk {
	d := &disk{folder: t.TempDir()}
	const script = `mount -t tmpfs -o size=128m soak "$0"; exec "$@"`
	mount := []string{"unshare", "--map-root-user", "--mount", "sh", "-ec", script, d.folder}
	if output, err := exec.Command(mount[0], append(mount[1:], "true")...).CombinedOutput(); err != nil {
		fmt.Printf("The disk will fail but never fill, since this user may not mount one: %s\n", output)
	} else {
		d.mount = mount
	}
	return d
}

// wrap returns the command that runs a program with the disk in place, under the same process id.
func (d *disk) wrap(command ...string) []string { return append(d.mount, command...) }

func (s *site) failDisk(ctx context.Context, round int, random *rand.Rand) error {
	// The kind of fault changes every two rounds, so that each kind coincides with each of the broker's faults.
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
		s.holdFault(ctx, random, "disk failing", func() bool { return s.has(health.Storage, "database") }),
		unix.Prlimit(s.daemon.PID(), unix.RLIMIT_FSIZE, &usual, nil))
}

// fillDisk fills the disk, and refills it whenever the daemon frees some space.
func (s *site) fillDisk(ctx context.Context, random *rand.Rand) error {
	filler, err := os.Create(fmt.Sprintf("/proc/%d/root%s/filler", s.daemon.PID(), s.disk.folder))
	if err != nil {
		return err
	}
	block := make([]byte, 1<<20)
	err = s.holdFault(ctx, random, "disk full", func() bool {
		var writeErr error
		for writeErr == nil {
			_, writeErr = filler.Write(block)
		}
		return s.has(health.Storage, "")
	})
	return errors.Join(err, filler.Close(), os.Remove(filler.Name()))
}

func (s *site) reloadBadThenGood(ctx context.Context, round int, random *rand.Rand) error {
	mistakes := []string{"fsp = 3\n", "[[camera\n", "[[camera]]\nname = 'cam0'\nurl = 'rtsp://127.0.0.1:1/'\n"}
	mistake := mistakes[round%len(mistakes)]
	refused := func() bool { return s.has(health.ReloadFailed, "") }
	if err := s.reload(s.configuration(cameraCount) + mistake); err != nil {
		return err
	}
	if err := s.holdFault(ctx, random, "reload refused", refused); err != nil {
		return err
	}
	s.revision++
	if err := s.reload(s.configuration(cameraCount)); err != nil {
		return err
	}
	applied := func() bool { return s.cameraStates()[s.nameOf(replaced)].Online && !refused() }
	return s.holdFault(ctx, random, "reload applied", applied)
}
