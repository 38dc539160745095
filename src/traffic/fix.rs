//! One position of a vehicle.

use crate::maps::geo::Point;

/// Where a vehicle said that it was.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fix {
    /// Milliseconds since the epoch.
    pub time: i64,
    pub point: Point,
    /// Metres; 0 if unknown.
    pub accuracy: f32,
}
