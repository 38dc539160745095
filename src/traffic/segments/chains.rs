//! Which links are inside junctions, and how the others are merged and split into segments.

use super::network::Network;
use crate::maps::NONE;
use crate::maps::groups::Groups;

// Lengths in centimetres.
const SHORTEST: u32 = 500;
const TOO_LONG: u32 = 100_000;
const LONGEST_TURN_CHANNEL: u64 = 20_000;
const LONGEST_CROSSING: u64 = 3_200;

/// What a segment has of a link, in centimetres from the link's start.
#[derive(Clone, Copy)]
pub struct Piece {
    pub link: u32,
    pub from: u32,
    pub to: u32,
}

/// The open links, joined wherever just two edges meet and `may_join` agrees.
fn chains(network: &Network, may_join: impl Fn(u32, u32) -> bool) -> Groups<u32> {
    let next = network.links().map(|link| {
        // A local side road does not interrupt a larger one.
        let is_local = |link| network.road(link).level == 2;
        let mut onward = network.onward(link);
        let mut onward = std::iter::from_fn(|| onward.find(|&it| is_local(link) || !is_local(it)));
        let only = onward.next().filter(|_| onward.next().is_none());
        let only = only.filter(|&it| {
            network.is_open(link)
                && network.is_open(it)
                && network.road(it).level == network.road(link).level
                && network.head(it) != network.tail(link)
                && may_join(link, it)
        });
        only.unwrap_or(NONE)
    });
    let next: Vec<u32> = next.collect();
    let mut is_first = vec![true; next.len()];
    for &link in next.iter().filter(|&&link| link != NONE) {
        is_first[link as usize] = false;
    }
    let firsts = network.links().filter(|&link| is_first[link as usize]);
    let (mut chains, mut is_taken) = (Groups::default(), vec![false; next.len()]);
    // What is left for the second pass are rings.
    for first in firsts.chain(network.links()) {
        if network.is_open(first) && !is_taken[first as usize] {
            let links = std::iter::successors(Some(first), |&it| next.get(it as usize).copied());
            let take = |it: &mut bool| !std::mem::replace(it, true);
            chains.push(links.take_while(|&it| is_taken.get_mut(it as usize).is_some_and(take)));
        }
    }
    chains
}

/// Whether each link is part of a roundabout, a turn channel or the crossing of a divided road.
pub fn internal_links(network: &Network) -> Vec<bool> {
    let kind = |link| {
        let road = network.road(link);
        (road.is_roundabout, road.is_slip_road)
    };
    let chains = chains(network, |link, next| kind(link) == kind(next));
    let mut is_internal = vec![false; network.links().len()];
    for chain in (0..chains.len() as u32).map(|chain| &chains[chain]) {
        let length: u64 = chain.iter().map(|&it| u64::from(network.length(it))).sum();
        let (is_roundabout, is_slip_road) = kind(chain[0]);
        let is_turn_channel = is_slip_road
            && length <= LONGEST_TURN_CHANNEL
            && !chain.iter().any(|&link| network.has_exit_sign(link));
        let is_crossing = length <= LONGEST_CROSSING && crosses_divided_road(network, chain);
        for &link in chain {
            is_internal[link as usize] = is_roundabout || is_turn_channel || is_crossing;
        }
    }
    is_internal
}

/// Whether one can come down a one-way road, turn into the chain, and turn again into a one-way
/// road that leads back.
fn crosses_divided_road(network: &Network, chain: &[u32]) -> bool {
    let angle = |a: f32, b: f32| ((a - b + 540.0) % 360.0 - 180.0).abs();
    let carriageways = |end: u32, inward: u32| {
        let one_way = network.onward(end).filter(move |&it| {
            network.is_open(it ^ inward)
                && !network.is_open(it ^ inward ^ 1)
                && !network.road(it).is_roundabout
        });
        let own = network.heading(end ^ 1);
        let headings = one_way.map(|it| network.heading(it));
        headings.filter(move |&it| (30.0..150.0).contains(&angle(it, own)))
    };
    let last = chain[chain.len() - 1];
    carriageways(chain[0] ^ 1, 1).any(|a| carriageways(last, 0).any(|b| angle(a, b) < 45.0))
}

/// The pieces of each segment.
pub fn segments(network: &Network, is_internal: &[bool]) -> Groups<Piece> {
    let is_left_out = |link: u32| {
        let is_turning_loop =
            network.road(link).level == 2 && network.tail(link) == network.head(link);
        is_internal[link as usize] || is_turning_loop
    };
    let chains = chains(network, |a, b| !is_left_out(a) && !is_left_out(b));
    let mut segments = Groups::default();
    for chain in (0..chains.len() as u32).map(|chain| &chains[chain]) {
        let mut rest = if is_left_out(chain[0]) { &[] } else { chain };
        while let Some(&link) = rest.first() {
            let sums = rest.iter().scan(0u32, |sum, &link| {
                *sum = sum.saturating_add(network.length(link));
                Some(*sum)
            });
            let fitting = sums.take_while(|&sum| sum < TOO_LONG).enumerate().last();
            let (last, length) = fitting.unwrap_or((0, network.length(link)));
            if length >= TOO_LONG {
                let parts = u64::from(length / TOO_LONG + 1);
                let cut = |part| (u64::from(length) * part / parts) as u32;
                for (from, to) in (0..parts).map(|part| (cut(part), cut(part + 1))) {
                    segments.push([Piece { link, from, to }]);
                }
            } else if length >= SHORTEST {
                segments.push(
                    rest[..=last]
                        .iter()
                        .map(|&link| Piece::whole(network, link)),
                );
            }
            rest = &rest[last + 1..];
        }
    }
    segments
}

impl Piece {
    pub fn whole(network: &Network, link: u32) -> Self {
        let (from, to) = (0, network.length(link));
        Self { link, from, to }
    }
}
