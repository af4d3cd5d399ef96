// Package cluster brings a cluster's CRDs to the releases that the solver selects.
// The CLI and the controller share it.
//
// It decides, then acts: [Engine.Plan] observes and checks without changing
// anything, and [Engine.Sync] carries plans out. All that it knows of earlier
// runs is marked on the CRDs, so any run carries on from any other. It never
// deletes a CRD or a custom object.
//
// This package is only the front door. The work is done below internal/engine.
package cluster

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/engine/check"
	"github.com/crdpm/crdpm/internal/engine/clients"
	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/engine/planner"
	"github.com/crdpm/crdpm/internal/engine/rollout"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/internal/source/open"
	"github.com/crdpm/crdpm/internal/store/backup"
	"github.com/crdpm/crdpm/internal/store/cache"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/registry"
)

// Options configure an Engine. The zero value works.
type Options struct {
	// Registry reads the sources.
	Registry *registry.Client
	// SecretNamespace holds the Secrets that spec.registry names. If it is
	// empty they are not read, and the access of Registry stands in for them.
	SecretNamespace string
	// Webhook is nil outside the controller, where no old version can be kept served.
	Webhook planner.Webhook
	// KeepsReleases puts what each plan selects into Registry's cache, where [Engine.Repair] finds it.
	KeepsReleases bool
	// Drain is how long a request that began before a change of a CRD may still write. Nil means DefaultDrain.
	Drain *time.Duration
	// Backups go into Secrets of BackupNamespace if that is set, and else into
	// BackupDir, which is DefaultBackupDir if it is empty.
	BackupNamespace, BackupDir string
	// CacheDir keeps the CRDs that were read, so that a later Engine reads only
	// those that have changed. It may be that of Registry. Empty, nothing is kept.
	CacheDir string

	// sources is nil where each Engine has its own.
	sources source.Opener
}

// SharingSources returns options for the Engines of several clusters that each make one plan. Among
// them they read each source once, with the access of Registry, and never see a later release.
func (o Options) SharingSources() Options {
	o.sources = source.Shared(open.New(o.Registry, nil))
	return o
}

const (
	// DefaultDrain outlasts the 34 s after which an API server ends every write.
	DefaultDrain = 35 * time.Second
	// DefaultBackupDir is relative to the current folder.
	DefaultBackupDir = "crdpm-backups"
)

// An Engine works on one cluster. It is safe for concurrent use.
type Engine struct {
	reader  kube.Reader
	clients *clients.Finder
	// planner makes the plans that are applied, and preview those that are only shown.
	planner, preview *planner.Planner
	rollout          *rollout.Rollout
}

// New returns an Engine for the cluster of config. It does not contact it yet.
func New(config *rest.Config, opts Options) (*Engine, error) {
	var (
		client   = cmp.Or(opts.Registry, &registry.Client{})
		backups  = backup.Dir(cmp.Or(opts.BackupDir, DefaultBackupDir))
		crdCache *cache.Cache
	)
	if opts.CacheDir != "" {
		crdCache = cache.New(opts.CacheDir, client.Warn)
	}
	server, err := kube.New(config, crdCache)
	if err == nil && opts.BackupNamespace != "" {
		backups, err = backup.Secrets(config, opts.BackupNamespace)
	}
	if err != nil {
		return nil, err
	}
	sources := opts.sources
	if sources == nil {
		sources = open.New(client, server.Secrets(opts.SecretNamespace))
	}
	finder := &clients.Finder{Cluster: server}
	return &Engine{
		reader:  server,
		clients: finder,
		planner: &planner.Planner{Cluster: server, Clients: finder, Sources: sources, Webhook: opts.Webhook, KeepsReleases: opts.KeepsReleases},
		preview: &planner.Planner{Cluster: server, Clients: finder, Sources: sources, Webhook: opts.Webhook, KeepsReleases: opts.KeepsReleases, Previews: true},
		rollout: &rollout.Rollout{Cluster: server, Clients: finder, Backups: backups, Drain: ptr.Deref(opts.Drain, DefaultDrain)},
	}, nil
}

// Plan selects releases for the objects and checks each step towards them. It changes nothing,
// and needs only rights to read: each dry run that it may not make is a finding of the type NotTried.
func (e *Engine) Plan(ctx context.Context, objects Objects) (*Plan, error) {
	return e.preview.Plan(ctx, objects, plan.Lessons{})
}

// PlanToApply is Plan as Sync begins with it: it fails where it may not make a dry run.
func (e *Engine) PlanToApply(ctx context.Context, objects Objects) (*Plan, error) {
	return e.planner.Plan(ctx, objects, plan.Lessons{})
}

// Preview is PlanToApply for the release that a CrdExtension names in spec.preview, among the cluster's other objects.
func (e *Engine) Preview(ctx context.Context, objects Objects, extension v1alpha1.CrdExtension) (*Plan, error) {
	return e.planner.Preview(ctx, objects, extension)
}

// Resolve returns the release that a CrdExtension selects by its own terms, whatever a cluster has or needs.
func (e *Engine) Resolve(ctx context.Context, extension v1alpha1.CrdExtension) (plan.Selection, error) {
	return e.planner.Resolve(ctx, extension)
}

