package solver

import (
	"fmt"

	"github.com/crdpm/crdpm/pkg/release"
)

// RollsBack reports whether the owner asks to go back from an installed version.
func (x *Export) RollsBack(installed release.Version) bool {
	return !x.RollbackFrom.IsZero() && x.RollbackFrom == installed && x.Version.PinsBelow(installed)
}

// aboveFloor returns the candidates that what is installed lets through.
func (v *variable) aboveFloor() set {
	floor := v.installed.Version
	options := v.from(func(version release.Version) bool { return version.Compare(floor) >= 0 })
	if v.export.RollsBack(floor) {
		return options.or(v.within(v.export.Version))
	}
	return options
}

// wayBack tells an owner who asks for a release below the floor what is missing. For any other it is empty.
func (v *variable) wayBack() string {
	in, x := v.installed, v.export
	if in == nil || x.RollsBack(in.Version) {
		return ""
	}
	switch asked := v.span(v.within(x.Version).with(stay, false)).Last.Version; {
	case asked.IsZero() || asked.Compare(in.Version) >= 0:
		return ""
	case x.Version.PinsBelow(in.Version):
		return fmt.Sprintf("\nTo go back to %s instead, set `rollbackFrom: %s` in the CrdExtension's spec.", asked, in.Version)
	case x.RollbackFrom == in.Version:
		return fmt.Sprintf("\nTo go back instead, name one release, such as with `version: %s` in the CrdExtension's spec.", asked)
	}
	return ""
}
