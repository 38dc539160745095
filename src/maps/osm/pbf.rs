//! OSM PBF. The framing and unpacking are done here, because `osmpbf` knows no lz4 and takes
//! some cut-off files for whole ones; it decodes the objects.

use std::io::Read;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use libdeflater::Decompressor;
use osmpbf::{Blob, BlobReader, PrimitiveBlock, RelMemberType};
use protobuf::rt::WireType;
use protobuf::{CodedInputStream, CodedOutputStream};

use super::block::{Block, NodeRow, ObjectType, Row};
use super::{CUT_OFF, HISTORY, Storage, metadata};
use crate::maps::geo::Point;

/// The format's own limits, in bytes.
const MAX_HEADER: u64 = 64 << 10;
pub const MAX_BLOB: u64 = 32 << 20;

/// The optional feature of files whose ways carry positions.
pub const LOCATED_WAYS: &str = "LocationsOnWays";
/// Starts the optional feature in which our own files state their number of blocks.
pub const BLOCK_COUNT: &str = "BlockCount=";

/// An open file, and where its blocks are.
pub struct Pbf {
    storage: Storage,
    has_metadata: bool,
    blobs: Vec<Range<u64>>,
    /// Whether its ways carry positions, so that it needs no nodes for them.
    pub has_located_ways: bool,
    /// If the header states the number of blocks, the file is known to be whole.
    pub stated_blocks: Option<usize>,
}

impl Pbf {
    /// Checks the header, and that the blobs add up to the size of the file.
    pub fn open(storage: Storage, has_metadata: bool) -> Result<Self> {
        let size = storage.size()?;
        let mut pbf = Self {
            storage,
            has_metadata,
            stated_blocks: None,
            blobs: Vec::new(),
            has_located_ways: false,
        };
        let mut position = 0;
        while position < size {
            let mut take = |length: u64| {
                position += length;
                ensure!(position <= size, CUT_OFF);
                Ok(position - length..position)
            };
            let length = pbf.storage.read(&take(4)?)?;
            let length = u64::from(u32::from_be_bytes(length[..].try_into()?));
            ensure!((1..MAX_HEADER).contains(&length), "the file is damaged");
            let header = pbf.storage.read(&take(length)?)?.into_owned();
            let (mut kind, mut length) = (&[][..], None);
            for_each_field(&header, |number, field| {
                match (number, field) {
                    (1, Field::Bytes(bytes)) => kind = bytes,
                    (3, Field::Number(bytes)) => length = Some(bytes),
                    _ => {}
                }
                Ok(())
            })
            .context("the file is damaged")?;
            let length = length.filter(|&length| length <= MAX_BLOB);
            let blob = take(length.context("the file is damaged")?)?;
            match kind {
                b"OSMHeader" => pbf.check_header(&blob)?,
                b"OSMData" => pbf.blobs.push(blob),
                _ => {}
            }
        }
        let found = pbf.blobs.len();
        ensure!(pbf.stated_blocks.is_none_or(|it| it <= found), CUT_OFF);
        Ok(pbf)
    }

    pub fn block_count(&self) -> usize {
        self.blobs.len()
    }

    pub fn block(&self, index: usize) -> Result<Block> {
        let blob = &self.blobs[index];
        let decode = || {
            let content = unpack(&self.storage.read(blob)?)?;
            check_member_types(&content)?;
            let mut block = convert(&as_raw_blob(&content)?.to_primitiveblock()?)?;
            if self.has_metadata {
                metadata::read(&content, &mut block)?;
            }
            anyhow::Ok(block)
        };
        decode().with_context(|| format!("cannot decode the block at byte {}", blob.start))
    }

    fn check_header(&mut self, blob: &Range<u64>) -> Result<()> {
        let header = as_raw_blob(&unpack(&self.storage.read(blob)?)?)?.to_headerblock()?;
        let features = [header.required_features(), header.optional_features()].concat();
        self.has_located_ways = features.iter().any(|it| it == LOCATED_WAYS);
        let mut counts = features
            .iter()
            .filter_map(|it| it.strip_prefix(BLOCK_COUNT));
        self.stated_blocks = counts.find_map(|count| count.parse().ok());
        for feature in header.required_features() {
            match feature.as_str() {
                "OsmSchema-V0.6" | "DenseNodes" | LOCATED_WAYS => {}
                "HistoricalInformation" => bail!(HISTORY),
                _ => bail!("the file needs the unknown feature `{feature}`"),
            }
        }
        Ok(())
    }
}

pub enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

/// Visits the fields of a protobuf message without copying them.
pub fn for_each_field<'a>(
    message: &'a [u8],
    mut visit: impl FnMut(u32, Field<'a>) -> Result<()>,
) -> Result<()> {
    let mut input = CodedInputStream::from_bytes(message);
    while let Some(tag) = input.read_raw_tag_or_eof()? {
        match WireType::new(tag & 7).context("a field has an unknown type")? {
            WireType::Varint => visit(tag >> 3, Field::Number(input.read_uint64()?))?,
            WireType::LengthDelimited => {
                let length = input.read_raw_varint32()?;
                let bytes = message[input.pos() as usize..].get(..length as usize);
                visit(
                    tag >> 3,
                    Field::Bytes(bytes.context("a field is too long")?),
                )?;
                input.skip_raw_bytes(length)?;
            }
            WireType::StartGroup | WireType::EndGroup => bail!("a field has an unknown type"),
            fixed => input.skip_field(fixed)?,
        }
    }
    Ok(())
}

