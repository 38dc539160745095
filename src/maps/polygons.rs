//! Areas of the map: closed ways, and multipolygons with their rings put together.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::Progress;
use super::geo::{Plane, Point};
use super::osm::{Block, Extract, Node, ObjectType, Relation, Selection, Source, Way};

/// A multipolygon that a selection picked.
pub struct Multipolygon<T> {
    pub data: T,
    /// The ids of its ways, and whether each borders a hole.
    members: Vec<(i64, bool)>,
}

/// A closed line, with the inside of its area on the left. The first node is not repeated.
pub struct Ring {
    /// Positions in [`Extract::points`].
    pub nodes: Vec<u32>,
    pub is_hole: bool,
}

/// Extends a selection of multipolygons to their ways, which mostly have no tags of their own.
pub struct WithMembers<S> {
    selection: S,
    ways: HashSet<i64>,
}

impl<S: Selection> Selection for WithMembers<S> {
    type Node = S::Node;
    /// Nothing for a way that is only a member.
    type Way = Option<S::Way>;
    type Relation = Multipolygon<S::Relation>;

    fn node(&self, node: Node, is_on_way: bool) -> Option<S::Node> {
        self.selection.node(node, is_on_way)
    }

    fn ways(&self, block: &Block) -> impl FnMut(Way) -> Option<Self::Way> {
        let mut judge = self.selection.ways(block);
        move |way| Some(judge(way)).filter(|data| data.is_some() || self.ways.contains(&way.id))
    }

    fn relation(&self, relation: Relation) -> Option<Self::Relation> {
        let is_area = relation.tags.is("type", "multipolygon");
        let data = is_area.then(|| self.selection.relation(relation))??;
        let ways = relation.members();
        let ways = ways.filter(|member| member.object_type == ObjectType::Way);
        let mut members: Vec<_> = ways.map(|way| (way.id, way.role == "inner")).collect();
        members.sort_unstable();
        members.dedup_by_key(|member| member.0);
        Some(Multipolygon { data, members })
    }
}

impl<S: Selection> WithMembers<S> {
    /// Reads what `selection` picks. Relations normally end the file, and are read from there
    /// first; where that misses some, the map is read a second time.
    pub fn load(source: &Source, selection: S, progress: Progress) -> Result<Extract<Self>> {
        let ways = HashSet::default();
        let mut this = Self { selection, ways };
        for index in (0..source.block_count()).rev() {
            let block = source.block(index)?;
            let picked = block.relations().filter_map(|it| this.relation(it));
            let members: Vec<_> = picked.flat_map(|polygon| polygon.members).collect();
            this.ways.extend(members.iter().map(|member| member.0));
            if block.relations().len() < block.len() {
                break;
            }
        }
        let extract = Extract::load(source, &this, progress)?;
        let known = this.ways.len();
        let members = extract.relations.iter().flat_map(|(_, it)| &it.members);
        this.ways.extend(members.map(|member| member.0));
        if this.ways.len() == known {
            return Ok(extract);
        }
        drop(extract);
        Extract::load(source, &this, progress)
    }
}

impl Ring {
    /// The ring of a line that ends where it starts, if the map has all its nodes.
    pub fn closed(line: &[u32], is_hole: bool, points: &[Point]) -> Option<Self> {
        let (last, nodes) = line.split_last()?;
        let is_whole = |node: &u32| points[*node as usize] != Point::MISSING;
        if nodes.len() < 3 || nodes[0] != *last || !nodes.iter().all(is_whole) {
            return None;
        }
        let nodes = nodes.to_vec();
        let mut ring = Self { nodes, is_hole };
        if (ring.area(points) < 0.0) != is_hole {
            ring.nodes.reverse();
        }
        Some(ring)
    }

    /// Square metres, negative for a hole.
    pub fn area(&self, points: &[Point]) -> f64 {
        self.triangles(points).map(|(area, _)| area).sum()
    }

    /// The centre of gravity.
    pub fn centre(&self, points: &[Point]) -> Point {
        let (plane, total) = (self.plane(points), self.area(points));
        if total.abs() < 0.01 {
            return plane.origin;
        }
        let weighted = |[x, y]: [f64; 2], (area, [east, north]): (f64, [f64; 2])| {
            [x + east * area / total, y + north * area / total]
        };
        plane.point(self.triangles(points).fold([0.0; 2], weighted))
    }

    fn plane(&self, points: &[Point]) -> Plane {
        Plane::around(points[self.nodes[0] as usize])
    }

    /// The signed area and the centre of each triangle in a fan from the first node.
    fn triangles(&self, points: &[Point]) -> impl Iterator<Item = (f64, [f64; 2])> {
        let plane = self.plane(points);
        self.nodes.windows(2).map(move |ends| {
            let [[ax, ay], [bx, by]] = [0, 1].map(|end| plane.place(points[ends[end] as usize]));
            (
                (ax * by - ay * bx) / 2.0,
                [(ax + bx) / 3.0, (ay + by) / 3.0],
            )
        })
    }
}

impl<T> Multipolygon<T> {
    /// The nodes of its remaining ways, if the map lacks a way or a node of it.
    pub fn remains<S: Selection>(&self, extract: &Extract<S>) -> Option<Vec<u32>> {
        let ways = self
            .members
            .iter()
            .map(|member| extract.way_index(member.0));
        let nodes = ways
            .clone()
            .flatten()
            .flat_map(|way| &extract.way_nodes[way]);
        let is_missing = |&node: &u32| extract.points[node as usize] == Point::MISSING;
        let is_cut = ways.clone().any(|way| way.is_none()) || nodes.clone().any(is_missing);
        is_cut.then(|| nodes.copied().collect())
    }

    /// Its rings; nothing if one is open or not wholly on the map, or if all are holes.
    pub fn rings<S: Selection>(&self, extract: &Extract<S>) -> Option<Vec<Ring>> {
        let mut lines = Vec::new();
        let mut by_end = HashMap::<u32, SmallVec<[usize; 2]>>::default();
        for &(id, is_hole) in &self.members {
            let nodes = &extract.way_nodes[extract.way_index(id)?];
            for end in [nodes.first()?, nodes.last()?] {
                by_end.entry(*end).or_default().push(lines.len());
            }
            lines.push(Some((nodes, is_hole)));
        }
        let mut rings = Vec::new();
        for first in 0..lines.len() {
            let Some((nodes, is_hole)) = lines[first].take() else {
                continue;
            };
            let mut line = nodes.to_vec();
            while let Some(end) = line.last().copied().filter(|&end| end != line[0]) {
                let meeting = by_end.get_mut(&end)?;
                let mut meeting = std::iter::from_fn(|| meeting.pop());
                match meeting.find_map(|next| lines[next].take())?.0 {
                    [start, rest @ ..] if *start == end => line.extend(rest),
                    backward => line.extend(backward.iter().rev().skip(1)),
                }
            }
            rings.push(Ring::closed(&line, is_hole, &extract.points)?);
        }
        rings.iter().any(|ring| !ring.is_hole).then_some(rings)
    }
}
