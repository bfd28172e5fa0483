package native

import (
	"slices"
	"sync"

	"dochaul/internal/job"
	"dochaul/internal/lazyregexp"
)

var (
	blockKey = lazyregexp.New(`(?m)^["']?([a-z-]+)["']?\s*:`)
	flowKey  = lazyregexp.New(`[{,]\s*["']?([a-z-]+)["']?\s*:`)
	flowFile = lazyregexp.New(`^(\s|#.*\n|---)*\{`)
)

// Sniff tells from the start of a file whether it may be a job file, and whether it can hardly be anything
// else. A file of connections or parameters may well have a key such as backup.
func Sniff(start []byte) (maybe, sure bool) {
	pattern := blockKey
	if flowFile.Match(start) {
		pattern = flowKey
	}
	for _, match := range pattern.FindAllStringSubmatch(string(start), -1) {
		if slices.Contains([]string{"steps", "pipelines", "triggers", "copy", "sync", "copy-files", "for-each"}, match[1]) {
			return true, pattern == blockKey
		}
		maybe = maybe || slices.Contains(actionNames(), match[1])
	}
	return maybe, false
}

var actionNames = sync.OnceValue(func() (names []string) {
	for _, action := range actions() {
		names = append(names, job.ActionName(action))
	}
	return names
})
