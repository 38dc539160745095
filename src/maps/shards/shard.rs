//! A shard's name, and the part of the earth that it stands for.

use std::f64::consts::PI;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};

use super::area::Bounds;
use crate::maps::geo::Point;

const HALF_TURN: i64 = 1_800_000_000;

/// A slippy-map tile, named `Z-X-Y`. Shards sort by zoom, then column, then row.
///
/// A point on a border belongs to the tile to its east or south. The first and last rows reach to
/// the poles, so at each zoom every point is in exactly one tile.
///
/// ```
/// use mimport::maps::shards::Shard;
///
/// let shard: Shard = "10-550-335.osm.pbf".parse()?;
/// let [west, _south, east, _north] = shard.degrees();
/// assert_eq!((west, east), (13.359375, 13.7109375));
/// assert!(shard.bounds().contains("52.52,13.405".parse()?));
/// # anyhow::Ok(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shard(
    /// The bit 1, then the column and the row in `zoom` bits each.
    u64,
);

impl Shard {
    /// The whole earth.
    pub const ROOT: Self = Self(1);
    pub const MAX_ZOOM: u32 = 30;
    /// What follows a shard's name in the name of its file.
    pub const EXTENSION: &str = ".osm.pbf";

    pub fn new(zoom: u32, x: u32, y: u32) -> Result<Self> {
        ensure!(zoom <= Self::MAX_ZOOM, "there is no zoom {zoom}");
        let last = (1 << zoom) - 1;
        ensure!(
            x.max(y) <= last,
            "there is no tile {zoom}-{x}-{y}: at zoom {zoom} the numbers end at {last}"
        );
        Ok(Self::of(zoom, x, y))
    }

    fn of(zoom: u32, x: u32, y: u32) -> Self {
        Self((1 << zoom | u64::from(x)) << zoom | u64::from(y))
    }

    pub fn zoom(self) -> u32 {
        self.0.ilog2() / 2
    }

    /// The column, from the west.
    pub fn x(self) -> u32 {
        (self.0 >> self.zoom() & !(u64::MAX << self.zoom())) as u32
    }

    /// The row, from the north.
    pub fn y(self) -> u32 {
        (self.0 & !(u64::MAX << self.zoom())) as u32
    }

    /// The root has none.
    pub fn parent(self) -> Option<Self> {
        let zoom = self.zoom().checked_sub(1)?;
        Some(Self::of(zoom, self.x() / 2, self.y() / 2))
    }

    /// North-west, south-west, north-east and south-east; none at [`Self::MAX_ZOOM`].
    pub fn children(self) -> Option<[Self; 4]> {
        let (zoom, x, y) = (self.zoom() + 1, 2 * self.x(), 2 * self.y());
        let child = |number: u32| Self::of(zoom, x + number / 2, y + number % 2);
        (zoom <= Self::MAX_ZOOM).then(|| [0, 1, 2, 3].map(child))
    }

    /// West, south, east and north of the tile as a web map draws it.
    pub fn degrees(self) -> [f64; 4] {
        let (x, y, side) = (self.x(), self.y(), f64::from(1 << self.zoom()));
        let lon = |x: u32| f64::from(x) / side * 360.0 - 180.0;
        let lat = |y: u32| (PI * (1.0 - 2.0 * f64::from(y) / side)).sinh().atan();
        [
            lon(x),
            lat(y + 1).to_degrees(),
            lon(x + 1),
            lat(y).to_degrees(),
        ]
    }

    /// Exactly the points that belong to it.
    pub fn bounds(self) -> Bounds {
        let (x, y, side) = (self.x(), self.y(), 1 << self.zoom());
        let west = |x: u32| (2 * HALF_TURN as u64 * u64::from(x)).div_ceil(side.into()) as i64;
        let [_, south, _, north] = self.degrees().map(|it| (it * 1e7).floor() as i64);
        let point = |lat: i64, lon: i64| Point {
            lat: lat as i32,
            lon: (lon - HALF_TURN) as i32,
        };
        let south = if y + 1 == side {
            -HALF_TURN / 2
        } else {
            south + 1
        };
        let north = if y == 0 { HALF_TURN / 2 } else { north };
        Bounds {
            low: point(south, west(x)),
            high: point(north, west(x + 1) - i64::from(x + 1 < side)),
        }
    }

    pub fn file_name(self) -> String {
        format!("{self}{}", Self::EXTENSION)
    }
}

/// Reads `Z-X-Y`, or the name of a shard's file.
impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.strip_suffix(Self::EXTENSION).unwrap_or(text);
        let numbers: Option<Vec<u32>> = name.split('-').map(|it| it.parse().ok()).collect();
        let numbers = numbers.and_then(|numbers| numbers.try_into().ok());
        let [zoom, x, y]: [u32; 3] = numbers.with_context(|| {
            let shown = text.chars().take(40).collect::<String>();
            format!("`{shown}` is not a tile's name, such as 10-550-335")
        })?;
        Self::new(zoom, x, y)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}-{}-{}", self.zoom(), self.x(), self.y())
    }
}

impl fmt::Debug for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
