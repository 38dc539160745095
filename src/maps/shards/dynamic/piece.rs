//! One shard in memory, and the handle of an object in it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use rayon::prelude::*;

use super::policy::Policy;
use crate::maps::geo::Point;
use crate::maps::groups::Groups;
use crate::maps::osm::ObjectType::{self, Node, Relation, Way};
use crate::maps::osm::sorted::sort_objects;
use crate::maps::osm::{Block, Object, Source, Tags};
use crate::maps::shards::ids::{Cursor, Ids};
use crate::maps::shards::{Area, Shard, trace};

/// An object's type, and its number among the piece's objects of that type.
pub type Place = (ObjectType, u32);

/// An object's type and id.
pub type Key = (ObjectType, i64);

/// A flag for each object of a piece, by type.
pub type Marks = [Vec<bool>; 3];

pub struct Piece {
    pub shard: Shard,
    blocks: Vec<Block>,
    /// For each type, the block and row of each visible object, sorted by id.
    rows: [Vec<[u32; 2]>; 3],
    ids: [Ids; 3],
    points: Vec<Point>,
    lines: Groups<Point>,
    /// Each way and relation after each of its nodes or members, sorted.
    users: OnceLock<Vec<(Key, Place)>>,
}

impl Piece {
    pub fn decode(shard: Shard, bytes: Vec<u8>, policy: &Policy) -> Result<Self> {
        let source = Source::from_bytes(&shard.file_name(), bytes)?;
        let indices = (0..source.block_count()).into_par_iter();
        let blocks = indices.map(|index| Ok(source.block(index)?.into_owned()));
        let blocks: Vec<Block> = blocks.collect::<Result<_>>()?;
        let rows = ObjectType::ALL.map(|object_type| {
            let mut rows = Vec::new();
            for (index, block) in (0..).zip(&blocks) {
                rows.extend((0..block.objects(object_type).len() as u32).map(|row| [index, row]));
            }
            sort_objects(&mut rows, |&[index, row]| {
                blocks[index as usize].object(object_type, row)
            });
            rows
        });
        let mut piece = Self::index(shard, blocks, rows);
        if let Some(filter) = &policy.filter {
            let mut kept = piece.mark(|place| filter(piece.object(place)));
            piece.mark_parts(Relation, &mut kept);
            piece.mark_parts(Way, &mut kept);
            for (rows, kept) in piece.rows.iter_mut().zip(kept) {
                let mut kept = kept.into_iter();
                rows.retain(|_| kept.next() == Some(true));
            }
            piece = Self::index(shard, piece.blocks, piece.rows);
        }
        let (mut lines, mut cursor) = (Groups::default(), Cursor::default());
        for way in piece.objects(Way).filter_map(Object::way) {
            let point = |id| Some(piece.points[piece.ids[0].position(id, &mut cursor)?]);
            lines.push(trace(way, point));
        }
        Ok(Self { lines, ..piece })
    }

    fn index(shard: Shard, blocks: Vec<Block>, rows: [Vec<[u32; 2]>; 3]) -> Self {
        let mut piece = Self {
            shard,
            blocks,
            rows,
            ids: Default::default(),
            points: Vec::new(),
            lines: Groups::default(),
            users: OnceLock::new(),
        };
        piece.ids = ObjectType::ALL.map(|object_type| {
            let mut ids = Ids::default();
            (piece.objects(object_type)).for_each(|object| _ = ids.push(object.id()));
            ids
        });
        let nodes = piece.objects(Node).filter_map(Object::node);
        piece.points = nodes.map(|node| node.point).collect();
        piece
    }

    pub fn places(&self, object_type: ObjectType) -> impl Iterator<Item = Place> + use<> {
        (0..self.rows[object_type as usize].len() as u32).map(move |index| (object_type, index))
    }

