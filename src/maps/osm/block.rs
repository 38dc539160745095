//! A few thousand OSM objects in flat arrays, the same whatever file format they came from.

use std::ops::Range;

use foldhash::HashMap;

use super::metadata::Edit;
use crate::maps::geo::Point;

/// A key and a value, as positions in the block's strings.
pub(super) type Pair = [u32; 2];

/// The three types of OSM object. Each has ids of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ObjectType {
    Node,
    Way,
    Relation,
}

impl ObjectType {
    /// In the order of a sorted file.
    pub const ALL: [Self; 3] = [Self::Node, Self::Way, Self::Relation];
}

/// The unit in which maps are decoded. It may hold objects of any type, in any order.
#[derive(Clone, Default)]
pub struct Block {
    text: String,
    strings: Vec<Range<u32>>,
    pub(super) tags: Vec<Pair>,
    pub(super) refs: Vec<i64>,
    /// Parallel to `refs` as far as ways carry their own locations.
    pub(super) ref_points: Vec<Point>,
    pub(super) members: Vec<(ObjectType, i64, u32)>,
    pub(super) nodes: Vec<NodeRow>,
    pub(super) ways: Vec<Row>,
    pub(super) relations: Vec<Row>,
    /// For each type, parallel to its objects as far as they have metadata and it was asked for.
    pub(super) edits: [Vec<Edit>; 3],
}

#[derive(Clone)]
pub(super) struct NodeRow {
    pub id: i64,
    pub point: Point,
    pub tags: Range<u32>,
}

/// A way or a relation.
#[derive(Clone)]
pub(super) struct Row {
    pub id: i64,
    pub version: u32,
    pub tags: Range<u32>,
    /// Its `refs` or `members`.
    pub parts: Range<u32>,
}

fn slice<'a, T>(items: &'a [T], range: &Range<u32>) -> &'a [T] {
    let range = range.start as usize..range.end as usize;
    items.get(range).unwrap_or_default()
}

impl Block {
    pub(super) fn add_string(&mut self, string: &str) -> u32 {
        let start = self.text.len() as u32;
        self.text.push_str(string);
        self.strings.push(start..self.text.len() as u32);
        self.strings.len() as u32 - 1
    }

    pub(super) fn string_count(&self) -> u32 {
        self.strings.len() as u32
    }

    #[inline]
    pub(super) fn string(&self, index: u32) -> &str {
        let range = &self.strings[index as usize];
        &self.text[range.start as usize..range.end as usize]
    }

    #[inline]
    pub(super) fn tags(&self, range: &Range<u32>) -> Tags<'_> {
        Tags {
            block: self,
            pairs: slice(&self.tags, range),
        }
    }

    /// The number of objects.
    pub fn len(&self) -> usize {
        self.nodes.len() + self.ways.len() + self.relations.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn has_only_nodes(&self) -> bool {
        self.ways.is_empty() && self.relations.is_empty()
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Node<'_>> {
        self.nodes.iter().map(|row| self.node(row))
    }

    pub fn ways(&self) -> impl ExactSizeIterator<Item = Way<'_>> {
        self.ways.iter().map(|row| self.way(row))
    }

    pub fn relations(&self) -> impl ExactSizeIterator<Item = Relation<'_>> {
        self.relations.iter().map(|row| self.relation(row))
    }

    #[inline]
    pub(super) fn node(&self, row: &NodeRow) -> Node<'_> {
        Node {
            id: row.id,
            point: row.point,
            tags: self.tags(&row.tags),
        }
    }

    #[inline]
    pub(super) fn way(&self, row: &Row) -> Way<'_> {
        Way {
            id: row.id,
            version: row.version,
            tags: self.tags(&row.tags),
            nodes: slice(&self.refs, &row.parts),
            points: slice(&self.ref_points, &row.parts),
        }
    }

    #[inline]
    pub(super) fn relation(&self, row: &Row) -> Relation<'_> {
        Relation {
            id: row.id,
            version: row.version,
            tags: self.tags(&row.tags),
            members: slice(&self.members, &row.parts),
        }
    }

    /// About the bytes that it takes in memory.
    pub(super) fn weight(&self) -> usize {
        let edits: usize = self.edits.iter().map(Vec::len).sum();
        let words = self.strings.len() + self.tags.len() + self.refs.len() + self.ref_points.len();
        self.text.len() + 8 * words + 16 * self.members.len() + 32 * (self.len() + edits)
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub id: i64,
    /// [`Point::MISSING`] if it is not on the earth.
    pub point: Point,
    pub tags: Tags<'a>,
}

