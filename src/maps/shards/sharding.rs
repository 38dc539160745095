//! Ways to divide the earth into shards, and which shards a point, line or area is in.

use anyhow::{Result, ensure};

use super::area::{Area, Bounds, pieces, segments};
use super::shard::Shard;
use crate::maps::geo::Point;

/// A division of the earth into tiles. Shards must be read with the one that they were cut by.
pub trait Sharding: Send + Sync {
    /// Whether this tile is divided into four. It is asked only for the root, and for the children
    /// of divided tiles.
    fn is_split(&self, tile: Shard) -> bool;

    /// The shard of this name; an error if it is not one of its shards.
    fn shard(&self, name: &str) -> Result<Shard> {
        let shard = name.parse()?;
        ensure!(self.has(shard), "{shard} is not one of the shards");
        Ok(shard)
    }

    fn has(&self, shard: Shard) -> bool {
        let above: Vec<Shard> = std::iter::successors(shard.parent(), |it| it.parent()).collect();
        above.iter().rev().all(|&tile| self.is_split(tile)) && parts(self, shard).is_none()
    }

    fn shard_at(&self, point: Point) -> Shard {
        Locator::new(self).shard_at(point)
    }

    /// The shards that a line passes through, sorted. [`Point::MISSING`] makes a gap.
    fn shards_along(&self, line: &[Point]) -> Vec<Shard> {
        let mut shards = Vec::new();
        Locator::new(self).shards_along(line, &mut shards);
        shards
    }

    /// The shards that overlap an area, in the order of the tree.
    fn shards_in<'a>(&'a self, area: &'a Area) -> Box<dyn Iterator<Item = Shard> + 'a> {
        Box::new(leaves(self, |tile| area.overlaps(tile.bounds())))
    }

    /// The shards that share an edge or a corner with this one, across the antimeridian too, sorted.
    fn neighbours(&self, shard: Shard) -> Vec<Shard> {
        let side = 1i64 << Shard::MAX_ZOOM;
        let span = |tile: Shard, at: u32| {
            let size = side >> tile.zoom();
            [i64::from(at) * size, (i64::from(at) + 1) * size]
        };
        let meet = |a: [i64; 2], b: [i64; 2], shift| a[0] <= b[1] + shift && b[0] + shift <= a[1];
        let touches = |tile: Shard| {
            let columns = |shift| meet(span(tile, tile.x()), span(shard, shard.x()), shift);
            meet(span(tile, tile.y()), span(shard, shard.y()), 0)
                && [-side, 0, side].into_iter().any(columns)
        };
        let mut found: Vec<Shard> = leaves(self, touches).filter(|&it| it != shard).collect();
        found.sort_unstable();
        found
    }
}

fn parts(sharding: &(impl Sharding + ?Sized), tile: Shard) -> Option<[Shard; 4]> {
    tile.children().filter(|_| sharding.is_split(tile))
}

/// The shards that are wanted, as are all tiles above them.
fn leaves(
    sharding: &(impl Sharding + ?Sized),
    is_wanted: impl Fn(Shard) -> bool,
) -> impl Iterator<Item = Shard> {
    let mut open = vec![Shard::ROOT];
    std::iter::from_fn(move || {
        loop {
            let tile = open.pop()?;
            if is_wanted(tile) {
                match parts(sharding, tile) {
                    Some(children) => open.extend(children.into_iter().rev()),
                    None => return Some(tile),
                }
            }
        }
    })
}

/// All tiles of one zoom.
#[derive(Clone, Copy, Debug)]
pub struct Slippy {
    zoom: u32,
}

impl Slippy {
    pub const MAX_ZOOM: u32 = 18;

    pub fn new(zoom: u32) -> Result<Self> {
        ensure!(
            zoom <= Self::MAX_ZOOM,
            "the highest zoom is {}",
            Self::MAX_ZOOM
        );
        Ok(Self { zoom })
    }
}

impl Sharding for Slippy {
    fn is_split(&self, tile: Shard) -> bool {
        tile.zoom() < self.zoom
    }
}

/// Answers many questions quickly, by remembering the tiles that it has passed.
pub(super) struct Locator<'a, S: ?Sized> {
    sharding: &'a S,
    cells: Vec<Cell>,
    /// The last point's shard, which is mostly the next one's too.
    last: Option<Cell>,
}

#[derive(Clone, Copy)]
struct Cell {
    tile: Shard,
    bounds: Bounds,
    is_split: bool,
    /// Where its four children are among the cells, or 0 until they are needed.
    children: u32,
}

impl<'a, S: Sharding + ?Sized> Locator<'a, S> {
    pub fn new(sharding: &'a S) -> Self {
        let mut this = Self {
            sharding,
            cells: Vec::new(),
            last: None,
        };
        this.add(Shard::ROOT);
        this
    }

    fn add(&mut self, tile: Shard) {
        self.cells.push(Cell {
            tile,
            bounds: tile.bounds(),
            is_split: parts(self.sharding, tile).is_some(),
            children: 0,
        });
    }

    #[inline]
    fn children(&mut self, at: usize) -> Option<usize> {
        let cell = self.cells[at];
        if cell.is_split && cell.children == 0 {
            self.cells[at].children = self.cells.len() as u32;
            for child in cell.tile.children()? {
                self.add(child);
            }
        }
        cell.is_split.then(|| self.cells[at].children as usize)
    }

    #[inline]
    pub fn shard_at(&mut self, point: Point) -> Shard {
        match &self.last {
            Some(last) if last.bounds.contains(point) => last.tile,
            _ => self.descend(point),
        }
    }

    fn descend(&mut self, point: Point) -> Shard {
        let mut at = 0;
        while let Some(first) = self.children(at) {
            let Bounds { low, high } = self.cells[first].bounds;
            at = first + 2 * usize::from(point.lon > high.lon) + usize::from(point.lat < low.lat);
        }
        self.last.insert(self.cells[at]).tile
    }

    /// Replaces `shards` with those that the line passes through, sorted.
    pub fn shards_along(&mut self, line: &[Point], shards: &mut Vec<Shard>) {
        shards.clear();
        for &point in line.iter().filter(|&&point| point != Point::MISSING) {
            let shard = self.shard_at(point);
            if shards.last() != Some(&shard) {
                shards.push(shard);
            }
        }
        if shards.len() > 1 {
            for segment @ [a, b] in segments(line) {
                if self.shard_at(a) != self.shard_at(b) {
                    pieces(segment).for_each(|piece| self.cross(0, piece, shards));
                }
            }
            shards.sort_unstable();
            shards.dedup();
        }
    }

    fn cross(&mut self, at: usize, segment: [Point; 2], shards: &mut Vec<Shard>) {
        if self.cells[at].bounds.touches(segment) {
            match self.children(at) {
                Some(first) => (first..first + 4).for_each(|it| self.cross(it, segment, shards)),
                None => shards.push(self.cells[at].tile),
            }
        }
    }
}
