package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// ErrManaged is in the refusal to apply what is the controller's to apply.
var ErrManaged = errors.New("manages that export")

// A Connection is a cluster that answers, with its objects and those of the files.
type Connection struct {
	*cluster.Engine
	Given, Stored cluster.Objects
}

// Reach returns the Engine of a cluster that answers. Unlike [Connect], it needs no right to crdpm's kinds.
func Reach(ctx context.Context, config *rest.Config, opts cluster.Options) (*cluster.Engine, error) {
	engine, err := cluster.New(config, opts)
	if err != nil {
		return nil, err
	}
	return engine, engine.Ping(ctx)
}

// Connect reads the objects that a cluster stores.
func Connect(ctx context.Context, config *rest.Config, given cluster.Objects, opts cluster.Options) (*Connection, error) {
	engine, err := Reach(ctx, config, opts)
	if err != nil {
		return nil, err
	}
	stored, err := engine.Registered(ctx)
	if err != nil {
		return nil, err
	}
	return &Connection{engine, given, stored}, nil
}

// Objects are the cluster's and those of the files, which have the focus if there are any.
func (c *Connection) Objects() cluster.Objects {
	if len(c.Given.Exports()) == 0 {
		return c.Stored
	}
	return c.Given.Over(c.Stored)
}

// Managed returns an export of the files that a CrdExtension in the cluster manages, or "".
func (c *Connection) Managed() string {
	for _, export := range c.Given.Exports() {
		if c.Stored.Extension(export) != nil {
			return export
		}
	}
	return ""
}

// toApply returns the objects for a run that leaves the controller's exports alone.
func (c *Connection) toApply() (cluster.Objects, error) {
	if export := c.Managed(); export != "" {
		return cluster.Objects{}, fmt.Errorf("the CrdExtension %s in the cluster %w: give the files to the controller "+
			"with `kubectl apply`, or delete the CrdExtension, which uninstalls nothing", export, ErrManaged)
	}
	objects := c.Objects()
	objects.Fixed = cluster.Objects{Extensions: c.Stored.Extensions}.Exports()
	return objects, nil
}

// Converge returns the plan once its steps are taken, even if a migration then fails.
func (c *Connection) Converge(ctx context.Context) (*cluster.Plan, error) {
	objects, err := c.toApply()
	if err != nil {
		return nil, err
	}
	p, err := c.Sync(ctx, objects, func(*cluster.Plan) {})
	if err != nil || len(p.Migrations) == 0 {
		return p, err
	}
	tried, err := c.Migrate(ctx, objects.Only(p.Exports()...))
	p.Migrations = append([]plan.Migration{}, tried...)
	if err != nil {
		return p, fmt.Errorf("the CRDs are written, but their objects are not all migrated; the next run carries on: %w", err)
	}
	return p, nil
}

// Converged reports whether a plan from [Connection.Converge] leaves nothing to wish for.
func Converged(p *cluster.Plan) bool {
	return p.OK() && !slices.ContainsFunc(p.Migrations, func(m plan.Migration) bool { return !m.Done })
}

// Unguarded says why the guard is off, if the plan wrote CRDs that want it.
func (c *Connection) Unguarded(ctx context.Context, p *cluster.Plan) string {
	if p == nil || !slices.ContainsFunc(p.Steps, func(s plan.Step) bool {
		extension := c.Given.Extension(s.Export)
		return extension != nil && kinds.WantsGuard(&extension.Spec)
	}) {
		return ""
	}
	state, err := c.Guard(ctx)
	if err != nil {
		return fmt.Sprintf("Cannot tell whether the guard is on: %v", err)
	}
	return state.Message
}

// A Status is what a cluster has, and whether that is guarded.
type Status struct {
	*plan.Status
	Guard cluster.GuardState `json:"guard"`
}

// Survey needs no registry.
func (c *Connection) Survey(ctx context.Context) (*Status, error) {
	status, err := c.Status(ctx, c.Stored)
	if err != nil {
		return nil, err
	}
	c.CountGates(ctx, c.Stored, status)
	c.FindClients(ctx, status)
	guard, err := c.Guard(ctx)
	if err != nil {
		return nil, err
	}
	return &Status{status, guard}, nil
}
