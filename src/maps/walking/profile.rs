//! Walking profiles: what each edge costs one kind of walker. `docs/walking.md` explains the keys.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::edge::{Edge, Kind, Road, Traits};
use crate::maps::profile::{Amount, load_extending};

const BUNDLED: [(&str, &str); 2] = [
    (
        "default",
        include_str!("../../../rules/walking/default.toml"),
    ),
    (
        "wheelchair",
        include_str!("../../../rules/walking/wheelchair.toml"),
    ),
];

/// How someone walks. It is applied at query time, so one graph serves all profiles.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WalkingProfile {
    extends: Option<String>,
    speed: Amount,
    avoid: Vec<Kind>,
    wheelchair: bool,
    max_incline: Option<Amount>,
    min_width: Amount,
    rough_penalty: Amount,
    climb: UpAndDown,
    steps: UpAndDown,
    delays: Delays,
    roads: Roads,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct UpAndDown {
    up: Amount,
    down: Amount,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Delays {
    lift: Amount,
    door: Amount,
    barrier: Amount,
    ramp: Amount,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Roads {
    primary: RoadCosts,
    secondary: RoadCosts,
    tertiary: RoadCosts,
    minor: RoadCosts,
    tram: RoadCosts,
    rail: RoadCosts,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RoadCosts {
    signals: Amount,
    marked: Amount,
    island: Amount,
    unmarked: Amount,
    unmarked_penalty: Amount,
    roadside_penalty: Amount,
}

/// What a walk or a piece of it takes, in hundredths of seconds and of metres.
pub(super) type Cost = crate::maps::cost::Cost<100>;

impl Cost {
    pub(super) fn times(self, share: f64) -> Self {
        let part = |whole: u32| (f64::from(whole) * share).ceil() as u32;
        Self {
            weight: part(self.weight),
            duration: part(self.duration),
            distance: part(self.distance),
        }
    }
}

impl WalkingProfile {
    /// Where a project keeps its own walking profiles.
    pub const FOLDER: &str = "walking";

    /// Loads the profile `name`: the file `NAME.toml` in `folder`, or else the bundled one.
    /// A name that ends in `.toml` is a path. `on_read` is told every path that is looked at.
    pub fn load(
        name: &str,
        folder: Option<&Path>,
        on_read: &mut dyn FnMut(&Path) -> Result<()>,
    ) -> Result<Self> {
        let extends = |profile: Self, _: Option<&Path>| profile.extends;
        let profile: Self = load_extending(name, folder, &BUNDLED, extends, on_read)?;
        ensure!(
            (0.1..=30.0).contains(&profile.speed.0),
            "the walking profile `{name}` needs a `speed` from 0.1 to 30 km/h, \
             or `extends = \"default\"`"
        );
        Ok(profile)
    }

    /// Seconds per metre on the level. No edge is faster.
    pub(super) fn pace(&self) -> f32 {
        3.6 / self.speed.0
    }

    pub(super) fn allows(&self, traits: Traits) -> bool {
        let is_narrow =
            traits.width > 0 && f32::from(traits.width) < (self.min_width.0 * 100.0).round();
        let is_steep = self
            .max_incline
            .is_some_and(|max| f32::from(traits.incline) > max.0);
        let is_barred = self.wheelchair && traits.has(Traits::NO_WHEELCHAIR);
        !(is_narrow || is_steep || is_barred || self.avoid.contains(&traits.kind()))
    }

    /// Nothing if the edge is closed in that direction.
    pub(super) fn cost(&self, edge: &Edge, is_backward: bool) -> Option<Cost> {
        let traits = edge.traits;
        let against = [Traits::NOT_FORWARD, Traits::NOT_BACKWARD][usize::from(is_backward)];
        if traits.has(against) || !self.allows(traits) {
            return None;
        }
        let walking = edge.length as f32 / 100.0 * self.pace();
        let [ascent, descent] = edge.climb(is_backward).map(|metres| metres as f32);
        let climbing = ascent * self.climb.up.0 + descent * self.climb.down.0;
        let (count, road) = (f32::from(traits.count), self.road(traits.road()));
        // Half of a divided road, or a one-way street, is half as hard to cross.
        let streams = if traits.has(Traits::ONE_WAY_TRAFFIC) {
            0.5
        } else {
            1.0
        };
        let (delay, mut penalty) = match traits.kind() {
            Kind::Path | Kind::Sidewalk | Kind::Platform | Kind::Square => (climbing, 0.0),
            Kind::Roadside => (climbing, walking * road.roadside_penalty.0),
            Kind::Steps => (
                count * self.per_step(traits, is_backward, ascent - descent),
                0.0,
            ),
            Kind::Ramp => (count * self.delays.ramp.0, 0.0),
            Kind::Escalator | Kind::MovingWalkway => (0.0, 0.0),
            Kind::Lift => (count * self.delays.lift.0 / 2.0, 0.0),
            Kind::Door => (count * self.delays.door.0 / 2.0, 0.0),
            Kind::Barrier => (count * self.delays.barrier.0 / 2.0, 0.0),
            Kind::Signals => (streams * road.signals.0, 0.0),
            Kind::Marked => (streams * road.marked.0, 0.0),
            Kind::Island => (streams * road.island.0, 0.0),
            Kind::Unmarked => (streams * road.unmarked.0, streams * road.unmarked_penalty.0),
        };
        if traits.has(Traits::ROUGH) {
            penalty += (walking + delay) * self.rough_penalty.0;
        }
        let hundredths = |seconds: f32| (seconds * 100.0 + 0.5) as u32;
        Some(Cost {
            weight: hundredths(walking + delay + penalty),
            duration: hundredths(walking + delay),
            distance: edge.length,
        })
    }

    /// Seconds for one step. Which way is up comes from the map, or else from the terrain.
    fn per_step(&self, traits: Traits, is_backward: bool, rise: f32) -> f32 {
        let UpAndDown { up, down } = self.steps;
        let leads_up = match traits.has(Traits::UP | Traits::DOWN) {
            true => traits.has(Traits::UP) != is_backward,
            false if rise == 0.0 => return up.0.midpoint(down.0),
            false => rise > 0.0,
        };
        if leads_up { up.0 } else { down.0 }
    }

    fn road(&self, road: Road) -> &RoadCosts {
        match road {
            Road::Tram => &self.roads.tram,
            Road::Minor => &self.roads.minor,
            Road::Tertiary => &self.roads.tertiary,
            Road::Secondary => &self.roads.secondary,
            Road::Primary => &self.roads.primary,
            Road::Rail => &self.roads.rail,
        }
    }
}
