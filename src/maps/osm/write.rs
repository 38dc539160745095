//! Writes sorted OSM PBF, with all tags and metadata. The bytes depend on the objects alone, and
//! not on how they were stored or handed over.
//!
//! The field numbers are those of `fileformat.proto` and `osmformat.proto`.

use std::hash::BuildHasher;
use std::mem::take;
use std::ops::Range;

use anyhow::{Result, ensure};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use libdeflater::{CompressionLvl, Compressor};
use protobuf::CodedOutputStream;
use rayon::prelude::*;

use super::pbf::{BLOCK_COUNT, LOCATED_WAYS, MAX_BLOB};
use super::{FULL_BLOCK, Metadata, Object};
use crate::maps::geo::Point;

/// A block is closed when its objects could take this many bytes.
const FULL_WEIGHT: usize = 8 << 20;
/// Higher levels save one byte in a hundred.
const LEVEL: i32 = 2;

/// Appends to `bytes` what `write` writes.
#[inline]
fn encode(
    bytes: &mut Vec<u8>,
    write: impl FnOnce(&mut CodedOutputStream) -> protobuf::Result<()>,
) -> protobuf::Result<()> {
    let mut output = CodedOutputStream::vec(bytes);
    write(&mut output)?;
    output.flush()
}

fn message(
    write: impl FnOnce(&mut CodedOutputStream) -> protobuf::Result<()>,
) -> protobuf::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    encode(&mut bytes, write)?;
    Ok(bytes)
}

/// The start of a file of `block_count` blocks, about the box from south-west to north-east.
pub fn header(corners: [Point; 2], block_count: usize, has_located_ways: bool) -> Result<Vec<u8>> {
    let [low, high] = corners;
    let mut sides = (1..).zip([low.lon, high.lon, high.lat, low.lat]);
    let bounds = message(|out| {
        sides.try_for_each(|(field, units)| out.write_sint64(field, i64::from(units) * 100))
    })?;
    let header = message(|out| {
        out.write_bytes(1, &bounds)?;
        out.write_string(4, "OsmSchema-V0.6")?;
        out.write_string(4, "DenseNodes")?;
        out.write_string(5, "Sort.Type_then_ID")?;
        if has_located_ways {
            out.write_string(5, LOCATED_WAYS)?;
        }
        out.write_string(5, &format!("{BLOCK_COUNT}{block_count}"))?;
        out.write_string(16, "mimport")
    })?;
    frame("OSMHeader", &message(|out| out.write_bytes(1, &header))?)
}

/// Compresses a block from a [`BlockWriter`], and frames it as it stands in the file.
pub fn pack(block: &[u8]) -> Result<Vec<u8>> {
    ensure!(
        block.len() as u64 <= MAX_BLOB,
        "an object is too large for the 32 MiB of a PBF block"
    );
    let mut compressor = Compressor::new(CompressionLvl::new(LEVEL).unwrap_or_default());
    let mut packed = vec![0; compressor.zlib_compress_bound(block.len())];
    let size = compressor.zlib_compress(block, &mut packed)?;
    let blob = message(|out| {
        out.write_uint64(2, block.len() as u64)?;
        out.write_bytes(3, &packed[..size])
    })?;
    frame("OSMData", &blob)
}

/// The packed blocks of sorted objects of one type, made in parallel.
pub fn blocks(objects: &[Object]) -> Result<Vec<Vec<u8>>> {
    let packed = objects.par_chunks(FULL_BLOCK).map(|objects| {
        let mut writer = BlockWriter::default();
        let mut blocks = writer.add(objects)?;
        if !writer.is_empty() {
            blocks.push(writer.finish()?);
        }
        blocks.iter().map(|block| pack(block)).collect()
    });
    let packed: Vec<Vec<_>> = packed.collect::<Result<_>>()?;
    Ok(packed.into_iter().flatten().collect())
}

fn frame(kind: &str, blob: &[u8]) -> Result<Vec<u8>> {
    let header = message(|out| {
        out.write_string(1, kind)?;
        out.write_uint64(3, blob.len() as u64)
    })?;
    Ok([&(header.len() as u32).to_be_bytes()[..], &header, blob].concat())
}

/// Latitude and longitude, with osmium's mark for a missing position.
#[inline]
fn units(point: Point) -> [i64; 2] {
    match point {
        Point::MISSING => [i32::MAX.into(); 2],
        _ => [point.lat.into(), point.lon.into()],
    }
}

