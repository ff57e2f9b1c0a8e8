// Package eval scores the classifier and runs the tracker on labelled data.
package eval

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"text/tabwriter"

	"golang.org/x/sync/errgroup"

	"hivis/capture"
	"hivis/internal/engine"
	"hivis/internal/files"
	"hivis/tracker"
	"hivis/vision"
)

type prediction struct {
	verdict    vision.Verdict
	vestChance float32
}

// Vests classifies the boxes in a labels file, prints the scores of each split, and writes the predictions if a path
// is given. Each box is judged as a still image's would be, but by itself: the labels say who can be seen.
func Vests(ctx context.Context, loader engine.Loader, labels, predictions string, stdout io.Writer) error {
	if err := checkOutput(predictions, labels); err != nil {
		return err
	}
	t, err := readTable(labels)
	if err != nil {
		return err
	}
	models, err := loader.LoadVests(ctx)
	if err != nil {
		return err
	}
	predicted := make([]prediction, len(t.rows))
	if err := models.Use(ctx, func(ctx context.Context) error { return predict(ctx, models, labels, t.rows, predicted) }); err != nil {
		return err
	}
	if predictions != "" {
		data, err := t.with([]string{"predicted", "p_vest"}, func(i int) []string {
			return []string{string(predicted[i].verdict), fmt.Sprintf("%.4f", predicted[i].vestChance)}
		})
		if err != nil {
			return err
		}
		if err := files.Write(predictions, data); err != nil {
			return err
		}
	}
	return printScores(stdout, t.rows, predicted)
}

func checkOutput(predictions string, inputs ...string) error {
	if files.Overwritten(inputs, []string{predictions}) != "" {
		return fmt.Errorf("--predictions would overwrite the input %s", predictions)
	}
	return nil
}

func predict(parent context.Context, models *engine.Engine, labels string, rows []row, into []prediction) error {
	byFile := map[string][]int{}
	for i, r := range rows {
		byFile[r.file] = append(byFile[r.file], i)
	}
	group, ctx := errgroup.WithContext(parent)
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for _, name := range slices.Sorted(maps.Keys(byFile)) {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			var frame vision.Frame
			indices := byFile[name]
			if err := capture.ReadImage(filepath.Join(filepath.Dir(labels), "images", name), &frame); err != nil {
				return fmt.Errorf("%s:%d: %s: %w", labels, rows[indices[0]].line, name, err)
			}
			boxes := make([]vision.Box, len(indices))
			for i, index := range indices {
				if boxes[i] = rows[index].box.Clip(frame.Width, frame.Height); boxes[i].Area() == 0 {
					return fmt.Errorf("%s:%d: the box is outside the %dx%d image", labels, rows[index].line, frame.Width, frame.Height)
				}
			}
			looks, err := models.Look(ctx, &frame, boxes)
			for i, look := range looks {
				p := prediction{vision.Unknown, look.VestChance()}
				if models.Judgeable(&frame, boxes[i:i+1], 0) {
					p.verdict, _ = tracker.Judge(look)
				}
				into[indices[i]] = p
			}
			return err
		})
	}
	return cmp.Or(group.Wait(), context.Cause(parent))
}

// confusion counts verdicts by true label.
type confusion map[vision.Verdict]map[vision.Verdict]int

func (c confusion) total(label vision.Verdict) int {
	return c[label][vision.Vest] + c[label][vision.NoVest] + c[label][vision.Unknown]
}

// balancedAccuracy is the mean recall of the two labels, with half the width of its 95% interval. Unknown is a miss.
func (c confusion) balancedAccuracy() (accuracy, margin float64) {
	variance := 0.0
	for _, label := range []vision.Verdict{vision.Vest, vision.NoVest} {
		count := float64(c.total(label))
		recall := float64(c[label][label]) / count
		accuracy, variance = accuracy+recall/2, variance+recall*(1-recall)/count/4
	}
	return accuracy, 1.96 * math.Sqrt(variance)
}

func printScores(w io.Writer, rows []row, predicted []prediction) error {
	splits := map[string]confusion{}
	for i, r := range rows {
		if r.label != vision.Vest && r.label != vision.NoVest {
			continue
		}
		split := cmp.Or(r.split, "all")
		if splits[split] == nil {
			splits[split] = confusion{vision.Vest: {}, vision.NoVest: {}}
		}
		splits[split][r.label][predicted[i].verdict]++
	}
	if len(splits) == 0 {
		_, err := fmt.Fprintln(w, "there is nothing to score: no row has vest or no_vest in a label column")
		return err
	}
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "split\tlabel\tas vest\tas no_vest\tas unknown\tbalanced accuracy")
	for _, split := range slices.Sorted(maps.Keys(splits)) {
		c, score := splits[split], "needs both labels"
		if accuracy, margin := c.balancedAccuracy(); !math.IsNaN(accuracy) {
			score = fmt.Sprintf("%.1f%% ± %.1f", 100*accuracy, 100*margin)
		}
		for _, label := range []vision.Verdict{vision.Vest, vision.NoVest} {
			fmt.Fprintf(out, "%s\t%s\t%d\t%d\t%d\t%s\n", split, label, c[label][vision.Vest], c[label][vision.NoVest], c[label][vision.Unknown], score)
			score = ""
		}
	}
	return out.Flush()
}
