//! What a turn costs, by its angle.

use serde::Deserialize;

use super::values::{Amount, Share};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TurnRules {
    curve: Curve,
    pub(super) cost: Amount,
    bias: Option<Share>,
    pub(super) oncoming: Amount,
    u_turn: Amount,
    pub restrictions: bool,
    /// If not given, the map's roundabouts show it.
    pub driving_side: Option<Side>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Curve {
    /// Nearly nothing for slight turns, and up to `cost` for sharp ones. Only at junctions.
    #[default]
    Sigmoid,
    /// `cost` for a right angle, growing with the square. Also where the street changes.
    Square,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Left,
    Right,
}

impl TurnRules {
    /// Seconds for a turn by `angle` degrees: positive toward the kerb, negative across the road.
    pub fn by_angle(&self, angle: f32) -> f32 {
        let bias = self.bias.map_or(1.0, |bias| bias.0);
        let bias = if angle < 0.0 { bias } else { 1.0 / bias };
        let sharpness = angle.abs() / 180.0;
        self.cost.0
            * match self.curve {
                Curve::Sigmoid => sigmoid(13.0 * bias * sharpness - 6.5 / bias),
                Curve::Square => 4.0 * sharpness * sharpness * bias,
            }
    }

    /// Seconds spent waiting for oncoming traffic.
    pub fn for_oncoming(&self, angle: f32) -> f32 {
        let crosses = f32::from(angle < 0.0);
        crosses * self.oncoming.0 * sigmoid(13.0 * angle.abs() / 180.0 - 3.25)
    }

    pub fn for_u_turn(&self) -> f32 {
        self.by_angle(180.0) + self.u_turn.0
    }

    /// Whether a bend costs anything where there is no choice of roads.
    pub fn counts_bends(&self) -> bool {
        self.curve == Curve::Square
    }
}

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

#[cfg(test)]
mod tests {
    use crate::maps::profile::Profile;

    #[test]
    fn costs_are_those_of_osrm() {
        let cases = [
            ("car", [0.01, 2.11, 5.39, 27.45]),
            ("bike", [0.0, 4.29, 8.40, 37.14]),
        ];
        for (name, expected) in cases {
            let turns = Profile::load(name, None, &mut |_| Ok(())).unwrap().turns;
            let [straight, right, left] = [0.0, 90.0, -90.0].map(|angle| turns.by_angle(angle));
            let found = [straight, right, left, turns.for_u_turn()];
            let is_close = |(a, b): (&f32, f32)| (a - b).abs() < 0.01;
            assert!(found.iter().zip(expected).all(is_close), "{found:?}");
        }
    }
}
