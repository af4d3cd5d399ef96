package audit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/text"
)

// mixedReleases finds the CRDs that are of another release than their API: the one that crdpm has installed, or else
// the highest. It leaves crdpm's own alone, which retains what a later release has dropped.
func mixedReleases(subjects []*subject) (risks []Risk) {
	type series struct{ api, name string }
	leaders := map[series]*subject{}
	for _, s := range subjects {
		stated := s.StatedRelease()
		key := series{s.api, stated.Series}
		if !stated.Version.IsZero() && (leaders[key] == nil || s.outranks(leaders[key])) {
			leaders[key] = s
		}
	}
	for _, s := range subjects {
		stated := s.StatedRelease()
		leader := leaders[series{s.api, stated.Series}]
		if leader == nil || !s.Foreign() {
			continue
		}
		switch wanted := leader.StatedRelease().Version; stated.Version.Compare(wanted) {
		case -1:
			command := "crdpm check -f FILE && kubectl apply --server-side --force-conflicts"
			if writers := s.Writers(); len(writers) > 0 && writers[0].Tool != "kubectl" {
				command += " --field-manager=" + text.ShellWord(writers[0].Manager) // Or else it would have two installers.
			}
			risks = append(risks, s.risk(MixedReleases, fmt.Sprintf("Part of %s is of release %s, and part of %s. Upgrade these CRDs, "+
				"or delete any that %[3]s no longer ships and nobody uses. By hand, with those of %[3]s in FILE:", s.api, stated.Version, wanted),
				always(command+" -f FILE")))
		case 1:
			risks = append(risks, s.risk(MixedReleases, fmt.Sprintf("Part of %s is of release %s, and crdpm has installed %s. "+
				"Set `version: %[2]s` and `adopt: true` in its CrdExtension, in FILE:", s.api, stated.Version, wanted), always("crdpm apply -f FILE")))
		}
	}
	return risks
}

func (s *subject) outranks(other *subject) bool {
	if s.Foreign() != other.Foreign() {
		return other.Foreign()
	}
	return s.StatedRelease().Version.Compare(other.StatedRelease().Version) > 0
}

// twoInstallers finds the CRDs that several tools write. Only the owner can stop one, and the command then forgets it.
func twoInstallers(subjects []*subject) (risks []Risk) {
	for _, s := range subjects {
		writers := s.Writers()
		if len(writers) < 2 || s.Marks.Export == live.OwnExport { // `crdpm install` and what it exports may follow each other.
			continue
		}
		var (
			others, ops []string
			entries     []int
		)
		for _, w := range writers[1:] {
			others, entries = append(others, w.Tool), append(entries, w.Entries...)
		}
		slices.Sort(entries)
		for _, i := range slices.Backward(entries) {
			manager, _ := json.Marshal(s.ManagedFields[i].Manager) // It is a string.
			ops = append(ops, fmt.Sprintf(`{"op":"test","path":"/metadata/managedFields/%d/manager","value":%s},{"op":"remove","path":"/metadata/managedFields/%[1]d"}`, i, manager))
		}
		risks = append(risks, s.risk(MixedReleases, fmt.Sprintf("Both %s and %s have installed here, and each can undo the other's upgrade. "+
			"Leave it to %[1]s, and have %[2]s let go without deleting it: Helm, Argo CD and Flux delete what leaves their source, unless told to keep it. "+
			"Then drop that claim:", writers[0].Tool, strings.Join(others, " and ")), jsonPatch(ops)))
	}
	return risks
}