    pub fn objects(&self, object_type: ObjectType) -> impl Iterator<Item = Object<'_>> {
        self.places(object_type).map(|place| self.object(place))
    }

    #[inline]
    pub fn object(&self, (object_type, index): Place) -> Object<'_> {
        let [block, row] = self.rows[object_type as usize][index as usize];
        self.blocks[block as usize].object(object_type, row)
    }

    #[inline]
    pub fn points(&self, (object_type, index): Place) -> &[Point] {
        match object_type {
            Node => std::slice::from_ref(&self.points[index as usize]),
            Way => &self.lines[index],
            Relation => &[],
        }
    }

    /// A way's nodes or a relation's members.
    fn part_keys(&self, place: Place) -> impl Iterator<Item = Key> {
        let object = self.object(place);
        let nodes = object.way().into_iter().flat_map(|way| way.nodes);
        let members = object.relation().into_iter().flat_map(|it| it.members());
        (nodes.map(|&id| (Node, id))).chain(members.map(|it| (it.object_type, it.id)))
    }

    /// Those of them that are in the piece.
    pub fn parts(&self, place: Place) -> impl Iterator<Item = Place> {
        self.part_keys(place).filter_map(|(object_type, id)| {
            let index = self.ids[object_type as usize].position(id, &mut Cursor::default())?;
            Some((object_type, index as u32))
        })
    }

    /// The ways that have this node, and the relations that have this member.
    pub fn users(&self, key: Key) -> impl Iterator<Item = Place> {
        let users = self.users.get_or_init(|| {
            let all = self.places(Way).chain(self.places(Relation));
            let pairs = all.flat_map(|user| self.part_keys(user).map(move |part| (part, user)));
            let mut users: Vec<_> = pairs.collect();
            users.sort_unstable();
            users
        });
        let from = &users[users.partition_point(|pair| pair.0 < key)..];
        (from.iter()).map_while(move |&(part, user)| (part == key).then_some(user))
    }

    pub fn mark(&self, passes: impl Fn(Place) -> bool) -> Marks {
        ObjectType::ALL.map(|object_type| self.places(object_type).map(&passes).collect())
    }

    pub fn marked<'a>(&self, marks: &'a Marks) -> impl Iterator<Item = Place> + use<'a> {
        let all = ObjectType::ALL.map(|object_type| self.places(object_type));
        (all.into_iter().flatten()).filter(|&(of, index)| marks[of as usize][index as usize])
    }

    /// Marks the parts of the marked objects of a type, and so on for parts of that type.
    pub fn mark_parts(&self, object_type: ObjectType, marks: &mut Marks) {
        let mut open: Vec<Place> = self
            .marked(marks)
            .filter(|it| it.0 == object_type)
            .collect();
        while let Some(place) = open.pop() {
            let new = self.parts(place).filter(|&part| set(marks, part));
            open.extend(new.filter(|part| part.0 == object_type));
        }
    }

    /// The nodes in the area, the ways that touch it, and the relations above those.
    pub fn touching(&self, area: &Area) -> Marks {
        let mut marks = self.mark(|place| area.touches(self.points(place)));
        let (mut open, mut nested) = (Vec::new(), Vec::new());
        for relation in self.places(Relation) {
            for part in self.parts(relation) {
                match part {
                    (Relation, _) => nested.push((part, relation)),
                    (of, index) if marks[of as usize][index as usize] => open.push(relation),
                    _ => {}
                }
            }
        }
        nested.sort_unstable();
        while let Some(relation) = open.pop() {
            if set(&mut marks, relation) {
                let above = &nested[nested.partition_point(|pair| pair.0 < relation)..];
                open.extend(
                    above
                        .iter()
                        .map_while(|it| (it.0 == relation).then_some(it.1)),
                );
            }
        }
        marks
    }
}

/// Marks an object, and tells whether that is new.
fn set(marks: &mut Marks, (object_type, index): Place) -> bool {
    !std::mem::replace(&mut marks[object_type as usize][index as usize], true)
}

/// An object of a [`DynamicMap`](super::DynamicMap). It stays valid whatever is loaded later.
#[derive(Clone)]
pub struct Feature {
    pub(super) piece: Arc<Piece>,
    pub(super) place: Place,
}

impl Feature {
    pub(super) fn new(piece: &Arc<Piece>, place: Place) -> Self {
        let piece = Arc::clone(piece);
        Self { piece, place }
    }

    /// The object itself, with its metadata, and its nodes or members by id.
    pub fn object(&self) -> Object<'_> {
        self.piece.object(self.place)
    }

    pub fn object_type(&self) -> ObjectType {
        self.place.0
    }

    pub fn id(&self) -> i64 {
        self.object().id()
    }

    pub fn tags(&self) -> Tags<'_> {
        self.object().tags()
    }

    /// A node's position or a way's line, with [`Point::MISSING`] where the map lacks one.
    /// A relation has none.
    pub fn points(&self) -> &[Point] {
        self.piece.points(self.place)
    }

    /// A way's nodes in order, as far as the map has them.
    pub fn nodes(&self) -> Vec<Self> {
        let parts = self.piece.parts(self.place).filter(|_| self.place.0 == Way);
        parts.map(|part| Self::new(&self.piece, part)).collect()
    }
}

/// Its type and id, such as `w42`.
impl fmt::Debug for Feature {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{}{}",
            ['n', 'w', 'r'][self.place.0 as usize],
            self.id()
        )
    }
}
