//! The one reader of OpenStreetMap data: PBF and XML, in any order, several files as one map.
//!
//! A [`Source`] hands out [`Block`]s as they stand in the files, for decoding in parallel.
//! [`Extract::load`] picks objects from them, drops repeated ones and joins ways to their nodes.
//! [`Object`] is any object with its metadata, which is what the PBF writer takes.

mod block;
mod extract;
mod metadata;
mod object;
mod pbf;
pub(crate) mod sorted;
mod storage;
pub(crate) mod write;
mod xml;

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use crate::formats::archive;
pub use block::{Block, Member, Node, ObjectType, Relation, TagMemo, Tags, Way};
pub use extract::{Extract, PickedNode, Selection};
pub use metadata::Metadata;
pub use object::Object;
pub(crate) use object::id_order;
use pbf::Pbf;
use storage::Storage;

const CUT_OFF: &str = "the file is truncated; download or copy it again";
const HISTORY: &str = "this is a history file, with old or deleted objects; \
                       make a map of one date from it with `osmium time-filter`";

/// The objects that nearly all writers put into a block.
const FULL_BLOCK: usize = 8000;

/// One or more map files, recognised by their content.
pub struct Source {
    files: Vec<MapFile>,
}

struct MapFile {
    path: PathBuf,
    content: Content,
    /// The numbers of its blocks in the source.
    blocks: Range<usize>,
}

enum Content {
    Pbf(Pbf),
    Xml(Vec<Block>),
}

impl Source {
    /// Opens the files. One that is truncated, or holds history, is an error.
    pub fn open(paths: &[impl AsRef<Path> + Sync]) -> Result<Self> {
        Self::of_files(paths, false)
    }

    /// Opens the files so that [`Object::metadata`] is known, which takes longer to read.
    pub fn open_with_metadata(paths: &[impl AsRef<Path> + Sync]) -> Result<Self> {
        Self::of_files(paths, true)
    }

    /// A file that is in memory, with its metadata. Errors call it `name`.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Self> {
        Self::of(&[name], vec![Content::open(Storage::Memory(bytes), true)])
    }

    fn of_files(paths: &[impl AsRef<Path> + Sync], has_metadata: bool) -> Result<Self> {
        ensure!(!paths.is_empty(), "no map is given");
        let open = |path| Content::open(Storage::File(File::open(path)?), has_metadata);
        Self::of(paths, paths.par_iter().map(open).collect())
    }

    fn of(paths: &[impl AsRef<Path>], contents: Vec<Result<Content>>) -> Result<Self> {
        let mut files = Vec::<MapFile>::new();
        for (path, content) in paths.iter().zip(contents) {
            let name = path.as_ref().display();
            let content = content.with_context(|| name.to_string())?;
            let first = files.last().map_or(0, |file| file.blocks.end);
            let count = match &content {
                Content::Pbf(pbf) => pbf.block_count(),
                Content::Xml(blocks) => blocks.len(),
            };
            ensure!(count > 0, "{name}: the map is empty, or {CUT_OFF}");
            files.push(MapFile {
                path: path.as_ref().to_owned(),
                content,
                blocks: first..first + count,
            });
        }
        Ok(Self { files })
    }

    pub fn block_count(&self) -> usize {
        self.files.last().map_or(0, |file| file.blocks.end)
    }

    /// Decodes the block at `index`, which counts through all files.
    pub fn block(&self, index: usize) -> Result<Cow<'_, Block>> {
        let file = self.files.get(self.file_of(index));
        let file = file.with_context(|| format!("the map has no block {index}"))?;
        let index = index - file.blocks.start;
        match &file.content {
            Content::Xml(blocks) => Ok(Cow::Borrowed(&blocks[index])),
            Content::Pbf(pbf) => {
                let block = pbf.block(index).and_then(|block| {
                    if index + 1 == pbf.block_count() && pbf.stated_blocks.is_none() {
                        check_end(pbf, &block)?;
                    }
                    Ok(Cow::Owned(block))
                });
                block.with_context(|| file.path.display().to_string())
            }
        }
    }

    /// What `visit` makes of each block, in order. Blocks are decoded and visited in parallel.
    pub fn map_blocks<T: Send>(&self, visit: impl Fn(&Block) -> T + Sync) -> Result<Vec<T>> {
        let indices = (0..self.block_count()).into_par_iter();
        indices
            .map(|index| Ok(visit(&*self.block(index)?)))
            .collect()
    }

    fn file_of(&self, block: usize) -> usize {
        self.files.partition_point(|file| file.blocks.end <= block)
    }
}

impl MapFile {
    /// Judges a file in which no way was found: it may have been cut off ahead of them.
    fn check_without_ways(&self) -> Result<()> {
        let pbf = match &self.content {
            Content::Pbf(pbf) if pbf.stated_blocks.is_none() => pbf,
            _ => return Ok(()),
        };
        let name = self.path.display();
        ensure!(
            !pbf.has_located_ways,
            "{name}: it has no ways, so {CUT_OFF}"
        );
        let mut bare = 0;
        for index in 0..pbf.block_count() {
            let block = pbf.block(index)?;
            bare += block.nodes().filter(|node| node.tags.is_empty()).count();
        }
        check_unused(bare).with_context(|| name.to_string())
    }
}

impl Content {
    fn open(storage: Storage, has_metadata: bool) -> Result<Self> {
        let start = storage.read(&(0..storage.size()?.min(16)))?.into_owned();
        match start[..] {
            [] => bail!("the file is empty"),
            // A PBF file starts with a length below 2¹⁶, in four bytes.
            [0] | [0, 0, ..] => Pbf::open(storage, has_metadata).map(Self::Pbf),
            [0x1f, 0x8b, ..] => {
                let open = || Ok(archive::gunzip(storage.reader()?, storage.size()?));
                xml::read(open, has_metadata).map(Self::Xml)
            }
            [b'B', b'Z', b'h', ..] => bail!("unpack the file first, with `bunzip2`"),
            [b'<' | b' ' | b'\t' | b'\r' | b'\n' | 0xef | 0xfe | 0xff, ..] => {
                xml::read(|| storage.reader(), has_metadata).map(Self::Xml)
            }
            _ => bail!("this is neither an OSM PBF file nor OSM XML"),
        }
    }
}

/// PBF has no end mark, so a cut exactly between two blocks shows only in what is left: the last
/// block is of nodes or brim-full of ways, and many nodes have neither tags nor a way.
fn check_end(pbf: &Pbf, last: &Block) -> Result<()> {
    let may_be_cut = last.has_only_nodes() || last.ways.len() == FULL_BLOCK;
    if !may_be_cut {
        return Ok(());
    }
    let (mut bare, mut used) = (Vec::new(), Vec::new());
    for index in 0..pbf.block_count() {
        let block = pbf.block(index)?;
        if !block.relations.is_empty() {
            return Ok(());
        }
        let nodes = block.nodes().filter(|node| node.tags.is_empty());
        bare.extend(nodes.map(|node| node.id));
        used.extend(block.refs);
    }
    used.sort_unstable();
    let unused = bare.iter().filter(|id| used.binary_search(id).is_err());
    check_unused(unused.count())
}

fn check_unused(unused: usize) -> Result<()> {
    ensure!(
        unused < 1000,
        "{unused} nodes lack their ways, so {CUT_OFF}"
    );
    Ok(())
}
