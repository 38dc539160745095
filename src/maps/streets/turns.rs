//! The turns of every state, with their costs.

use rayon::prelude::*;

use super::Turn;
use super::driving_side::DrivingSides;
use super::network::Network;
use super::restrictions::Bans;
use crate::maps::groups::Groups;
use crate::maps::profile::{Profile, Side};

/// The weight, in tenths of a second, of entering a way that is closed to through traffic.
const RESTRICTED_ENTRY: u16 = 32_767;

struct Turner<'a, 'p> {
    network: &'a Network<'p>,
    profile: &'a Profile,
    bans: &'a Bans,
    compass: &'a Compass,
    /// Seconds for the angle itself and for oncoming traffic, by degrees from -180 to 180.
    by_angle: Vec<[f32; 2]>,
}

/// All that turns need of the geometry. It is empty where turns are free.
#[derive(Default)]
pub struct Compass {
    /// By link.
    headings: Vec<f32>,
    /// By vertex.
    sides: Vec<Side>,
}

impl Compass {
    pub fn new(network: &Network, profile: &Profile) -> Self {
        if !profile.has_turn_costs() {
            return Self::default();
        }
        let inferred = DrivingSides::infer(network);
        let sides = (0..network.vertices.len() as u32)
            .into_par_iter()
            .map(|vertex| {
                let node = network.first_node(network.exits[vertex][0]);
                let given = profile.turns.driving_side;
                given.unwrap_or_else(|| inferred.at(network.map.points[node as usize]))
            });
        let links = (0..2 * network.edges.len() as u32).into_par_iter();
        Self {
            headings: links.map(|link| network.heading(link)).collect(),
            sides: sides.collect(),
        }
    }
}

/// Reads no nodes of the map, so these can be freed first.
pub fn all(network: &Network, profile: &Profile, bans: &Bans, compass: &Compass) -> Groups<Turn> {
    let (links, rules) = (2 * network.edges.len(), &profile.turns);

    let angles = (-180..=180i16).map(f32::from);
    let by_angle = angles.map(|angle| [rules.by_angle(angle), rules.for_oncoming(angle)]);
    let turner = Turner {
        network,
        profile,
        bans,
        compass,
        by_angle: by_angle.collect(),
    };
    Groups::generate(links + bans.copies.len(), |state, turns| {
        turner.add_turns(state, turns)
    })
}

impl Turner<'_, '_> {
    fn add_turns(&self, state: u32, turns: &mut Vec<Turn>) {
        let (network, link) = (self.network, self.bans.link(state));
        if !network.is_open(link) {
            return;
        }
        let (vertex, back, before) = (network.head(link), link ^ 1, turns.len());
        let (rules, direction) = (network.vertices[vertex as usize], link as usize % 2);
        let is_restricted = |link: u32| network.kind(link).rules.is_restricted[link as usize % 2];
        let turn = |exit: u32, seconds: f32| {
            let midway = rules.midway_delay * u16::from(network.goes_on(link, exit));
            let duration = ((seconds * 10.0) as u16)
                .saturating_add(rules.delay[direction])
                .saturating_add(midway);
            let enters = is_restricted(exit) && !is_restricted(link);
            Some(Turn {
                to: self.bans.after(state, exit)?,
                duration,
                weight: duration.saturating_add(RESTRICTED_ENTRY * u16::from(enters)),
            })
        };
        let exits = network.successors(link).filter(|&exit| exit != back);
        turns.extend(
            exits
                .clone()
                .filter_map(|exit| turn(exit, self.seconds(link, exit))),
        );
        // One may turn round where the two-way road ends, or where there is room made for it.
        let is_only_two_way = || exits.clone().all(|exit| !network.is_open(exit ^ 1));
        if network.is_open(back)
            && (turns.len() == before || rules.is_turning_place || is_only_two_way())
        {
            turns.extend(turn(back, self.profile.turns.for_u_turn()));
        }
    }

    fn seconds(&self, link: u32, exit: u32) -> f32 {
        let (network, rules) = (self.network, &self.profile.turns);
        let is_junction = network.exits[network.head(link)].len() > 2;
        let is_bend = rules.counts_bends() && !network.goes_on(link, exit);
        let Compass { headings, sides } = self.compass;
        if headings.is_empty() || !(is_junction || is_bend) {
            return 0.0;
        }
        // The other heading points back along the way in, so going straight on gives 180.
        let change = headings[exit as usize] - headings[link as usize ^ 1];
        let rightward = (change + 360.5) as usize % 360;

        let [turning, waiting] = match sides[network.head(link) as usize] {
            Side::Right => self.by_angle[rightward],
            Side::Left => self.by_angle[360 - rightward],
        };
        let is_circling = network.kind(link).is_roundabout() || network.kind(exit).is_roundabout();
        turning + waiting * f32::from(is_junction && !is_circling)
    }
}
