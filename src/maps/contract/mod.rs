//! Contraction hierarchies, built without witness searches.
//!
//! 1. `order` ranks the nodes by nested dissection: the few streets that join two halves of the
//!    map go to the top, and so on within each half.
//! 2. `chordal` finds every shortcut that this order could need.
//! 3. `weights` weighs them from the bottom up, then drops from the top down all that are no
//!    shortest path. What is left is an ordinary contraction hierarchy.
//!
//! Its nodes are the graph's states, so it honours turn costs and restrictions. Where turns are
//! free, as on foot, all states that leave a vertex are one node.

mod chordal;
mod cut;
mod hierarchy;
mod metric;
mod order;
mod schedule;
mod shortcuts;
mod speeds;
mod weights;

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::streets::{self, StreetGraph};
use super::{NONE, Progress};
use chordal::Chordal;
pub(crate) use hierarchy::{Direction, Hierarchy};
pub(crate) use metric::{Metric, Position};
use schedule::Schedule;
pub use speeds::Speeds;
use weights::{Step, Weights};

/// What went into a hierarchy.
#[derive(Clone, Copy, Debug)]
pub struct Report {
    pub nodes: usize,
    pub arcs: usize,
    /// The links with a segment that got its speed from a file.
    pub changed_links: usize,
}

/// Contracts the graph in the folder `streets`. The graph is copied into `folder` beside the
/// hierarchy, so that this folder alone answers queries and the two cannot drift apart.
pub fn contract(
    streets: &Path,
    speeds: &Speeds,
    folder: &Path,
    progress: Progress,
) -> Result<Report> {
    let graph = StreetGraph::open(streets)?;
    let (from, to) = (streets.join(streets::FILE), folder.join(streets::FILE));
    ensure!(
        is_sound(&graph),
        "{} is damaged; build it again",
        from.display()
    );
    let copy = || {
        if streets.canonicalize()? == folder.canonicalize()? {
            return Ok(());
        }
        std::fs::copy(&from, &to).map(drop)
    };
    let rank = || order::rank(&graph, &|share| progress(0.5 * share));
    let (copied, (mut ranks, nodes)) = rayon::join(copy, rank);
    copied.with_context(|| format!("cannot write {}", to.display()))?;

    let changed = speeds.apply(&graph);
    let metric = Metric::new(&graph, &changed);
    let mut steps = steps(&metric, &ranks);
    let (chordal, renumbered) = Chordal::complete(nodes, steps.iter().map(|step| step.ends))?;
    let ends = steps.iter_mut().flat_map(|step| &mut step.ends);
    for rank in ranks.iter_mut().chain(ends).filter(|rank| **rank != NONE) {
        *rank = renumbered[*rank as usize];
    }
    progress(0.55);

    let schedule = Schedule::new(&chordal.parents);
    let weights = Weights::new(&chordal, steps);
    weights.add_shortcuts(&schedule, &|share| progress(0.55 + 0.15 * share));
    weights.drop_detours(&schedule, &|share| progress(0.7 + 0.2 * share));
    let kept = weights.into_kept();
    let Chordal { parents, higher } = chordal;
    drop(higher);
    let details = shortcuts::details(&kept, &schedule, &metric, &ranks);
    progress(0.95);
    Hierarchy::write(folder, &ranks, &parents, &kept, &details, &changed)?;
    progress(1.0);
    Ok(Report {
        nodes,
        arcs: kept.iter().map(|arcs| arcs.items.len()).sum(),
        changed_links: changed.chunk_by(|a, b| a.link == b.link).count(),
    })
}

/// Whether the indices that contraction relies on are in range.
fn is_sound(graph: &StreetGraph) -> bool {
    let (states, links) = (graph.state_count() as u32, 2 * graph.edges().len() as u32);
    let mut ends = graph.edges().iter().flat_map(|edge| edge.ends);
    ends.all(|vertex| (vertex as usize) < graph.vertex_count())
        && (links..states).all(|state| graph.link(state) < links)
        && (0..states).all(|state| graph.turns(state).iter().all(|turn| turn.to < states))
}

/// The arcs before contraction: along a state's link and through a turn.
fn steps(metric: &Metric, ranks: &[u32]) -> Vec<Step> {
    let mut steps = Vec::<Step>::with_capacity(2 * ranks.len());
    for (state, &tail) in (0..).zip(ranks) {
        let cost = metric.cost(metric.graph.link(state));
        for turn in metric.graph.turns(state) {
            let (head, weight) = (ranks[turn.to as usize], (cost + turn.cost()).weight);
            let ends = [tail, head];
            match steps.last_mut() {
                _ if tail == head || ends.contains(&NONE) => {}
                Some(last) if (last.state, last.ends) == (state, ends) => {
                    last.weight = last.weight.min(weight);
                }
                _ => steps.push(Step {
                    ends,
                    weight,
                    state,
                }),
            }
        }
    }
    steps
}