fn unpack(blob: &[u8]) -> Result<Vec<u8>> {
    let (mut size, mut data) = (MAX_BLOB, None);
    for_each_field(blob, |number, field| {
        match field {
            Field::Number(bytes) if number == 2 => size = bytes,
            Field::Bytes(bytes) => data = Some((number, bytes)),
            Field::Number(_) => {}
        }
        Ok(())
    })?;
    ensure!(size <= MAX_BLOB, "it unpacks to more than 32 MiB");
    match data.context("it is empty")? {
        (1, raw) => Ok(raw.to_vec()),
        (3, zlib) => {
            let mut content = vec![0; size as usize];
            let size = Decompressor::new().zlib_decompress(zlib, &mut content);
            content.truncate(size.ok().context("it is damaged")?);
            Ok(content)
        }
        (6, lz4) => lz4_flex::block::decompress(lz4, size as usize).context("it is damaged"),
        _ => bail!("its compression is neither zlib nor lz4; write the file again with zlib"),
    }
}

/// Frames unpacked bytes as a file of one raw blob, the only form in which `osmpbf` takes them.
fn as_raw_blob(content: &[u8]) -> Result<Blob> {
    let mut opening = Vec::new();
    let mut output = CodedOutputStream::vec(&mut opening);
    output.write_tag(1, WireType::LengthDelimited)?;
    output.write_raw_varint64(content.len() as u64)?;
    output.flush()?;
    drop(output);
    let mut header = Vec::new();
    let mut output = CodedOutputStream::vec(&mut header);
    output.write_string(1, "")?;
    output.write_uint64(3, (opening.len() + content.len()) as u64)?;
    output.flush()?;
    drop(output);
    let frame = [&(header.len() as u32).to_be_bytes()[..], &header, &opening].concat();
    let blob = BlobReader::new(frame.chain(content)).next();
    Ok(blob.context("it is empty")??)
}

/// `osmpbf` panics on a relation member of unknown type.
fn check_member_types(content: &[u8]) -> Result<()> {
    /// The field numbers of a block's groups, a group's relations, and a relation's types.
    const PATH: [u32; 3] = [2, 4, 10];
    fn check(message: &[u8], path: &[u32]) -> Result<()> {
        for_each_field(message, |number, field| {
            let is_known = match (field, &path[1..]) {
                _ if number != path[0] => true,
                (Field::Bytes(types), []) => types.iter().all(|&code| code <= 2),
                (Field::Number(code), _) => code <= 2,
                (Field::Bytes(inner), rest) => return check(inner, rest),
            };
            ensure!(is_known, "a relation has a member of unknown type");
            Ok(())
        })
    }
    check(content, &PATH)
}

fn point(nano_lat: i64, nano_lon: i64) -> Point {
    Point::from_units(nano_lat / 100, nano_lon / 100).unwrap_or(Point::MISSING)
}

fn add_tags(block: &mut Block, tags: impl Iterator<Item = (u32, u32)>) -> Range<u32> {
    let start = block.tags.len() as u32;
    block.tags.extend(tags.map(|(key, value)| [key, value]));
    start..block.tags.len() as u32
}

fn convert(decoded: &PrimitiveBlock) -> Result<Block> {
    let mut block = Block::default();
    for string in decoded.raw_stringtable() {
        block.add_string(&String::from_utf8_lossy(string));
    }
    for group in decoded.groups() {
        block.nodes.reserve(group.dense_nodes().len());
        for node in group.dense_nodes() {
            ensure!(node.info().is_none_or(|info| info.visible()), HISTORY);
            let tags = node.raw_tags();
            let tags = add_tags(&mut block, tags.map(|tag| (tag.0 as u32, tag.1 as u32)));
            let (id, point) = (node.id(), point(node.nano_lat(), node.nano_lon()));
            block.nodes.push(NodeRow { id, point, tags });
        }
        for node in group.nodes() {
            ensure!(node.info().visible(), HISTORY);
            let tags = add_tags(&mut block, node.raw_tags());
            let (id, point) = (node.id(), point(node.nano_lat(), node.nano_lon()));
            block.nodes.push(NodeRow { id, point, tags });
        }
        for way in group.ways() {
            ensure!(way.info().visible(), HISTORY);
            let (tags, start) = (add_tags(&mut block, way.raw_tags()), block.refs.len());
            block.refs.extend(way.refs());
            if way.node_locations().len() > 0 {
                block.ref_points.resize(start, Point::MISSING);
                let points = way.node_locations();
                let points = points.map(|at| point(at.nano_lat(), at.nano_lon()));
                block.ref_points.extend(points);
                block.ref_points.resize(block.refs.len(), Point::MISSING);
            }
            block.ways.push(Row {
                id: way.id(),
                version: way.info().version().unwrap_or(0).max(0) as u32,
                tags,
                parts: start as u32..block.refs.len() as u32,
            });
        }
        for relation in group.relations() {
            ensure!(relation.info().visible(), HISTORY);
            let tags = add_tags(&mut block, relation.raw_tags());
            let start = block.members.len() as u32;
            block.members.extend(relation.members().map(|member| {
                let object_type = match member.member_type {
                    RelMemberType::Node => ObjectType::Node,
                    RelMemberType::Way => ObjectType::Way,
                    RelMemberType::Relation => ObjectType::Relation,
                };
                (object_type, member.member_id, member.role_sid as u32)
            }));
            block.relations.push(Row {
                id: relation.id(),
                version: relation.info().version().unwrap_or(0).max(0) as u32,
                tags,
                parts: start..block.members.len() as u32,
            });
        }
    }
    let roles = block.members.iter().map(|member| &member.2);
    let highest = block.tags.as_flattened().iter().chain(roles).max();
    let is_sound = highest.is_none_or(|&index| index < block.string_count());
    ensure!(is_sound, "it refers to a string that it does not hold");
    Ok(block)
}
