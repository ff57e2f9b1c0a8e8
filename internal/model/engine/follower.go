package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"hivis/internal/config"
	"hivis/internal/media/scene"
	"hivis/tracker"
	"hivis/vision"
)

// fullSearchEvery is the longest time between two searches of the whole view. In between, closeups may be enough.
const fullSearchEvery = 800 * time.Millisecond

// Follower finds and follows the people in one camera's frames. It is for one goroutine.
type Follower struct {
	Tracks        *tracker.Tracker
	PictureChecks *scene.Watcher // notices a frozen, covered or infrared picture

	engine         *Engine
	classifiers    *dispatcher
	items          []string      // as in vision.Result; replaced whole, since results share it
	others         []*otherItem  // those of them whose models it holds
	lastFullSearch time.Duration // the PTS of the last frame that was searched whole
	untracked      []vision.Box  // what was found then and has no track, and so gets no closeup
	inView         []vision.Box  // the people of the last frame
	sizes          sizeSamples
	packed         vision.Frame // the closeups, packed into one picture for the detector
	minScore       float32
	lastFound      lastFound
	detail         detail
}

// NewFollower returns a follower with the camera's own least score, if it has one. It waits for every classifier in
// every frame, so its results do not depend on their speed.
func (e *Engine) NewFollower(camera config.Camera) *Follower { return e.newFollower(camera, e.options) }

func (e *Engine) newFollower(camera config.Camera, options tracker.Options) *Follower {
	if camera.MinScore != 0 {
		options.MinScore, options.MinMovingScore = camera.MinScore, 0
	}
	checks := scene.Checks{Covered: camera.CheckCovered, Frozen: camera.CheckFrozen, Infrared: camera.CheckInfrared}
	f := &Follower{
		Tracks: tracker.New(options), PictureChecks: scene.NewWatcher(checks),
		engine: e, classifiers: newDispatcher(e), lastFullSearch: -fullSearchEvery, minScore: options.MinScore,
		detail: detail{freeze: *scene.NewWatcher(scene.Checks{Frozen: camera.CheckFrozen})},
	}
	f.SetItems(camera.RequiredItems())
	return f
}

// SetItems takes a camera's RequiredItems, which are judged from the next frame. A live engine loads their models.
func (f *Follower) SetItems(items []string) {
	var others []*otherItem
	var tracked []tracker.Item
	for _, name := range items {
		if name != vision.VestItem {
			item := f.engine.others.named(name)
			item.acquire()
			others, tracked = append(others, item), append(tracked, item.tracked())
		}
	}
	for _, item := range f.others {
		item.release()
	}
	f.items, f.others = slices.Clone(items), others
	f.classifiers.setOthers(others)
	f.Tracks.SetOtherItems(tracked)
}

// ExpectCrops has the batches of this camera's classifiers wait a moment for its crops, until done is called.
func (f *Follower) ExpectCrops() (done func()) {
	classifiers := f.engine.forEveryone()
	for _, item := range f.others {
		classifiers = append(classifiers, item.classifier)
	}
	return expectCrops(classifiers)
}

// NewLiveFollower returns a follower that no classifier can hold up: an answer that is late counts in a later frame.
// Its calls of the classifiers may go on after Follow has returned, until Follow's context ends.
func (e *Engine) NewLiveFollower(camera config.Camera) *Follower {
	options := e.options
	options.Coasts = camera.Adapts() && 2*camera.Interval() < longestStep // at a lower rate no frame is left out
	f := e.newFollower(camera, options)
	f.classifiers.waitLimit = min(max(camera.Interval()/2, minWait), maxWait)
	return f
}

// Wait returns once no call of a classifier is under way.
func (f *Follower) Wait() { f.classifiers.running.Wait() }

// Close waits for the classifiers, and then lets go of the models that only some cameras need.
func (f *Follower) Close() {
	f.Wait()
	f.SetItems(nil)
}

// Detect searches the camera's next frame. With look_closer, it goes by where people were in the frame before.
func (f *Follower) Detect(ctx context.Context, frame *vision.Frame, camera config.Camera) ([]vision.Detection, error) {
	found, err := f.search(ctx, frame, camera)
	if err != nil {
		return nil, err
	}
	return f.remember(frame, found), nil
}

