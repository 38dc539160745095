//! Makes the pedestrian graph from a map.

mod areas;

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use serde::Serialize;

use super::divided::{self, Halves};
use super::draft::Draft;
use super::edge::{Kind, Traits};
use super::junction::{self, Arm};
use super::outline::Outline;
use super::tags::{Shape, Spot, Walkway, Walkways};
use crate::maps::elevation::Terrain;
use crate::maps::geo::{Plane, Point};
use crate::maps::groups::Groups;
use crate::maps::osm::{Extract, Source};
use crate::maps::polygons::{Ring, WithMembers};
use crate::maps::{NONE, Progress};
use areas::Area;

/// For steps whose number the map does not give.
const STEPS_PER_METRE: f64 = 2.0;

type Map = Extract<WithMembers<Walkways>>;

/// The size of a graph.
#[derive(Debug, Serialize)]
pub struct Report {
    pub nodes: usize,
    pub edges: usize,
    pub crossings: usize,
    pub areas: usize,
    /// Edges that lie on no elevation tile, or in a void; absent if no tiles are given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edges_without_height: Option<usize>,
}

/// Writes the pedestrian graph of a map into `folder`.
pub fn build(
    source: &Source,
    terrain: Option<Terrain>,
    folder: &Path,
    progress: Progress,
) -> Result<Report> {
    let map = WithMembers::load(source, Walkways, &|share| progress(0.45 * share))?;
    let mut builder = Builder::new(map);
    progress(0.55);
    builder.add_junctions();
    progress(0.65);
    builder.add_ways();
    builder.add_areas();
    let mut draft = builder.finish()?;
    progress(0.75);
    let edges_without_height = terrain.map(|it| draft.add_heights(it)).transpose()?;
    progress(0.85);
    draft.write(folder)?;
    let edges = draft.edges.iter();
    Ok(Report {
        nodes: draft.nodes.len(),
        edges: edges.len(),
        crossings: edges.filter(|it| it.traits.kind().is_crossing()).count(),
        areas: draft.areas.len(),
        edges_without_height,
    })
}

/// Where a way or an area leaves a junction.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct End {
    /// The position in `Builder::ways`.
    way: u32,
    angle: f32,
    /// Its position in `Builder::sides`.
    slot: u32,
}

struct Builder {
    points: Vec<Point>,
    /// The nodes of ways; those of outlines are added.
    runs: Vec<u32>,
    /// The ways, then the areas.
    ways: Vec<Walkway>,
    /// The runs of nodes between junctions, each with its position in `ways`.
    stretches: Vec<(u32, Range<u32>)>,
    areas: Vec<Area>,
    /// For each node of the map its junction, or `NONE`.
    junction_of: Vec<u32>,
    /// The node of each junction, and what the map says of it.
    junctions: Vec<(u32, Spot)>,
    /// The nodes that ways start from: two entries for each stretch, then one for each exit of
    /// an area.
    sides: Vec<[u32; 2]>,
    draft: Draft,
}

