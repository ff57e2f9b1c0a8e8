package health

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFaultAndItsRecoveryAreLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		list := NewList(slog.New(slog.NewTextHandler(&log, nil)))
		for second := range 150 {
			list.Set(CameraOffline, "gate", errors.New("refused"))
			list.Set(Overloaded, "", fmt.Errorf("dropped %d", second))
			time.Sleep(time.Second)
		}
		list.Set(CameraOffline, "gate", nil)
		list.Set(CameraOffline, "gate", nil)
		for text, want := range map[string]int{"refused": 1, "recovered": 1, "dropped": 3} {
			if got := strings.Count(log.String(), text); got != want {
				t.Errorf("%q is logged %d times, want %d", text, got, want)
			}
		}
		if report, _ := list.Report(); report.Faults[0].Text != "dropped 149" || time.Since(report.Faults[0].Since) != 150*time.Second {
			t.Errorf("the report is %+v", report)
		}
	})
}

func TestTheStatusIsTheWorstFaultAndChangesAreSignalled(t *testing.T) {
	list, broken := NewList(slog.New(slog.DiscardHandler)), errors.New("broken")
	for i, step := range []struct {
		code    Code
		cause   error
		status  string
		changed bool
	}{
		{BrokerOffline, nil, "ok", false}, {BrokerOffline, broken, "degraded", true}, {BrokerOffline, broken, "degraded", false},
		{InferenceFailed, broken, "failing", true}, {InferenceFailed, nil, "degraded", true}, {BrokerOffline, nil, "ok", true},
	} {
		_, signal := list.Report()
		list.Set(step.code, "", step.cause)
		changed := true
		select {
		case <-signal:
		default:
			changed = false
		}
		if report, _ := list.Report(); report.Status != step.status || changed != step.changed || report.Faults == nil {
			t.Errorf("step %d gives %+v, changed %v", i, report, changed)
		}
	}
}
