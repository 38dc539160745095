//! How the vehicles of each mode behave at stops, and how far they stray between them.

use super::networks::metres;
use crate::maps::geo::Point;
use crate::maps::matching::Limits;
use crate::transit::model::Mode;

/// Stops nearer to each other than this many metres may be listed in the wrong order.
const MIX_UP: f64 = 50.0;
/// So may stops this far apart, if their neighbours say so. Both get one place on the course, which
/// must still be near each.
pub const MAX_SWAP: f64 = 120.0;

/// Whether the middle two of four stops look as if listed in the wrong order: the other way round,
/// all four lie nearly in a row.
pub fn is_swapped([before, first, second, after]: [Point; 4]) -> bool {
    let is_between = |a: Point, middle: Point, b: Point| {
        a.distance(middle) + middle.distance(b) < 1.1 * a.distance(b) + 10.0
    };
    first.distance(second) < MAX_SWAP
        && is_between(before, second, first)
        && is_between(second, first, after)
}

/// All in metres.
pub struct Habits {
    /// How far a stop may be from the network.
    pub radius: f64,
    /// How much farther than the nearest way another one may be.
    pub spread: f64,
    /// The distance from a stop at which its square weighs as much as a detour of 100 m. One point
    /// often stands for a whole railway station.
    precision: f64,
    /// The detour that is as likely as turning round at a stop.
    reversal: f64,
    /// The detour that is as likely as leaving a stop on a way that the map does not join to the
    /// way in.
    jump: f64,
    /// A first or last stop that is farther than this from the network is joined to it.
    pub forecourt: f64,
}

impl Habits {
    pub fn of(mode: Mode) -> Self {
        let (radius, spread, precision, reversal, jump) = match mode {
            Mode::Bus => (120.0, 50.0, 16.0, 400.0, 900.0),
            Mode::Tram | Mode::CableTram => (120.0, 60.0, 16.0, 500.0, 900.0),
            Mode::Ferry => (500.0, 250.0, 100.0, 0.0, 600.0),
            Mode::AerialLift | Mode::Funicular => (200.0, 100.0, 50.0, 0.0, 300.0),
            _ => (300.0, 150.0, 70.0, 200.0, 1500.0),
        };
        Self {
            radius,
            spread,
            precision,
            reversal,
            jump,
            // Maps often lack the lanes of a bus station.
            forecourt: if mode == Mode::Bus { 35.0 } else { f64::MAX },
        }
    }

    /// The detour that is as likely as halting this far from a stop's position.
    pub fn offset(&self, distance: f64) -> f64 {
        let beyond_kerb = (distance - 2.0).max(0.0);
        1.5 * beyond_kerb + 100.0 * (beyond_kerb / self.precision).powi(2)
    }

    /// For a hop whose stops are `direct` metres apart, and may be listed in the wrong order.
    pub fn limits(&self, direct: f64, is_swapped: bool) -> Limits {
        let standstill = match is_swapped {
            true => Some(30.0 + direct),
            false => (direct < MIX_UP).then_some(30.0 + 5.0 * direct),
        };
        Limits {
            // Generous, for the sake of hairpins.
            gap: metres(2500.0 + 7.0 * direct),
            // What costs more is reached about as cheaply by a jump from the best.
            beam: metres(self.jump),
            reversal: Some(metres(self.reversal)),
            jump: Some(metres(self.jump)),
            standstill: standstill.map(metres),
        }
    }
}