#[derive(Clone, Copy)]
pub struct Way<'a> {
    pub id: i64,
    /// 0 if the file does not say.
    pub version: u32,
    pub tags: Tags<'a>,
    pub nodes: &'a [i64],
    /// The nodes' positions if the file stores them on ways, or else empty.
    pub points: &'a [Point],
}

impl Way<'_> {
    /// Whether it carries a position of its own.
    pub fn is_located(&self) -> bool {
        self.points.iter().any(|&point| point != Point::MISSING)
    }
}

#[derive(Clone, Copy)]
pub struct Relation<'a> {
    pub id: i64,
    /// 0 if the file does not say.
    pub version: u32,
    pub tags: Tags<'a>,
    members: &'a [(ObjectType, i64, u32)],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member<'a> {
    pub object_type: ObjectType,
    pub id: i64,
    pub role: &'a str,
}

impl<'a> Relation<'a> {
    pub fn members(&self) -> impl ExactSizeIterator<Item = Member<'a>> + use<'a> {
        let block = self.tags.block;
        self.members.iter().map(|&(object_type, id, role)| Member {
            object_type,
            id,
            role: block.string(role),
        })
    }
}

/// The tags of one object.
#[derive(Clone, Copy)]
pub struct Tags<'a> {
    block: &'a Block,
    pairs: &'a [Pair],
}

impl<'a> Tags<'a> {
    pub fn is_empty(self) -> bool {
        self.pairs.is_empty()
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = (&'a str, &'a str)> {
        let pairs = self.pairs.iter();
        pairs.map(|&[key, value]| (self.block.string(key), self.block.string(value)))
    }

    pub fn get(self, key: &str) -> Option<&'a str> {
        let mut pairs = self.pairs.iter();
        let pair = pairs.find(|pair| self.block.string(pair[0]) == key)?;
        Some(self.block.string(pair[1]))
    }

    /// The value of `key:suffix`.
    pub fn get_suffixed(self, key: &str, suffix: &str) -> Option<&'a str> {
        let rest = |found: &'a str| found.strip_prefix(key)?.strip_prefix(':');
        let tag = self.iter().find(|&(found, _)| rest(found) == Some(suffix));
        tag.map(|(_, value)| value)
    }

    pub fn is(self, key: &str, value: &str) -> bool {
        self.get(key) == Some(value)
    }
}

/// Remembers what was made of the tags in one block. Most objects differ only in keys that do
/// not matter, such as names, so judging each distinct set once saves most of the work.
pub struct TagMemo<K, T> {
    matters: K,
    /// For each string of the block, whether it is a key that matters, once that is known.
    keys: Vec<Option<bool>>,
    pairs: Vec<Pair>,
    known: HashMap<Vec<Pair>, T>,
}

impl<K: Fn(&str) -> bool, T: Clone> TagMemo<K, T> {
    pub fn new(block: &Block, matters: K) -> Self {
        Self {
            matters,
            keys: vec![None; block.strings.len()],
            pairs: Vec::new(),
            known: HashMap::default(),
        }
    }

    /// What `judge` makes of those among `tags` that matter. They must be from the memo's block.
    pub fn get(&mut self, tags: Tags, judge: impl FnOnce(Tags) -> T) -> T {
        let block = tags.block;
        self.pairs.clear();
        self.pairs.extend(tags.pairs.iter().filter(|&&[key, _]| {
            *self.keys[key as usize].get_or_insert_with(|| (self.matters)(block.string(key)))
        }));
        if let Some(known) = self.known.get(&self.pairs) {
            return known.clone();
        }
        let pairs = &self.pairs;
        let result = judge(Tags { block, pairs });
        self.known.insert(self.pairs.clone(), result.clone());
        result
    }
}