// Sync plans and applies, and plans again if another writer came between. It calls announce with
// each plan before it applies it, and returns the last once its CRDs are served.
// [Engine.Migrate] does what then remains.
//
// However it ends, it leaves no fence, and takes back a conversion that it could not finish.
// Only if it is killed, or cancelled once objects are being written, does it leave that to the next run.
func (e *Engine) Sync(ctx context.Context, objects Objects, announce func(*Plan)) (*Plan, error) {
	return e.sync(ctx, e.planner.Plan, objects, announce)
}

// Repair is Sync for when a source is down. It reads only the cache, and writes only what is installed already.
func (e *Engine) Repair(ctx context.Context, objects Objects, announce func(*Plan)) (*Plan, error) {
	return e.sync(ctx, e.planner.Repair, objects, announce)
}

// SyncOwnKinds is Sync for crdpm's own CRDs, whoever installed them. Newer ones stay as they are.
func (e *Engine) SyncOwnKinds(ctx context.Context) (*Plan, error) {
	return e.sync(ctx, e.planner.OwnKinds, Objects{}, func(*Plan) {})
}

func (e *Engine) sync(
	ctx context.Context, planFor func(context.Context, Objects, plan.Lessons) (*Plan, error), objects Objects, announce func(*Plan),
) (*Plan, error) {
	replan := func(ctx context.Context, lessons plan.Lessons) (*Plan, error) {
		defer func() { objects.WatchedCRDs = nil }() // If there is a further plan, the watch may be why.
		return planFor(ctx, objects, lessons)
	}
	return e.rollout.Sync(ctx, objects.Scope(), replan, announce)
}

// Migrate carries out the migrations that the exports of the CrdExtensions are
// due, and tells how each went. It can be stopped and run again at any point.
func (e *Engine) Migrate(ctx context.Context, objects Objects) ([]plan.Migration, error) {
	return e.rollout.Migrate(ctx, rollout.AfterUpgrade, func(ctx context.Context) (*Plan, error) { return e.planner.Migrations(ctx, objects) })
}

// Disown removes the marks of an export, along with any fence and the policies that crdpm
// generated. Every API stays as it is, and any installer can take it from there.
func (e *Engine) Disown(ctx context.Context, export string) (*rollout.Disowned, error) {
	return e.rollout.Disown(ctx, export)
}

// LoadManifests reads what somebody is about to apply, from files, folders, and "-" for stdin.
func LoadManifests(stdin io.Reader, paths ...string) (*check.Manifests, error) {
	return check.Load(stdin, paths...)
}

// Check returns what `kubectl apply` of some manifests would do to the cluster, its objects and its clients. It only reads.
func (e *Engine) Check(ctx context.Context, manifests *check.Manifests) (*plan.Check, error) {
	return check.Run(ctx, e.clients, manifests)
}

// Status tells what is installed of the named exports, or of all, and whom that satisfies. It reads no source.
func (e *Engine) Status(ctx context.Context, objects Objects, exports ...string) (*plan.Status, error) {
	return e.planner.Status(ctx, objects, exports...)
}

// CountGates adds to a status who uses the feature gates of each export that has one closed.
func (e *Engine) CountGates(ctx context.Context, objects Objects, status *plan.Status) {
	e.preview.CountGates(ctx, objects, status)
}

// FindClients adds to a status who watches the CRDs of its exports, and which Helm releases have objects of them.
func (e *Engine) FindClients(ctx context.Context, status *plan.Status) {
	status.Clients = new(e.clients.Glance(ctx, status.CRDs()))
}

// Guard tells whether the guard is on.
func (e *Engine) Guard(ctx context.Context) (GuardState, error) { return e.reader.Guard(ctx) }

// Ping tells within seconds whether the cluster answers.
func (e *Engine) Ping(ctx context.Context) error {
	_, err := e.reader.Version(ctx)
	return err
}

// Registered returns the objects in the cluster. There are none where crdpm's own CRDs are not installed.
func (e *Engine) Registered(ctx context.Context) (o Objects, err error) {
	o.Extensions, o.Requirements, err = e.reader.Declared(ctx)
	o.Extensions = slices.DeleteFunc(o.Extensions, kinds.OnlyPreviews)
	o.Controlled = Objects{Extensions: o.Extensions}.Exports()
	return o, err
}

// Requires names the exports that any release of a CrdExtension's source requires.
func (e *Engine) Requires(ctx context.Context, extension v1alpha1.CrdExtension) ([]string, error) {
	return e.planner.Requires(ctx, &extension)
}

// Load reads CrdExtensions and APIRequirements from files, folders and "-" for
// stdin, and passes over other kinds. A requirement without a namespace gets the one given.
func Load(stdin io.Reader, namespace string, paths ...string) (Objects, error) {
	return declared.Load(stdin, namespace, paths...)
}

// Solve selects releases for a cluster that it does not look at.
func Solve(ctx context.Context, client *registry.Client, objects Objects, assume Assumptions) (*plan.Answer, error) {
	return planner.Solve(ctx, open.New(client, nil), objects, assume)
}