func (f *Follower) search(ctx context.Context, frame *vision.Frame, camera config.Camera) ([]vision.Detection, error) {
	search := SearchFor(camera)
	if !camera.LookCloser {
		f.lastFullSearch = frame.PTS
		return f.engine.Detector.DetectIn(ctx, frame, search)
	}
	leads := f.Tracks.Leads(frame)
	planner := f.engine.plannerFor(frame, search)

	sinceFullSearch := frame.PTS - f.lastFullSearch
	tiled := search.Columns*search.Rows > 1
	if !tiled && sinceFullSearch >= 0 && sinceFullSearch < fullSearchEvery {
		if layout, fits := planner.Plan(targetsOf(leads)); fits && f.engine.takesCloseups(ctx) {
			return f.engine.detectCloser(ctx, frame, layout, &f.packed)
		}
	}
	f.lastFullSearch = frame.PTS
	found, err := f.engine.Detector.DetectIn(ctx, frame, search)
	if err != nil {
		return nil, err
	}
	f.untracked = f.untracked[:0]
	for _, d := range found {
		if !slices.ContainsFunc(leads.Tracks, func(track vision.Box) bool { return track.IoU(d.Box) > 0.5 }) {
			f.untracked = append(f.untracked, d.Box)
		}
	}
	if camera.Adapts() && !f.lastFound.precedes(frame, longestStep) {
		leads = f.Tracks.LeadsBeside(frame, found)
	}
	return f.engine.addCloseups(ctx, frame, planner, found, targetsOf(leads), &f.packed)
}

// targetsOf puts the likeliest people first: the tracks, and then the largest things that move.
func targetsOf(leads tracker.Leads) []vision.Box {
	slices.SortFunc(leads.Motion, func(a, b vision.Box) int { return cmp.Compare(b.Area(), a.Area()) })
	return slices.Concat(leads.Tracks, leads.Motion)
}

// Follow moves the tracks on by one frame, and classifies those that are due. If a classifier fails, it returns the
// error with a result whose verdicts are not renewed. A live follower may move the frame's pixels to new memory.
func (f *Follower) Follow(ctx context.Context, frame *vision.Frame, found []vision.Detection) (vision.Result, error) {
	return f.FollowSurvey(ctx, frame, found, nil)
}

// FollowSurvey is Follow for a frame that has been surveyed, whose looks need not be made again.
func (f *Follower) FollowSurvey(
	ctx context.Context, frame *vision.Frame, found []vision.Detection, sightings []Sighting,
) (vision.Result, error) {
	for i, d := range found {
		found[i].Colours = frame.ColoursOf(d.Box)
	}
	f.Tracks.See(frame)
	f.Tracks.Update(frame.PTS, frame.Width, frame.Height, found)
	earlierErr := f.classifiers.collect(f.Tracks, frame.PTS)

	picture := f.PictureChecks.Observe(frame, f.inView)
	observe := func() {
		f.observeAlone(sightings, picture)
		f.useDetail(frame, picture)
	}
	// These looks leave no track due, and the extra classifiers see only the tracks that are.
	hasExtras := len(f.classifiers.extras) > 0
	if !hasExtras {
		observe()
	}
	f.classifiers.ask(ctx, frame, func(c *classifier) ([]int, []vision.Box) { return f.due(c, picture) })
	err := errors.Join(earlierErr, f.classifiers.collect(f.Tracks, frame.PTS))
	if hasExtras {
		observe()
	}
	people := f.Tracks.People()
	f.inView = f.inView[:0]
	for i, person := range people {
		f.inView = append(f.inView, person.Box)
		for _, c := range f.classifiers.items() {
			if !c.canJudge(picture, person.Box) {
				people[i].SetJudgement(c.item.Name, vision.Judgement{Verdict: vision.Unknown})
			}
		}
	}
	result := resultOf(frame, people)
	result.Picture, result.Items = picture.Condition, f.items
	return result, err
}

// due returns the tracks that want a look from an item's classifier, and that it can judge in this picture.
func (f *Follower) due(c *classifier, picture scene.Picture) (ids []int, boxes []vision.Box) {
	dueIDs, dueBoxes := f.Tracks.DueFor(c.item.Name)
	for i, box := range dueBoxes {
		if c.canJudge(picture, box) {
			ids, boxes = append(ids, dueIDs[i]), append(boxes, box)
		}
	}
	return ids, boxes
}

// Everyone returns every box that may hold a face in the last frame, given what was found in it. It adds the people
// whom the detector has just lost, and whatever the last search of the whole view found outside the closeups.
func (f *Follower) Everyone(frame *vision.Frame, found []vision.Detection) []vision.Box {
	boxes := f.Tracks.Missing()
	for _, d := range found {
		boxes = append(boxes, d.Box)
	}
	for _, person := range f.Tracks.People() { // the tracker keeps someone who stands still, even undetected
		if !slices.ContainsFunc(found, func(d vision.Detection) bool { return d.Box.IoU(person.Box) > 0.5 }) {
			boxes = append(boxes, person.Box)
		}
	}
	if frame.PTS != f.lastFullSearch {
		boxes = append(boxes, f.untracked...)
	}
	return boxes
}
