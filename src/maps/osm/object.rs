//! An object of any type, for code that passes whole objects on.

use super::block::{Block, Node, ObjectType, Relation, Tags, Way};
use super::metadata::Metadata;

/// A node, way or relation in a [`Block`].
#[derive(Clone, Copy)]
pub struct Object<'a> {
    block: &'a Block,
    object_type: ObjectType,
    row: u32,
}

/// Where an id stands in a sorted file: 0, -1, -2 and so on come before 1, as in osmium.
#[inline]
pub fn id_order(id: i64) -> u64 {
    id.unsigned_abs() + (u64::from(id > 0) << 63)
}

impl Block {
    /// The objects of one type, as they stand in the file.
    pub fn objects(&self, object_type: ObjectType) -> impl ExactSizeIterator<Item = Object<'_>> {
        let count = match object_type {
            ObjectType::Node => self.nodes.len(),
            ObjectType::Way => self.ways.len(),
            ObjectType::Relation => self.relations.len(),
        };
        (0..count as u32).map(move |row| self.object(object_type, row))
    }

    /// `row` counts through [`Self::objects`].
    #[inline]
    pub(crate) fn object(&self, object_type: ObjectType, row: u32) -> Object<'_> {
        Object {
            block: self,
            object_type,
            row,
        }
    }
}

impl<'a> Object<'a> {
    #[inline]
    pub fn object_type(self) -> ObjectType {
        self.object_type
    }

    #[inline]
    pub fn id(self) -> i64 {
        let (block, row) = (self.block, self.row as usize);
        match self.object_type {
            ObjectType::Node => block.nodes[row].id,
            ObjectType::Way => block.ways[row].id,
            ObjectType::Relation => block.relations[row].id,
        }
    }

    #[inline]
    pub fn tags(self) -> Tags<'a> {
        let (block, row) = (self.block, self.row as usize);
        block.tags(match self.object_type {
            ObjectType::Node => &block.nodes[row].tags,
            ObjectType::Way => &block.ways[row].tags,
            ObjectType::Relation => &block.relations[row].tags,
        })
    }

    /// Empty unless the map was opened [with it](super::Source::open_with_metadata).
    #[inline]
    pub fn metadata(self) -> Metadata<'a> {
        let edit = self.block.edits[self.object_type as usize].get(self.row as usize);
        edit.map_or_else(Metadata::default, |edit| Metadata {
            version: edit.version,
            timestamp: edit.timestamp,
            changeset: edit.changeset,
            uid: edit.uid,
            user: edit.user.map_or("", |user| self.block.string(user)),
        })
    }

    #[inline]
    pub fn node(self) -> Option<Node<'a>> {
        let is_node = self.object_type == ObjectType::Node;
        is_node.then(|| self.block.node(&self.block.nodes[self.row as usize]))
    }

    #[inline]
    pub fn way(self) -> Option<Way<'a>> {
        let is_way = self.object_type == ObjectType::Way;
        is_way.then(|| self.block.way(&self.block.ways[self.row as usize]))
    }

    #[inline]
    pub fn relation(self) -> Option<Relation<'a>> {
        let is_relation = self.object_type == ObjectType::Relation;
        is_relation.then(|| {
            self.block
                .relation(&self.block.relations[self.row as usize])
        })
    }

    /// The number of its nodes or members.
    pub(super) fn part_count(self) -> usize {
        let nodes = self.way().map_or(0, |way| way.nodes.len());
        nodes + self.relation().map_or(0, |it| it.members().len())
    }
}
