//! Where on the network a vehicle may serve each stop.

use super::habits::Habits;
use super::names::Name;
use super::networks::{LineNetwork, Ways, metres};
use super::survey::Survey;
use crate::maps::geo::{Plane, Point};
use crate::maps::lines::Snap;
use crate::maps::matching::{Network, Observation, Sighting};
use crate::transit::model::Mode;

/// Enough for the tracks of the largest stations.
const MAX_EDGES: usize = 48;
/// Metres from the middle of a road at which a stop is surely on that side, and surely not on it.
const HALF_ROAD: f64 = 6.0;
const ROADSIDE: f64 = 25.0;
/// The detours that are as likely as stopping across the road from a stop, and as passing over
/// the map's stop of that name.
const WRONG_SIDE: f64 = 200.0;
const OTHER_NAME: f64 = 30.0;

/// A stop of a timetable, with the edges around it.
pub struct Surroundings {
    point: Point,
    /// The nearest first.
    snaps: Vec<Snap>,
    /// The edges on which the map has a stop of this name.
    named: Vec<u32>,
}

pub struct StopFinder<'a, W> {
    pub network: &'a LineNetwork<'a, W>,
    pub survey: &'a Survey,
    pub mode: Mode,
}

impl<W: Ways> StopFinder<'_, W> {
    fn is_open(&self, edge: u32) -> bool {
        (0..2).any(|against| self.network.weight(2 * edge + against).is_some())
    }

    pub fn surroundings(&self, point: Point, name: &str) -> Surroundings {
        let (lines, habits) = (self.network.lines(), Habits::of(self.mode));
        let mut snaps = lines.within(point, habits.radius, |edge| self.is_open(edge));
        let mut named = Vec::new();
        if !snaps.is_empty() {
            let name = Name::new(name);
            let is_on_track = self.mode != Mode::Bus;
            for stop in self.survey.stops_near(point, habits.radius) {
                if stop.is_on_track == is_on_track && stop.name.resembles(&name) {
                    let reach = if is_on_track { 1.0 } else { ROADSIDE };
                    let nearest = lines.nearest(stop.point, reach, |edge| self.is_open(edge));
                    named.extend(nearest.iter().map(|snap| snap.line));
                }
            }
        }
        let ways = &self.network.mode.ways;
        let own = snaps.iter().find(|snap| ways.stop_cost(snap.line) == 0);
        let farthest = own.map_or(habits.radius, |snap| snap.distance + habits.spread);
        let mut rank = 0;
        snaps.retain(|snap| {
            rank += 1;
            rank <= MAX_EDGES && snap.distance <= farthest || named.contains(&snap.line)
        });
        Surroundings {
            point,
            snaps,
            named,
        }
    }

    /// The side of the street on which stops lie: 1 if always on the right, -1 if on the left, and
    /// 0 for a timetable that has one point for both sides. `calls` are stops with the places
    /// before and after them.
    pub fn kerb<'s>(&self, calls: impl Iterator<Item = (Point, &'s Surroundings, Point)>) -> f64 {
        // A timetable too small to tell is taken to keep right, as most of the world does.
        let (mut rightward, mut votes) = (1.0, 2.0);
        for (before, stop, after) in calls {
            let Some(snap) = stop.snaps.first().filter(|snap| snap.distance < ROADSIDE) else {
                continue;
            };
            let [east, north] = Plane::around(before).place(after);
            // Where a line turns back, its neighbours do not tell which way it passes a stop.
            if before.distance(after) < before.distance(stop.point).max(after.distance(stop.point))
            {
                continue;
            }
            for sighting in Sighting::both(self.network.lines(), stop.point, snap) {
                let ahead = sighting.direction[0] * east + sighting.direction[1] * north;
                if ahead > 0.7 * east.hypot(north) && self.network.weight(sighting.link).is_some() {
                    rightward += (sighting.rightward / 2.0).clamp(-1.0, 1.0);
                    votes += 1.0;
                }
            }
        }
        rightward / votes
    }

    /// The candidates of a stop, given what [`Self::kerb`] found.
    pub fn observe(&self, stop: &Surroundings, kerb: f64) -> Observation {
        let habits = Habits::of(self.mode);
        Observation::new(self.network, stop.point, &stop.snaps, |sighting| {
            let (edge, offset) = (sighting.link / 2, habits.offset(sighting.distance));
            let offset = match stop.named.contains(&edge) {
                true => offset / 2.0,
                false if stop.named.is_empty() => offset,
                false => offset + OTHER_NAME,
            };
            let across = (-sighting.rightward * kerb.signum() / HALF_ROAD).clamp(0.0, 1.0);
            metres(offset + WRONG_SIDE * across * kerb.abs())
                + self.network.mode.ways.stop_cost(edge)
        })
    }
}
