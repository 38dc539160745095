//! A sharding whose tiles differ in size, and its text file.
//!
//! The file has one tile a line, from the root down. `+` marks a split tile, and the lines of its
//! four children follow it.

use std::fmt;
use std::fs;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use foldhash::HashSet;

use super::shard::Shard;
use super::sharding::Sharding;

/// The leaves of a quad tree. The default is the whole earth as one shard.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QuadTree {
    split: HashSet<Shard>,
}

impl QuadTree {
    /// Its name in a folder of shards.
    pub const FILE: &str = "tree.txt";

    pub fn read(path: &Path) -> Result<Self> {
        let tree = fs::read(path).map_err(Error::from);
        let tree = tree.and_then(|bytes| Self::from_bytes(&bytes));
        tree.with_context(|| format!("the tree {}", path.display()))
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        encoding_rs::UTF_8.decode(bytes).0.parse()
    }

    /// The smallest tree that has these tiles.
    pub fn with_tiles(tiles: impl IntoIterator<Item = Shard>) -> Self {
        let mut split = HashSet::default();
        for mut tile in tiles {
            while let Some(parent) = tile.parent().filter(|&parent| split.insert(parent)) {
                tile = parent;
            }
        }
        Self { split }
    }
}

impl Sharding for QuadTree {
    fn is_split(&self, tile: Shard) -> bool {
        self.split.contains(&tile)
    }
}

impl FromStr for QuadTree {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut split = HashSet::default();
        // For each level that is open, the tiles that have not come yet.
        let mut due = vec![vec![Shard::ROOT]];
        let names =
            |tiles: &[Shard]| Vec::from_iter(tiles.iter().map(Shard::to_string)).join(" or ");
        let mut read = |line: &str| {
            let name = line.strip_suffix('+');
            let tile: Shard = name.unwrap_or(line).trim_end().parse()?;
            let siblings = due.last_mut();
            let siblings = siblings.with_context(|| format!("{tile} comes after the last tile"))?;
            match siblings.iter().position(|&sibling| sibling == tile) {
                Some(index) => siblings.remove(index),
                None => bail!("expected {}, not {tile}", names(siblings)),
            };
            if name.is_some() {
                let children = tile.children().context("this tile is too small to split")?;
                due.push(children.to_vec());
                split.insert(tile);
            }
            while due.pop_if(|siblings| siblings.is_empty()).is_some() {}
            Ok(())
        };
        let text = text.replace("\r\n", "\n");
        for (number, line) in (1..).zip(text.split(['\n', '\r']).map(str::trim)) {
            if !line.is_empty() {
                read(line).with_context(|| format!("line {number}"))?;
            }
        }
        let lacking = due.last().map_or(&[][..], Vec::as_slice);
        ensure!(lacking.is_empty(), "it ends before {}", names(lacking));
        Ok(Self { split })
    }
}

impl fmt::Display for QuadTree {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut open = vec![Shard::ROOT];
        while let Some(tile) = open.pop() {
            let children = tile.children().filter(|_| self.is_split(tile));
            writeln!(out, "{tile}{}", if children.is_some() { "+" } else { "" })?;
            open.extend(children.into_iter().flatten().rev());
        }
        Ok(())
    }
}
