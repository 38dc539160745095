//! `report.json`: how many hops follow the map, and why the others are straight lines.

use std::collections::BTreeMap;

use serde::Serialize;

use super::file::Hop;

/// Why a hop is a straight line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    /// The map has no street or track around one of its stops.
    OutsideMap,
    /// One of its stops is too far from the ways of its mode.
    NoWayNearby,
    /// The ways at its stops are not joined, or only by an absurd detour.
    NoRoute,
    /// Its mode follows no ways, as aircraft do.
    NoNetwork,
}

impl Gap {
    pub const ALL: [Self; 4] = [
        Self::OutsideMap,
        Self::NoWayNearby,
        Self::NoRoute,
        Self::NoNetwork,
    ];
}

/// A hop counts once for each stop sequence that has it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Counts {
    pub sequences: usize,
    pub hops: usize,
    pub matched: usize,
    pub straight: usize,
    pub causes: BTreeMap<Gap, usize>,
}

impl Counts {
    fn add(&mut self, hops: &[Hop]) {
        self.sequences += 1;
        self.hops += hops.len();
        for gap in hops.iter().filter_map(|hop| hop.gap()) {
            self.straight += 1;
            *self.causes.entry(gap).or_default() += 1;
        }
        self.matched = self.hops - self.straight;
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub total: Counts,
    /// The distinct hops, each of which is stored once.
    pub stored_hops: usize,
    pub modes: BTreeMap<&'static str, Counts>,
    pub feeds: BTreeMap<String, Counts>,
}

impl Report {
    pub(super) fn add(&mut self, feed: &str, mode: &'static str, hops: &[Hop]) {
        self.total.add(hops);
        self.modes.entry(mode).or_default().add(hops);
        self.feeds.entry(feed.to_owned()).or_default().add(hops);
    }
}
