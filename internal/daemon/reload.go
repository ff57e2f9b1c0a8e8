package daemon

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"hivis/internal/alert/destination"
	"hivis/internal/config"
	"hivis/internal/daemon/configfile"
	"hivis/internal/daemon/systemd"
	"hivis/internal/health"
	"hivis/internal/pipeline/cameras"
)

// reloader reads the configuration file again when it is asked to, and passes the changes on to the parts.
type reloader struct {
	*daemon
	current config.Config // the start's settings with the changes of all reloads so far, without the cameras
}

// run does one reload at a time, until the context ends. It does not wait for the models to load, since that can take
// as long as a Triton server's outage.
func (r *reloader) run(ctx context.Context) error {
	for {
		select {
		case <-r.Reloads:
			done := r.notifier.Reloading()
			r.report(r.reload())
			done()
		case <-ctx.Done():
			return nil
		}
	}
}

// reload does everything that can fail before it changes anything.
func (r *reloader) reload() error {
	file, err := configfile.Load(r.ConfigFile)
	if err != nil {
		return err
	}
	if r.cameras.Len() > 0 && isEmpty(file) && !isEmpty(r.settings.File()) { // a failed copy can leave it empty
		return fmt.Errorf("%s sets nothing", r.ConfigFile)
	}
	next, needRestart := r.current.Reloaded(file)
	if err := r.settings.Reload(next, r.planReload); err != nil {
		return err
	}
	r.auditFile()
	r.reportRestartNeeded(needRestart)
	return nil
}

func isEmpty(file config.Config) bool { return reflect.DeepEqual(file, config.Default()) }

// planReload is the site.Plan of a reload. It adds to planShared what only the file can change.
func (r *reloader) planReload(next config.Config) (func(), error) {
	applyShared, err := r.planShared(next, r.cameras.Plan, r.alerts.setDestinations)
	if err != nil {
		return nil, err
	}
	if err := r.alerts.configureBroker(next); err != nil { // it takes effect, so nothing after it may fail
		return nil, err
	}
	return func() {
		applyShared()
		r.alerts.outputs.Configure(next.Outputs)
		if !r.current.MQTT.SameConnection(next.MQTT) {
			r.log.Info("reconnecting to the broker", "broker", r.alerts.broker.Name())
			r.alerts.connect()
		}
		r.current = withoutCameras(next)
	}, nil
}

// planEdit is the site.Plan of a change on the page.
func (d *daemon) planEdit(next config.Config) (func(), error) {
	return d.planShared(next, d.cameras.PlanEdit, d.alerts.setDestinationsIfChanged)
}

// planShared plans what both the file and the page can change.
func (d *daemon) planShared(
	next config.Config, planCameras func([]config.Camera) ([]*cameras.Camera, error),
	setDestinations func(destination.Set),
) (apply func(), err error) {
	if err := d.mode.checkSettings(next); err != nil {
		return nil, err
	}
	list, err := planCameras(next.Cameras)
	if err != nil {
		return nil, err
	}
	destinations, err := d.prepareDestinations(next)
	if err != nil {
		return nil, err
	}
	return func() {
		d.setCalendarLimits(next.Store)
		setDestinations(destinations)
		d.cameras.Replace(list, func() {
			d.zones.SetShifts(next.Shifts)
			d.setCameraZones(next.Cameras)
			d.mode.setLiveCameras(list)
			d.alerts.setCameras(list, next.MQTT)
		})
	}, nil
}

func (r *reloader) reportRestartNeeded(keys []string) {
	var fault error
	if len(keys) > 0 {
		fault = fmt.Errorf("these keys have changed, and take effect only after a restart: %s", strings.Join(keys, ", "))
		r.log.Warn(fault.Error(), "fault", health.RestartNeeded)
	}
	r.health.Set(health.RestartNeeded, "", fault)
}

// report puts the outcome of a reload in the metrics, the health list and the log.
func (r *reloader) report(err error) {
	r.reloads.Add(err == nil)
	if err == nil {
		r.health.Set(health.ReloadFailed, "", nil)
		r.log.Info("reloaded", "cameras", r.cameras.Len())
		return
	}
	cause := systemd.OneLine(strings.ReplaceAll(err.Error(), "\n", "; "))
	text := "the configuration was refused, and the previous one stays in use: " + cause
	r.health.Set(health.ReloadFailed, "", errors.New(text))
	r.log.Error(text, "fault", health.ReloadFailed)
}
