//! Heights from SRTM tiles: `.hgt` files at 3 or 1 arc seconds, plain or zipped.
//!
//! A tile covers one degree and is named after its south-west corner. It holds n × n big-endian
//! 16-bit metres, in rows from north to south, with samples on its borders.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};

use super::geo::Point;
use crate::formats::archive::{Archive, Member};
use crate::formats::container::map_file;
use crate::formats::kinds::srtm_tile;

const VOID: i16 = i16::MIN;
/// Metres between the samples along a line: the spacing of the finer tiles.
const SAMPLE_SPACING: f64 = 30.0;

type Samples = Box<dyn Deref<Target = [u8]> + Send + Sync>;

struct Tile {
    path: PathBuf,
    /// Its entry, if `path` is a zip or a folder.
    member: Option<Member>,
    /// Samples per row.
    side: usize,
    samples: OnceLock<Result<Samples>>,
}

impl Tile {
    fn read(&self) -> Result<Samples> {
        let samples: Samples = match &self.member {
            None => Box::new(map_file(&self.path)?),
            Some(member) => {
                let mut bytes = Vec::with_capacity(member.size as usize);
                let mut file = Archive::open(&self.path)?.open_file(member)?;
                file.reader()?.read_to_end(&mut bytes)?;
                Box::new(bytes)
            }
        };
        ensure!(samples.len() == 2 * self.side.pow(2), "the tile is cut off");
        Ok(samples)
    }

    /// Interpolates between the four nearest samples, without the voids among them. `down` and
    /// `right` are shares of the tile, from its north-west corner.
    fn height(&self, down: f64, right: f64) -> Result<Option<f64>> {
        let samples = self.samples.get_or_init(|| self.read()).as_ref();
        let samples = samples.map_err(|error| anyhow!("{}: {error:#}", self.path.display()))?;
        let [rows, columns] = [down, right].map(|share| {
            let position = share * (self.side - 1) as f64;
            let first = (position as usize).min(self.side - 2);
            let rest = position - first as f64;
            [(first, 1.0 - rest), (first + 1, rest)]
        });
        let (mut sum, mut weights) = (0.0, 0.0);
        for (row, row_weight) in rows {
            for (column, column_weight) in columns {
                let at = 2 * (row * self.side + column);
                let sample = i16::from_be_bytes([samples[at], samples[at + 1]]);
                if sample != VOID {
                    sum += f64::from(sample) * row_weight * column_weight;
                    weights += row_weight * column_weight;
                }
            }
        }
        Ok((weights > 1e-6).then(|| sum / weights))
    }
}

/// A set of tiles. Each is read when it is first needed.
pub struct Terrain {
    /// By the degrees of their south and west edges.
    tiles: BTreeMap<[i32; 2], Tile>,
}

impl Terrain {
    /// Lists the tiles among files, zips and folders. Of two for one place, the finer counts.
    pub fn open(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut terrain = Self {
            tiles: BTreeMap::new(),
        };
        for path in paths.iter().map(AsRef::as_ref) {
            let added = terrain.add(path);
            added.with_context(|| path.display().to_string())?;
        }
        Ok(terrain)
    }

    fn add(&mut self, path: &Path) -> Result<()> {
        let has_ending = |name: &str, ending| name.to_lowercase().ends_with(ending);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if path.is_file() && has_ending(&name, ".hgt") {
            return self.add_tile(path, &name, path.metadata()?.len(), None);
        }
        let archive = Archive::open(path).context("expected SRTM tiles (.hgt), plain or zipped")?;
        let mut is_empty = true;
        for file in archive.files() {
            if has_ending(&file.name, ".hgt") {
                self.add_tile(path, &file.name, file.size, Some(file.clone()))?;
            } else if path.is_dir() && has_ending(&file.name, ".zip") {
                let added = self.add(&path.join(&file.name));
                added.with_context(|| file.name.clone())?;
            } else {
                continue;
            }
            is_empty = false;
        }
        ensure!(!is_empty, "it holds no SRTM tile (.hgt)");
        Ok(())
    }

    fn add_tile(
        &mut self,
        path: &Path,
        name: &str,
        size: u64,
        member: Option<Member>,
    ) -> Result<()> {
        let (corner, side) = srtm_tile(name, size).map_err(anyhow::Error::msg)?;
        if self.tiles.get(&corner).is_none_or(|tile| tile.side < side) {
            let tile = Tile {
                path: path.to_owned(),
                member,
                side,
                samples: OnceLock::new(),
            };
            self.tiles.insert(corner, tile);
        }
        Ok(())
    }

    /// Metres above sea level, unless the point lies on no tile or in a void.
    pub fn height(&self, point: Point) -> Result<Option<f64>> {
        let (lat, lon) = (point.lat_degrees(), point.lon_degrees());
        // A point on a border lies on the tiles of both sides.
        for south in [lat.floor(), lat.ceil() - 1.0] {
            for west in [lon.floor(), lon.ceil() - 1.0] {
                if let Some(tile) = self.tiles.get(&[south as i32, west as i32]) {
                    return tile.height(south + 1.0 - lat, lon - west);
                }
            }
        }
        Ok(None)
    }

    /// The metres of ascent and of descent along a line; nothing if no height on it is known.
    /// A line that is not `on_ground`, such as a bridge, is measured at its ends alone.
    pub fn climb(&self, line: &[Point], on_ground: bool) -> Result<Option<[f64; 2]>> {
        let (mut climb, mut before) = ([0.0; 2], None::<f64>);
        let mut sample = |point| -> Result<()> {
            if let Some(height) = self.height(point)? {
                let rise = height - before.replace(height).unwrap_or(height);
                climb[usize::from(rise < 0.0)] += rise.abs();
            }
            Ok(())
        };
        line.first().copied().map(&mut sample).transpose()?;
        let mut ahead = SAMPLE_SPACING;
        for ends in line.windows(2).filter(|_| on_ground) {
            let length = ends[0].distance(ends[1]);
            while ahead < length {
                sample(ends[0].toward(ends[1], ahead / length))?;
                ahead += SAMPLE_SPACING;
            }
            ahead -= length;
        }
        line.last().copied().map(&mut sample).transpose()?;
        Ok(before.map(|_| climb))
    }

    /// Frees the tiles that lie south of a latitude, for callers that work their way north.
    pub fn release_south_of(&mut self, degrees: i32) {
        for (_, tile) in self.tiles.range_mut(..[degrees, i32::MIN]) {
            tile.samples.take();
        }
    }
}
