package store

import "slices"

// A summary repeats the heads of a scoring's segments, by name, as of some batch. It spares
// a count of a million trials some thousands of reads. In a folder that matters only while
// the trials keep the machine busy; otherwise the segments are read, and their damage noticed.
type summary map[string]segmentHead

const batchesPerSummary = 64

// summarises reports whether a slice is one of those that leave a summary. It goes by
// the slice alone, so that workers need not agree on it.
func (s Slice) summarises() bool {
	nth := s.Schedule + s.From/max(s.To-s.From, 1)
	return nth%batchesPerSummary == batchesPerSummary-1
}

func (e *Experiment) summarise(scoring, name string) error {
	sealed, err := e.store.objects(e.key("scorings/%s/segments", scoring))
	if err == nil && e.store.Remote() {
		err = e.recall(scoring, sealed)
	}
	if err != nil {
		return err
	}
	heads := make([]readSegment, len(sealed))
	err = e.store.Parallel(len(sealed), func(n int) (err error) {
		heads[n], err = e.segment(scoring, sealed[n], false)
		return err
	})
	if err != nil {
		return err
	}
	all := summary{}
	for n, name := range sealed {
		all[name] = heads[n].segmentHead
	}
	_, err = e.store.write(e.key("scorings/%s/summaries/%s", scoring, name), envelope[summary]{FormatVersion, all})
	return err
}

// recall fills the cache of heads from the last summary, if it lacks many of those sealed.
func (e *Experiment) recall(scoring string, sealed []string) error {
	lacking := slices.DeleteFunc(slices.Clone(sealed), func(name string) bool {
		_, ok := e.segments.segments.Load(e.segmentKey(scoring, name))
		return ok
	})
	if len(lacking) <= batchesPerSummary {
		return nil
	}
	names, err := e.store.objects(e.key("scorings/%s/summaries", scoring))
	if err != nil || len(names) == 0 {
		return err
	}
	all, err := get[summary](e.store, e.key("scorings/%s/summaries/%s", scoring, names[len(names)-1]))
	for name, head := range all {
		e.segments.segments.LoadOrStore(e.segmentKey(scoring, name), readSegment{segmentHead: head})
	}
	return err
}
