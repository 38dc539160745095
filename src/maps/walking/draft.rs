//! The pedestrian graph while it is being built, and its way into a file.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use petgraph::unionfind::UnionFind;
use rayon::prelude::*;

use super::edge::{Edge, Traits, centimetres};
use super::graph::{FILE, FORMAT};
use super::outline::Corner;
use crate::formats::container::Writer;
use crate::maps::elevation::Terrain;
use crate::maps::geo::{Plane, Point, length, line_length};
use crate::maps::groups::Groups;
use crate::maps::lines::Lines;
use crate::maps::spatial::{Bounds, SpatialIndex};

/// The nodes of the map that an edge follows, ends included, and how far to their left it runs.
#[derive(Clone)]
struct Course {
    nodes: Range<u32>,
    offset: f32,
}

#[derive(Default)]
pub struct Draft {
    pub nodes: Vec<Point>,
    pub edges: Vec<Edge>,
    courses: Vec<Course>,
    /// The points of the edges that follow the map. Straight ones have none.
    lines: Groups<Point>,
    pub areas: Groups<Corner>,
    pub area_traits: Vec<Traits>,
}

impl Draft {
    pub fn add_node(&mut self, point: Point) -> u32 {
        self.nodes.push(point);
        self.nodes.len() as u32 - 1
    }

    /// Adds an edge that no walk starts or ends on, such as a crossing.
    pub fn add_straight(&mut self, ends: [u32; 2], traits: Traits) {
        self.add_along(ends, traits, 0..0, 0.0);
    }

    /// Adds an edge `offset` metres to the left of a run in the list given to [`Self::measure`].
    pub fn add_along(&mut self, ends: [u32; 2], traits: Traits, nodes: Range<u32>, offset: f64) {
        self.edges.push(Edge {
            nodes: ends,
            traits,
            ..Edge::default()
        });
        let offset = offset as f32;
        self.courses.push(Course { nodes, offset });
    }

    /// Gives the edges their lines and lengths.
    pub fn measure(&mut self, runs: &[u32], points: &[Point]) -> Result<()> {
        let fits = self.edges.len().max(self.nodes.len()) < 1 << 31;
        ensure!(fits, "the map is too large: it has over 2³¹ edges");
        let courses = std::mem::take(&mut self.courses);
        self.lines = Groups::generate(courses.len(), |edge, line| {
            let Course { nodes, offset } = &courses[edge as usize];
            if nodes.is_empty() {
                return;
            }
            let [start, end] = ends(&self.nodes, &self.edges[edge as usize]);
            let run = &runs[nodes.start as usize..nodes.end as usize];
            line.push(start);
            for bend in run.windows(3) {
                let bend = [0, 1, 2].map(|index| points[bend[index] as usize]);
                line.extend(beside(bend, f64::from(*offset), [start, end]));
            }
            line.push(end);
        });
        let (lines, nodes) = (&self.lines, &self.nodes);
        self.edges
            .par_iter_mut()
            .enumerate()
            .for_each(|(index, edge)| {
                edge.length = centimetres(line_length(or_straight(
                    &lines[index as u32],
                    &ends(nodes, edge),
                )));
            });
        Ok(())
    }

    /// Gives the edges their ascent and descent, and counts those that have no height.
    pub fn add_heights(&mut self, mut terrain: Terrain) -> Result<usize> {
        let row = |edge: &Edge| (self.nodes[edge.nodes[0] as usize].lat_degrees() + 90.0) as u32;
        let rows = Groups::by_key(181, self.edges.iter().map(row).zip(0u32..));
        let mut unknown = 0;
        for row in 0..rows.len() as u32 {
            terrain.release_south_of(row as i32 - 91);
            let climbs = rows[row].par_iter().map(|&index| {
                let edge = &self.edges[index as usize];
                let ends = ends(&self.nodes, edge);
                let on_ground = !edge.traits.has(Traits::OFF_GROUND);
                terrain.climb(or_straight(&self.lines[index], &ends), on_ground)
            });
            for (climb, &index) in climbs.collect::<Result<Vec<_>>>()?.iter().zip(&rows[row]) {
                unknown += usize::from(climb.is_none());
                let rounded = |metres: f64| (metres * 100.0).round() as u32;
                self.edges[index as usize].climb = climb.unwrap_or_default().map(rounded);
            }
        }
        Ok(unknown)
    }

