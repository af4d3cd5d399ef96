package restore

import (
	"context"
	"time"

	"github.com/crdpm/crdpm/internal/store/backup"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Summary tells of a backup that could be restored, or of why it cannot.
type Summary struct {
	// Location is a path, or with Namespace the name of a backup in Secrets.
	Location  string     `json:"location"`
	Namespace string     `json:"namespace,omitempty"`
	Export    string     `json:"export,omitempty"`
	CRD       string     `json:"crd,omitempty"`
	From      release.ID `json:"from,omitzero"`
	To        release.ID `json:"to,omitzero"`
	Paths     []string   `json:"paths,omitempty"`
	Time      time.Time  `json:"time,omitzero"`
	Objects   int        `json:"objects"`
	Error     string     `json:"error,omitempty"`
}

// List summarizes the backups of the sources, without decoding their objects.
func List(ctx context.Context, sources []backup.Source) ([]Summary, error) {
	summaries := []Summary{}
	for _, source := range sources {
		backups, err := source.Read(ctx, nil)
		if len(backups) == 0 {
			backups = []*backup.Backup{{}}
		}
		for _, b := range backups {
			s := Summary{
				Location:  source.Location,
				Namespace: source.Namespace,
				Export:    b.Export,
				CRD:       b.CRD,
				From:      b.From,
				To:        b.To,
				Time:      b.Time,
				Objects:   b.Objects,
			}
			s.Paths = text.Strings(b.Paths)
			if err != nil {
				s.Error = err.Error()
			}
			summaries = append(summaries, s)
		}
	}
	return summaries, ctx.Err()
}
