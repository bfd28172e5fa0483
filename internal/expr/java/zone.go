package java

import (
	"fmt"
	"strings"
	"time"

	"dochaul/internal/expr/dotnet"
)

// shortZones are the common ones of Java's short names.
var shortZones = map[string]string{
	"": "UTC", "GMT": "UTC", "PST": "America/Los_Angeles", "CST": "America/Chicago", "EST": "Etc/GMT+5", "MST": "Etc/GMT+7",
	"CET": "Europe/Paris", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "AET": "Australia/Sydney",
}

// Zone finds a time zone by a name such as Asia/Shanghai, PST or GMT+8. The error names one that is unknown.
func Zone(name string) (*time.Location, error) {
	if long, ok := shortZones[name]; ok {
		name = long
	}
	if offset, rest, ok := cutOffset([]byte(strings.TrimPrefix(name, "GMT"))); ok && len(rest) == 0 {
		return time.FixedZone(name, offset), nil
	}
	zone, err := dotnet.Zone(name)
	if err != nil {
		return nil, fmt.Errorf("the time zone %.60q", name)
	}
	return zone, nil
}