    /// Writes the sections that `WalkingGraph::open` reads.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let mut writer = Writer::create(&folder.join(FILE), FORMAT)?;
        let (written, (arcs, (components, lengths))) = rayon::join(
            || {
                writer.section("nodes", &self.nodes)?;
                writer.section("edges", &self.edges)?;
                let line = |edge| self.lines[edge].iter().copied();
                Lines::write(&mut writer, "lines", self.edges.len(), line)
            },
            || (self.arcs(), self.components()),
        );
        written?;
        arcs.write(&mut writer, "arcs")?;
        writer.section("components", &components)?;
        writer.section("components.lengths", &lengths)?;
        self.areas.write(&mut writer, "areas")?;
        writer.section("areas.traits", &self.area_traits)?;
        let areas = (0..self.areas.len() as u32).collect();
        SpatialIndex::write(&mut writer, "areas.index", areas, |&area| {
            Bounds::around(self.areas[area].iter().map(|corner| corner.point))
        })?;
        writer.finish()
    }

    fn arcs(&self) -> Groups<u32> {
        let tails = self.edges.iter().flat_map(|edge| edge.nodes);
        Groups::by_key(self.nodes.len(), tails.zip(0..))
    }

    /// The connected part of each node, and the centimetres of edges in each part.
    fn components(&self) -> (Vec<u32>, Vec<u32>) {
        let mut sets = UnionFind::<u32>::new(self.nodes.len());
        for edge in &self.edges {
            sets.union(edge.nodes[0], edge.nodes[1]);
        }
        let mut components = sets.into_labeling();
        let roots = (0..).zip(&components).filter(|(node, root)| node == *root);
        let roots: Vec<u32> = roots.map(|(node, _)| node).collect();
        for root in &mut components {
            *root = roots.partition_point(|other| other < root) as u32;
        }
        let mut lengths = vec![0u32; roots.len()];
        let edges = (0..).zip(&self.edges);
        for (_, edge) in edges.filter(|(index, _)| !self.lines[*index].is_empty()) {
            let total = &mut lengths[components[edge.nodes[0] as usize] as usize];
            *total = total.saturating_add(edge.length);
        }
        (components, lengths)
    }
}

fn ends(nodes: &[Point], edge: &Edge) -> [Point; 2] {
    edge.nodes.map(|node| nodes[node as usize])
}

fn or_straight<'a>(line: &'a [Point], ends: &'a [Point; 2]) -> &'a [Point] {
    if line.is_empty() { ends } else { line }
}

/// The point `offset` metres to the left of the middle of a bend. There is none close to the
/// street corners at the `ends`, where it would make a hook.
fn beside([before, here, after]: [Point; 3], offset: f64, ends: [Point; 2]) -> Option<Point> {
    if offset == 0.0 {
        return Some(here);
    }
    let plane = Plane::around(here);
    if ends
        .iter()
        .any(|&end| length(plane.place(end)) < 2.0 * offset.abs())
    {
        return None;
    }
    let unit = |vector: [f64; 2]| vector.map(|part| part / length(vector).max(1e-9));
    let ([ax, ay], [bx, by]) = (unit(plane.place(before)), unit(plane.place(after)));
    let ahead = [bx - ax, by - ay];
    // Half the length of `ahead` is the cosine of half the turn.
    let reach = offset / (length(ahead) / 2.0).max(0.5);
    let [east, north] = unit(ahead);
    Some(plane.point([-north * reach, east * reach]))
}
