//! Time tiles: the observations of one period and one map tile, without those of too few vehicles.
//!
//! A tile is a table at `START_END/LEVEL/TILE/FILE`, as Open Traffic Reporter writes it.

mod cull;
mod destination;
mod read;

use std::fs;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::cull::{Entry, Tile, Tiling};
pub use self::destination::Destination;
pub use self::read::{Row, read};
use super::observations::Observations;
use super::sorter::Sorter;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// How many distinct vehicles a pair of segments needs in a tile to appear in it (default 2).
    pub privacy: NonZeroU32,
    /// The seconds that a tile covers (default 3600).
    pub quantisation: NonZeroU32,
    /// Who the data is from: the column `source`, and part of each file's name.
    #[schemars(with = "String")]
    pub source: Source,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            privacy: const { NonZeroU32::new(2).unwrap() },
            quantisation: const { NonZeroU32::new(3600).unwrap() },
            source: Source("smpl_rprt".into()),
        }
    }
}

/// A name that is safe in a path, a URL and a table.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Source(String);

impl FromStr for Source {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is_plain = name
            .chars()
            .all(|it| it.is_alphanumeric() || "-_. ".contains(it));
        match is_plain && name.starts_with(char::is_alphanumeric) && name.len() <= 100 {
            true => Ok(Self(name.to_owned())),
            false => Err(
                "a source starts with a letter or digit, and has up to 100 of those, spaces, `-`, `_` and `.`",
            ),
        }
    }
}

impl TryFrom<String> for Source {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        name.parse()
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

/// What the cull kept. An observation counts once for each period that it touches.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Report {
    pub tiles: u64,
    pub rows: u64,
    pub culled: u64,
}

impl Report {
    pub(crate) fn add(&mut self, other: Self) {
        self.tiles += other.tiles;
        self.rows += other.rows;
        self.culled += other.culled;
    }
}

/// Writes the tiles of these files of observations into `dir`.
pub fn build(observations: &[PathBuf], options: &Options, dir: &Path) -> Result<Report> {
    let (mut sorter, mut tiling) = (Sorter::new(dir), None);
    for path in observations {
        let file = Observations::open(path)?;
        let tiling = tiling.get_or_insert_with(|| Tiling::new(options, &file.mode));
        ensure!(
            tiling.mode == file.mode,
            "{} was matched as `{}`, and earlier days as `{}`; tiles are for one mode",
            path.display(),
            file.mode,
            tiling.mode
        );
        let mut entries = file.iter().flat_map(|sighting| tiling.entries(sighting));
        entries.try_for_each(|entry| sorter.push(entry))?;
    }
    let Some(tiling) = tiling else {
        return Ok(Report::default());
    };
    tiling.cull(&mut sorter, None, &|tile| {
        let path = dir.join(&tile.path);
        let written = fs::create_dir_all(path.parent().unwrap_or(dir));
        let written = written.and_then(|()| fs::write(&path, &tile.text));
        written.with_context(|| format!("cannot write {}", path.display()))
    })
}