impl Builder {
    fn new(map: Map) -> Self {
        let (mut ways, mut pieces, mut areas) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (_, way)) in (0..).zip(&map.ways) {
            let Some(way) = *way else { continue };
            let nodes = &map.way_nodes[index];
            if let Shape::Area = way.shape
                && let Some(ring) = Ring::closed(nodes, false, &map.points)
            {
                let (rings, traits) = (vec![ring], way.traits);
                areas.push(Area { rings, traits });
                continue;
            }
            let mut start = map.way_nodes.starts[index as usize];
            for piece in nodes.split(|&node| map.points[node as usize] == Point::MISSING) {
                let end = start + piece.len() as u32;
                pieces.extend((piece.len() > 1).then_some((ways.len() as u32, start..end)));
                start = end + 1;
            }
            ways.push(way);
        }
        areas.extend(map.relations.iter().filter_map(|(_, polygon)| {
            let (rings, traits) = (polygon.rings(&map)?, polygon.data);
            Some(Area { rings, traits })
        }));
        let spots = map.nodes.iter();
        let spots: Vec<(u32, Spot)> = spots.filter_map(|it| Some((it.index?, it.data))).collect();
        let mut builder = Self {
            junction_of: vec![NONE; map.points.len()],
            points: map.points,
            runs: map.way_nodes.items,
            ways,
            stretches: Vec::new(),
            areas,
            junctions: Vec::new(),
            sides: Vec::new(),
            draft: Draft::default(),
        };
        drop((map.ways, map.node_ids, map.nodes));
        builder.find_junctions(&pieces, &spots);
        builder.split(pieces);
        builder
    }

    fn run(&self, run: &Range<u32>) -> &[u32] {
        &self.runs[run.start as usize..run.end as usize]
    }

    /// A junction is where a walkable way ends, meets anything else, or passes a spot.
    fn find_junctions(&mut self, pieces: &[(u32, Range<u32>)], spots: &[(u32, Spot)]) {
        const ONE_WAY: u8 = 1;
        const ONE_AREA: u8 = 2;
        const JUNCTION: u8 = 3;
        let mut uses = vec![0; self.points.len()];
        let mut count = |node: u32, first: u8| {
            let uses = &mut uses[node as usize];
            *uses = if *uses == 0 { first } else { JUNCTION };
        };
        for node in self.areas.iter().flat_map(Area::nodes) {
            count(node, ONE_AREA);
        }
        let is_walkable = |piece: &&(u32, _)| self.ways[piece.0 as usize].is_walkable();
        for (_, run) in pieces.iter().filter(is_walkable) {
            let nodes = self.run(run);
            for &node in nodes.iter().chain([&nodes[0], &nodes[nodes.len() - 1]]) {
                count(node, ONE_WAY);
            }
        }
        let others = pieces.iter().filter(|piece| !is_walkable(piece));
        for &node in others.flat_map(|(_, run)| self.run(run)) {
            count(node, 0);
        }
        for &(node, _) in spots {
            if uses[node as usize] == ONE_WAY {
                uses[node as usize] = JUNCTION;
            }
        }
        // Numbering them along the ways keeps neighbours close in memory.
        let on_areas = self.areas.iter().flat_map(Area::nodes);
        for node in self.runs.iter().copied().chain(on_areas) {
            if std::mem::take(&mut uses[node as usize]) == JUNCTION {
                self.junction_of[node as usize] = self.junctions.len() as u32;
                self.junctions.push((node, Spot::default()));
            }
        }
        for &(node, spot) in spots {
            let junction = self.junction_of[node as usize] as usize;
            if let Some(junction) = self.junctions.get_mut(junction) {
                junction.1 = spot;
            }
        }
    }

    fn is_junction(&self, node: u32) -> bool {
        self.junction_of[node as usize] != NONE
    }

    fn split(&mut self, pieces: Vec<(u32, Range<u32>)>) {
        for (way, run) in pieces {
            let mut start = run.start;
            for position in run.start + 1..run.end {
                if position + 1 == run.end || self.is_junction(self.runs[position as usize]) {
                    self.stretches.push((way, start..position + 1));
                    start = position;
                }
            }
        }
    }

    /// The junction and the `End` of everything that leaves one, in the order of `sides`.
    fn ends(&mut self) -> Vec<(u32, End)> {
        let slots = (0..2 * self.stretches.len() as u32).into_par_iter();
        let of_ways = slots.map(|slot| {
            let (way, ref run) = self.stretches[slot as usize / 2];
            let [node, next] = match slot % 2 {
                0 => [run.start, run.start + 1],
                _ => [run.end - 1, run.end - 2],
            }
            .map(|position| self.runs[position as usize] as usize);
            let [east, north] = Plane::around(self.points[node]).place(self.points[next]);
            let angle = (north as f32).atan2(east as f32);
            (self.junction_of[node], End { way, angle, slot })
        });
        let mut ends: Vec<(u32, End)> = of_ways.collect();
        for area in &self.areas {
            let (way, outline) = (
                self.ways.len() as u32,
                Outline::new(&area.corners(&self.points)),
            );
            let (shape, traits) = (Shape::Area, area.traits);
            self.ways.push(Walkway { shape, traits });
            for (corner, node) in area.nodes().enumerate().filter(|it| self.is_junction(it.1)) {
                let (angle, slot) = (outline.inward(corner) as f32, ends.len() as u32);
                ends.push((self.junction_of[node as usize], End { way, angle, slot }));
            }
        }
        ends
    }

    fn add_junctions(&mut self) {
        let ends = self.ends();
        self.sides = vec![[NONE; 2]; ends.len()];
        let at_junctions = ends.iter().copied().filter(|end| end.0 != NONE);
        let by_junction = Groups::by_key(self.junctions.len(), at_junctions);
        drop(ends);
        let mut arms = Vec::new();
        for (index, (node, spot)) in (0..).zip(std::mem::take(&mut self.junctions)) {
            arms.extend(by_junction[index].iter().map(|end| Arm {
                angle: end.angle.into(),
                way: self.ways[end.way as usize],
                sides: [NONE; 2],
            }));
            let plane = Plane::around(self.points[node as usize]);
            junction::add(&mut self.draft, &plane, spot, &mut arms);
            for (arm, end) in arms.drain(..).zip(&by_junction[index]) {
                self.sides[end.slot as usize] = arm.sides;
            }
        }
    }

    fn segments(&self, run: &Range<u32>) -> impl Iterator<Item = [Point; 2]> {
        let point = |node: u32| self.points[node as usize];
        self.run(run)
            .windows(2)
            .map(move |ends| [point(ends[0]), point(ends[1])])
    }

    fn metres(&self, run: &Range<u32>) -> f64 {
        self.segments(run).map(|[from, to]| from.distance(to)).sum()
    }

    fn add_ways(&mut self) {
        let (stretches, mut slot) = (std::mem::take(&mut self.stretches), 0);
        let halves = stretches
            .iter()
            .map(|(way, run)| (self.ways[*way as usize].traits, run));
        let halves = halves.filter(|(traits, _)| divided::is_candidate(*traits));
        let halves =
            Halves::new(halves.flat_map(|(traits, run)| {
                self.segments(run).map(move |ends| (ends, traits.road()))
            }));
        for stretches in stretches.chunk_by(|a, b| a.0 == b.0) {
            let whole = self.ways[stretches[0].0 as usize];
            let mut counts = self.counts(whole.traits, stretches).into_iter();
            for (_, run) in stretches {
                let mut way = whole;
                way.traits.count = counts.next().unwrap_or(0);
                if let Some(middle) = self.segments(run).nth((run.len() - 1) / 2) {
                    halves.clear_median(&mut way, middle);
                }
                self.add_stretch(way, run, [self.sides[slot], self.sides[slot + 1]]);
                slot += 2;
            }
        }
        self.sides.drain(..slot);
    }

    /// Shares the steps of a flight, or the halves of a lift, among its stretches.
    fn counts(&self, traits: Traits, stretches: &[(u32, Range<u32>)]) -> Vec<u16> {
        if !matches!(traits.kind(), Kind::Steps | Kind::Lift) {
            return Vec::new();
        }
        let lengths = stretches.iter().map(|(_, run)| self.metres(run) + 1e-6);
        let metres: f64 = lengths.clone().sum();
        let total = match traits.count {
            0 => (metres * STEPS_PER_METRE).max(3.0),
            count => count.into(),
        };
        let share = |(passed, given): &mut (f64, u16), length: f64| {
            *passed += length;
            let due = (total * *passed / metres).round() as u16;
            Some(due - std::mem::replace(given, due))
        };
        lengths.scan((0.0, 0), share).collect()
    }

    fn add_stretch(&mut self, way: Walkway, run: &Range<u32>, [start, end]: [[u32; 2]; 2]) {
        let Walkway { shape, traits } = way;
        // Seen from its end, the sides of a way are swapped.
        let [left, right] = [[start[0], end[1]], [start[1], end[0]]];
        let mut add =
            |ends, traits, offset| self.draft.add_along(ends, traits, run.clone(), offset);
        match shape {
            Shape::Road([on_left, on_right]) => {
                let offset = traits.road().half_width();
                let side = |kind, flag| {
                    let is_pair = on_left.is_some() && on_right.is_some();
                    traits.with_kind(kind).with_flag(flag, is_pair)
                };
                if let Some(kind) = on_left {
                    add(left, side(kind, Traits::LEFT_OF_PAIR), offset);
                }
                if let Some(kind) = on_right {
                    add(right, side(kind, Traits::RIGHT_OF_PAIR), -offset);
                }
            }
            Shape::Line { has_ramp: true, .. } => {
                add(left, traits, 0.0);
                let mut ramp = traits.with_kind(Kind::Ramp);
                (ramp.incline, ramp.flags) = (0, ramp.flags & !Traits::NO_WHEELCHAIR);
                add(left, ramp, 0.0);
            }
            Shape::Line { .. } | Shape::Area => add(left, traits, 0.0),
        }
    }

    fn finish(mut self) -> Result<Draft> {
        drop(self.junction_of);
        self.draft.measure(&self.runs, &self.points)?;
        Ok(self.draft)
    }
}
