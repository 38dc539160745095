//! Map matching: the best way over a network past a sequence of points, such as the stops of a
//! trip or the probes of a vehicle.
//!
//! Each point has [`Candidate`]s, the spots nearby at which the traveller may have been, each with
//! a cost. [`Matcher::advance`] finds the cheapest way to each candidate of the next point, and
//! [`best_sequence`] reads the cheapest whole chain from those [`Layer`]s. This is Viterbi's
//! algorithm on a hidden Markov model. As a transition costs the weight of its route, one search
//! from all candidates at once does the work of one search per pair.
//!
//! Links, states and turns are as in [`super::streets`]. Costs and weights share one unit, which
//! the caller chooses.

mod candidates;
mod layer;
mod matcher;

use super::geo::Point;
use super::lines::Lines;
pub use candidates::{Candidate, Observation, Sighting, Spot};
pub use layer::{Layer, Leg, best_sequence};
pub use matcher::{Limits, Matcher};

/// A network, with the weights of one kind of traveller.
pub trait Network {
    /// The geometry of the edges. Link `2 * edge` runs along its line, `2 * edge + 1` against it.
    fn lines(&self) -> &Lines;

    /// The link that a state is on. Each link is also the state of the same number.
    fn link(&self, state: u32) -> u32 {
        state
    }

    /// The weight of a whole link, unless it is closed.
    fn weight(&self, link: u32) -> Option<u32>;

    /// Visits the states that can follow this one, each with the weight of the turn.
    fn turns(&self, state: u32, visit: impl FnMut(u32, u32));

    /// No link weighs less per metre. The closer this is to the truth, the faster the search.
    fn least_weight_per_metre(&self) -> f64;
}

/// Where a link ends.
fn head(lines: &Lines, link: u32) -> Point {
    let points = lines.points(link / 2);
    let end = match link % 2 {
        0 => points.last(),
        _ => points.first(),
    };
    end.copied().unwrap_or_default()
}