/// A block's strings. The first is reserved, as 0 ends a node's tags.
#[derive(Default)]
struct Strings {
    text: String,
    places: Vec<Range<u32>>,
    known: HashTable<u32>,
    hasher: RandomState,
}

impl Strings {
    #[inline]
    fn number(&mut self, string: &str) -> u32 {
        let (text, places, hasher) = (&mut self.text, &mut self.places, &self.hasher);
        let at = |place: &Range<u32>| place.start as usize..place.end as usize;
        let hash = hasher.hash_one(string.as_bytes());
        let is_it = |&it: &u32| text.as_bytes()[at(&places[it as usize])] == *string.as_bytes();
        if let Some(index) = self.known.find(hash, is_it) {
            return index + 1;
        }
        places.push(text.len() as u32..(text.len() + string.len()) as u32);
        text.push_str(string);
        let rehash = |&it: &u32| hasher.hash_one(&text.as_bytes()[at(&places[it as usize])]);
        (self.known).insert_unique(hash, places.len() as u32 - 1, rehash);
        places.len() as u32
    }

    /// The numbers of an `Info` or a `DenseInfo`, in the order of their fields.
    #[inline]
    fn info(&mut self, metadata: Metadata) -> [i64; 5] {
        let user = match metadata.user {
            "" => 0,
            user => self.number(user),
        };
        let (version, uid) = (metadata.version.into(), metadata.uid.into());
        [
            version,
            metadata.timestamp,
            metadata.changeset,
            uid,
            user.into(),
        ]
    }

    fn table(&self) -> protobuf::Result<Vec<u8>> {
        message(|out| {
            out.write_string(1, "")?;
            self.places.iter().try_for_each(|place| {
                out.write_string(1, &self.text[place.start as usize..place.end as usize])
            })
        })
    }
}

/// One packed field of dense nodes.
#[derive(Default)]
struct Column {
    bytes: Vec<u8>,
    last: i64,
    /// A column that is all 0 is left out.
    is_used: bool,
}

impl Column {
    #[inline]
    fn add(&mut self, mut values: impl Iterator<Item = i64>) -> protobuf::Result<()> {
        encode(&mut self.bytes, |out| {
            values.try_for_each(|value| {
                self.is_used |= value != 0;
                out.write_int64_no_tag(value)
            })
        })
    }

    #[inline]
    fn add_steps(&mut self, mut values: impl Iterator<Item = i64>) -> protobuf::Result<()> {
        encode(&mut self.bytes, |out| {
            values.try_for_each(|value| {
                self.is_used |= value != 0;
                let last = std::mem::replace(&mut self.last, value);
                out.write_sint64_no_tag(value.wrapping_sub(last))
            })
        })
    }

    fn write_if_used(&self, field: u32, out: &mut CodedOutputStream) -> protobuf::Result<()> {
        match self.is_used {
            true => out.write_bytes(field, &self.bytes),
            false => Ok(()),
        }
    }
}

/// Makes blocks of sorted objects of one type.
#[derive(Default)]
pub struct BlockWriter {
    count: usize,
    weight: usize,
    strings: Strings,
    /// The encoded ways or relations.
    group: Vec<u8>,
    ids: Column,
    position: [Column; 2],
    tags: Column,
    info: [Column; 5],
}

/// No fewer bytes than the object takes in a block.
#[inline]
fn weight(object: Object) -> usize {
    let tags = object.tags().iter();
    let tags: usize = tags.map(|(key, value)| key.len() + value.len() + 20).sum();
    let members = object.relation().into_iter().flat_map(|it| it.members());
    let roles: usize = members.map(|member| member.role.len()).sum();
    100 + object.metadata().user.len() + tags + roles + 24 * object.part_count()
}

impl BlockWriter {
    /// Gives the blocks that became full, to be [packed](pack).
    pub fn add(&mut self, mut objects: &[Object]) -> Result<Vec<Vec<u8>>> {
        let mut blocks = Vec::new();
        while !objects.is_empty() {
            let last = objects.iter().position(|&object| {
                self.count += 1;
                self.weight += weight(object);
                self.count == FULL_BLOCK || self.weight >= FULL_WEIGHT
            });
            let (now, later) = objects.split_at(last.map_or(objects.len(), |last| last + 1));
            match now[0].node() {
                Some(_) => self.add_nodes(now)?,
                None => self.add_others(now)?,
            }
            if last.is_some() {
                blocks.push(take(self).finish()?);
            }
            objects = later;
        }
        Ok(blocks)
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The last block.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        if !self.ids.bytes.is_empty() {
            let mut info = (1..).zip(&self.info);
            let info = message(|out| info.try_for_each(|(at, it)| it.write_if_used(at, out)))?;
            let dense = message(|out| {
                out.write_bytes(1, &self.ids.bytes)?;
                if !info.is_empty() {
                    out.write_bytes(5, &info)?;
                }
                out.write_bytes(8, &self.position[0].bytes)?;
                out.write_bytes(9, &self.position[1].bytes)?;
                self.tags.write_if_used(10, out)
            })?;
            encode(&mut self.group, |out| out.write_bytes(2, &dense))?;
        }
        let strings = self.strings.table()?;
        Ok(message(|out| {
            out.write_bytes(1, &strings)?;
            out.write_bytes(2, &self.group)
        })?)
    }

