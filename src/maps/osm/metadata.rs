//! Who last edited an object, and when. It is decoded here, because `osmpbf` gives a node none of
//! it unless the file has all of it, and public extracts have only versions and times.

use anyhow::{Result, ensure};
use protobuf::CodedInputStream;

use super::block::{Block, ObjectType};
use super::pbf::{Field, for_each_field};

/// An object's last edit. What the file does not say is 0 or empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Metadata<'a> {
    pub version: u32,
    /// Seconds since 1970.
    pub timestamp: i64,
    pub changeset: i64,
    pub uid: i32,
    pub user: &'a str,
}

/// [`Metadata`] as a block holds it.
#[derive(Clone, Copy, Default)]
pub struct Edit {
    pub version: u32,
    pub timestamp: i64,
    pub changeset: i64,
    pub uid: i32,
    /// A position in the block's strings.
    pub user: Option<u32>,
}

impl Edit {
    /// `Info` and `DenseInfo` number their fields alike.
    #[inline]
    fn set(&mut self, field: u32, value: i64) {
        match field {
            1 => self.version = (value as i32).max(0) as u32,
            2 => self.timestamp = value,
            3 => self.changeset = value,
            4 => self.uid = value as i32,
            5 => self.user = Some(value as u32),
            _ => {}
        }
    }
}

/// Adds the metadata to the `block` that was decoded from `content`.
pub fn read(content: &[u8], block: &mut Block) -> Result<()> {
    let mut milliseconds = 1000;
    for_each_field(content, |number, field| {
        match (number, field) {
            (2, Field::Bytes(group)) => read_group(group, block)?,
            (18, Field::Number(granularity)) => milliseconds = granularity as i64,
            _ => {}
        }
        Ok(())
    })?;
    let strings = block.string_count();
    for edit in block.edits.iter_mut().flatten() {
        if milliseconds != 1000 {
            edit.timestamp = edit.timestamp.saturating_mul(milliseconds) / 1000;
        }
        edit.user = edit.user.filter(|&user| user < strings);
    }
    Ok(())
}

fn read_group(group: &[u8], block: &mut Block) -> Result<()> {
    for_each_field(group, |number, field| {
        let (object_type, object) = match (number, field) {
            (1, Field::Bytes(node)) => (ObjectType::Node, node),
            (2, Field::Bytes(dense)) => return read_dense(dense, &mut block.edits[0]),
            (3, Field::Bytes(way)) => (ObjectType::Way, way),
            (4, Field::Bytes(relation)) => (ObjectType::Relation, relation),
            _ => return Ok(()),
        };
        let mut edit = Edit::default();
        for_each_field(object, |number, field| match (number, field) {
            (4, Field::Bytes(info)) => for_each_field(info, |number, field| {
                if let Field::Number(value) = field {
                    edit.set(number, value as i64);
                }
                Ok(())
            }),
            _ => Ok(()),
        })?;
        block.edits[object_type as usize].push(edit);
        Ok(())
    })
}

fn read_dense(dense: &[u8], edits: &mut Vec<Edit>) -> Result<()> {
    let (mut count, mut info) = (0, &[][..]);
    for_each_field(dense, |number, field| {
        match (number, field) {
            // Every number ends with the only one of its bytes that is below 128.
            (1, Field::Bytes(ids)) => count += ids.iter().filter(|&&byte| byte < 128).count(),
            (5, Field::Bytes(bytes)) => info = bytes,
            _ => {}
        }
        Ok(())
    })?;
    let first = edits.len();
    edits.resize(first + count, Edit::default());
    for_each_field(info, |number, field| {
        let (1..=5, Field::Bytes(column @ [_, ..])) = (number, field) else {
            return Ok(());
        };
        let (mut input, mut value) = (CodedInputStream::from_bytes(column), 0i64);
        for edit in &mut edits[first..] {
            value = match number {
                1 => input.read_int64()?,
                _ => value.wrapping_add(input.read_sint64()?),
            };
            edit.set(number, value);
        }
        ensure!(input.eof()?, "it has more metadata than nodes");
        Ok(())
    })
}
