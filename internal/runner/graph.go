package runner

import (
	"context"
	"errors"
	"fmt"

	"dochaul/internal/backup"
	"dochaul/internal/connector"
	"dochaul/internal/doc"
	"dochaul/internal/graph"
	"dochaul/internal/job"
	"dochaul/internal/transfer"
)

// fitGraph has the vertices and edges of an object counted if one of its ends is
// a container, and re-keys a graph whose target has another partition key.
func (a *attempt) fitGraph(ctx context.Context, o *object) error {
	if o.spec.Source == nil {
		return nil
	}
	to := o.spec.Target.Info().PartitionKey
	source, err := graph.Fit(ctx, a.engine, o.spec.Source, to, a.job.Write.PartitionKey != nil)
	if err != nil {
		return err
	}
	if graph.Rekeys(source) { // which takes all of the graph in one process
		o.spec.Crew = nil
	}
	o.spec.Source = source
	info := source.Info()
	from := info.Traits.PartitionKey
	if from == nil && to == nil && info.Traits.Identify == nil {
		return nil
	}
	// Fit has then taken it for no graph, perhaps by its start alone.
	moved := from != nil && to != nil && !from.Equal(to)
	o.spec.Census = func(batch *doc.Batch) (vertices, edges int64, err error) {
		switch vertices, edges = graph.Count(batch); {
		case moved && vertices+edges > 0:
			err = fmt.Errorf("%s does not start like a graph but holds one, which the key %s would break; "+
				"add ApiKind=Gremlin to its connection string to have it re-keyed, and copy to an empty container", o.spec.SourceName, to)
		case info.Graph:
			vertices = int64(batch.Len()) - edges
		}
		return vertices, edges, err
	}
	return nil
}

// censuses returns those of the objects by their names.
func (a *attempt) censuses() map[string]backup.Census {
	all := map[string]backup.Census{}
	for _, o := range a.objects {
		counts := o.copy.Checkpoint().Counts()
		all[o.name] = backup.Census{Vertices: counts.Vertices, Edges: counts.Edges}
	}
	return all
}

// A GraphReport says how whole the graph at one location is. What it finds fails no command.
type GraphReport struct {
	Location string `json:"location"`
	graph.Report
}

// inspectGraphs looks up the ends of the edges on each side that was seen to have any.
func (v verifier) inspectGraphs(ctx context.Context, result *VerifiedObject, a, b *end) error {
	for _, pair := range [][2]*end{{a, b}, {b, a}} {
		e, other := pair[0], pair[1]
		if !e.edges.Load() {
			continue
		}
		report, err := graph.Inspect(ctx, v.engine, e.spec.Source, other.spec.Source.Info().Traits.PartitionKey)
		if errors.Is(err, graph.ErrUnknownKey) {
			result.Notes = append(result.Notes, fmt.Sprintf("in %s, %v", e.spec.SourceName, err))
			continue
		} else if err != nil {
			return err
		}
		if v.spec.Shaper.Hides() {
			report.Examples = nil
		}
		result.Graphs = append(result.Graphs, GraphReport{e.spec.SourceName, report})
	}
	return nil
}

// inspectGraphs looks up the ends of the edges of each graph that a location covers of a sound backup.
func (v *BackupVerdict) inspectGraphs(ctx context.Context, b *backup.Backup, at job.Location) error {
	engine := transfer.New(transfer.Limits{}, nil)
	for _, path := range b.Graphs(at.Path) {
		source, err := b.Source(ctx, path, connector.ReadOptions{})
		if err != nil {
			return err
		}
		switch report, err := graph.Inspect(ctx, engine, source, nil); {
		case errors.Is(err, graph.ErrUnknownKey):
			v.Notes = append(v.Notes, fmt.Sprintf("in %s, %v", at.At(path), err))
		case err != nil:
			return err
		default:
			v.Graphs = append(v.Graphs, GraphReport{at.At(path).String(), report})
		}
	}
	return nil
}