    fn add_nodes(&mut self, objects: &[Object]) -> protobuf::Result<()> {
        let nodes = || objects.iter().filter_map(|object| object.node());
        let (mut tags, mut infos) = (Vec::new(), Vec::with_capacity(objects.len()));
        for object in objects {
            for (key, value) in object.tags().iter() {
                tags.extend([self.strings.number(key), self.strings.number(value)]);
            }
            tags.push(0);
            infos.push(self.strings.info(object.metadata()));
        }
        self.ids.add_steps(nodes().map(|node| node.id))?;
        for (axis, column) in self.position.iter_mut().enumerate() {
            column.add_steps(nodes().map(|node| units(node.point)[axis]))?;
        }
        self.tags.add(tags.into_iter().map(i64::from))?;
        for (field, column) in self.info.iter_mut().enumerate() {
            let values = infos.iter().map(|info| info[field]);
            match field {
                0 => column.add(values)?,
                _ => column.add_steps(values)?,
            }
        }
        Ok(())
    }

    fn add_others(&mut self, objects: &[Object]) -> protobuf::Result<()> {
        let (mut fields, mut bytes) = (Fields::default(), Vec::new());
        encode(&mut self.group, |group| {
            objects.iter().try_for_each(|&object| {
                bytes.clear();
                encode(&mut bytes, |out| {
                    fields.write(object, &mut self.strings, out)
                })?;
                group.write_bytes(if object.way().is_some() { 3 } else { 4 }, &bytes)
            })
        })
    }
}

/// Room for the fields of one way or relation.
#[derive(Default)]
struct Fields {
    numbers: Vec<u32>,
    steps: Vec<i64>,
    info: Vec<u8>,
}

impl Fields {
    fn write(
        &mut self,
        object: Object,
        strings: &mut Strings,
        out: &mut CodedOutputStream,
    ) -> protobuf::Result<()> {
        out.write_int64(1, object.id())?;
        let tags = || object.tags().iter();
        self.numbers(2, tags().map(|(key, _)| strings.number(key)), out)?;
        self.numbers(3, tags().map(|(_, value)| strings.number(value)), out)?;
        let info = strings.info(object.metadata());
        if info != [0; 5] {
            let mut known = (1..).zip(info).filter(|&(_, value)| value != 0);
            self.info.clear();
            encode(&mut self.info, |out| {
                known.try_for_each(|(field, value)| out.write_int64(field, value))
            })?;
            out.write_bytes(4, &self.info)?;
        }
        if let Some(way) = object.way() {
            self.steps(8, way.nodes.iter().copied(), out)?;
            if way.is_located() {
                self.steps(9, way.points.iter().map(|&it| units(it)[0]), out)?;
                self.steps(10, way.points.iter().map(|&it| units(it)[1]), out)?;
            }
        }
        if let Some(relation) = object.relation() {
            let members = || relation.members();
            self.numbers(8, members().map(|it| strings.number(it.role)), out)?;
            self.steps(9, members().map(|it| it.id), out)?;
            self.numbers(10, members().map(|it| it.object_type as u32), out)?;
        }
        Ok(())
    }

    #[inline]
    fn numbers(
        &mut self,
        field: u32,
        values: impl Iterator<Item = u32>,
        out: &mut CodedOutputStream,
    ) -> protobuf::Result<()> {
        self.numbers.clear();
        self.numbers.extend(values);
        out.write_repeated_packed_uint32(field, &self.numbers)
    }

    #[inline]
    fn steps(
        &mut self,
        field: u32,
        values: impl Iterator<Item = i64>,
        out: &mut CodedOutputStream,
    ) -> protobuf::Result<()> {
        let mut last = 0;
        let step = |value: i64| value.wrapping_sub(std::mem::replace(&mut last, value));
        self.steps.clear();
        self.steps.extend(values.map(step));
        out.write_repeated_packed_sint64(field, &self.steps)
    }
}
