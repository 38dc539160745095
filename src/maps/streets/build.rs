//! Makes the street graph of a map, and writes it part by part so that little is held at once.

use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::network::Network;
use super::restrictions::Bans;
use super::selection::Streets;
use super::turns::{self, Compass};
use super::{Edge, FILE, FORMAT, Summary, Turn};
use crate::formats::container::Writer;
use crate::maps::Progress;
use crate::maps::components::Components;
use crate::maps::geo::Point;
use crate::maps::lines::Lines;
use crate::maps::osm::{Extract, Source};
use crate::maps::profile::Profile;

/// What went into a graph.
#[derive(Clone, Copy, Debug)]
pub struct Report {
    pub edges: usize,
    /// Nodes of streets that the map lacks. The streets have gaps there.
    pub missing_nodes: usize,
    /// The turn restrictions that apply.
    pub restrictions: usize,
}

/// Writes the graph for `profile` into `folder`.
pub fn build(
    source: &Source,
    profile: &Profile,
    folder: &Path,
    progress: Progress,
) -> Result<Report> {
    let map = Extract::load(source, &Streets::new(profile), &|share| {
        progress(0.6 * share)
    })?;
    let missing = map.points.iter().filter(|&&point| point == Point::MISSING);
    let missing_nodes = missing.count();
    ensure!(
        missing_nodes == 0 || missing_nodes < map.points.len(),
        "the map holds none of its streets' nodes; it is truncated, or was saved without them"
    );
    let mut network = Network::new(map)?;
    let bans = Bans::new(&network);
    progress(0.7);

    let mut writer = Writer::create(&folder.join(FILE), FORMAT)?;
    let summary = Summary {
        vertices: network.vertices.len() as u32,
        has_turn_costs: profile.has_turn_costs().into(),
        follows_traffic: profile.follows_traffic.into(),
    };
    writer.value("summary", &summary)?;
    let edges = network.edges.len();
    let node_ids = std::mem::take(&mut network.map.node_ids);
    let write = || {
        let nodes = (0..edges as u32).flat_map(|edge| network.nodes(edge));
        writer.collect("node_ids", nodes.map(move |&node| node_ids[node as usize]))?;
        write_edges(&mut writer, &network)?;
        progress(0.75);
        Lines::write(&mut writer, "lines", edges, |edge| network.points(edge))
    };
    let (written, compass) = rayon::join(write, || Compass::new(&network, profile));
    written?;
    progress(0.85);
    (network.map.points, network.map.way_nodes) = Default::default();
    let turns = turns::all(&network, profile, &bans, &compass);
    drop((network, compass));
    progress(0.9);
    let copies = bans.copies.iter().map(|path| path[path.len() - 1]);
    writer.collect("copies", copies)?;
    let find = || Components::find(&turns, |turn: &Turn| turn.to);
    let (components, written) = rayon::join(find, || turns.write(&mut writer, "turns"));
    written?;
    write_components(&mut writer, components, edges)?;
    writer.finish()?;
    progress(1.0);
    Ok(Report {
        edges,
        missing_nodes,
        restrictions: bans.applied,
    })
}

fn write_edges(writer: &mut Writer, network: &Network) -> Result<()> {
    let ways = network.map.ways.iter();
    writer.collect("ways", ways.map(|(id, street)| street.kind.stored(*id)))?;
    let edges = (0..network.edges.len() as u32).into_par_iter();
    let lengths: Vec<f64> = edges.map(|edge| network.metres(edge)).collect();
    let mut way_lengths = vec![0.0; network.map.ways.len()];
    let edges = network.edges.iter().zip(&lengths).map(|(edge, metres)| {
        way_lengths[edge.way as usize] += metres;
        Edge {
            ends: edge.ends,
            way: edge.way,
            length: (metres * 10.0 + 0.5) as u32,
        }
    });
    writer.collect("edges", edges)?;
    let costs = (0..2 * lengths.len() as u32).map(|link| {
        let way_length = way_lengths[network.way(link) as usize];
        let cost = network.cost(link, lengths[link as usize / 2], way_length);
        [cost.weight, cost.duration]
    });
    writer.collect("costs", costs)
}

fn write_components(writer: &mut Writer, components: Components, edges: usize) -> Result<()> {
    let Components { of_node, sizes } = components;
    // Each closed link is a component of its own, so only those that an edge names are kept.
    let (mut renumbered, mut kept) = (vec![None; sizes.len()], Vec::new());
    let of_edge = of_node[..2 * edges].chunks_exact(2).map(|links| {
        let larger = std::cmp::max_by_key(links[0], links[1], |&it| sizes[it as usize]) as usize;
        *renumbered[larger].get_or_insert_with(|| {
            kept.push(sizes[larger]);
            kept.len() as u32 - 1
        })
    });
    writer.collect("components", of_edge)?;
    writer.section("component_sizes", &kept)
}
