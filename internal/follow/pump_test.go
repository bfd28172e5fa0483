package follow

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestDeferredWindowsFallDueWhileTheFeedIsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		due := time.Now().Add(time.Minute)
		s := &Sync{deferred: &deferral{due: due}}
		if window, open := s.gather(make(chan *page)); window != nil || !open || !time.Now().Equal(due) {
			t.Errorf("got %d pages and open=%v at %v, want none and an open feed at %v", len(window), open, time.Now(), due)
		}
	})
}
