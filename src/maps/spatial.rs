//! A spatial index in a built file: a packed R-tree over anything that has a bounding box.
//!
//! The items are sorted along a Hilbert curve. The section `NAME.boxes` holds their boxes, then
//! one box for every eight of those, and so on up to a single one.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::geo::{HALF_TURN, Plane, Point, eastward};
use crate::formats::container::{Reader, Section, Writer};

const FANOUT: usize = 8;

/// A bounding box. One around both sides of the antimeridian spans all longitudes between.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Bounds {
    pub min: Point,
    pub max: Point,
}

impl Bounds {
    const EMPTY: Self = Self {
        min: Point {
            lat: i32::MAX,
            lon: i32::MAX,
        },
        max: Point::MISSING,
    };

    /// The box around a line.
    pub fn around(points: impl IntoIterator<Item = Point>) -> Self {
        let boxes = points.into_iter().map(|min| Self { min, max: min });
        let mut bounds = boxes.fold(Self::EMPTY, Self::union);
        if eastward(bounds.min.lon, bounds.max.lon) < 0 {
            // The line may cross the antimeridian, and then runs outside its ends.
            (bounds.min.lon, bounds.max.lon) = (-i32::MAX, i32::MAX);
        }
        bounds
    }

    fn union(self, other: Self) -> Self {
        Self {
            min: Point {
                lat: self.min.lat.min(other.min.lat),
                lon: self.min.lon.min(other.min.lon),
            },
            max: Point {
                lat: self.max.lat.max(other.max.lat),
                lon: self.max.lon.max(other.max.lon),
            },
        }
    }

    /// A box around all that is within `radius` metres of the plane's origin.
    fn within(plane: &Plane, radius: f64) -> Self {
        let [east, north] = plane
            .scale
            .map(|scale| ((radius / scale) as i32).saturating_add(1));
        let Point { lat, lon } = plane.origin;
        let corners = [-1, 1].map(|sign| Point {
            lat: lat.saturating_add(north.saturating_mul(sign)),
            lon: lon.saturating_add(east.saturating_mul(sign)),
        });
        let [mut min, mut max] = corners;
        if corners
            .iter()
            .any(|it| i64::from(it.lon).abs() >= HALF_TURN)
        {
            (min.lon, max.lon) = (i32::MIN, i32::MAX);
        }
        Self { min, max }
    }

    #[inline]
    fn overlaps(&self, other: &Self) -> bool {
        (self.min.lat <= other.max.lat)
            & (other.min.lat <= self.max.lat)
            & (self.min.lon <= other.max.lon)
            & (other.min.lon <= self.max.lon)
    }

    /// The square of the distance from the plane's origin.
    #[inline]
    fn squared_distance(&self, plane: &Plane) -> f64 {
        let Point { lat, lon } = plane.origin;
        let north = f64::from(lat.max(self.min.lat).min(self.max.lat)) - f64::from(lat);
        let east = if (self.min.lon..=self.max.lon).contains(&lon) {
            0
        } else {
            let [west, east] = [self.min.lon, self.max.lon].map(|side| eastward(lon, side).abs());
            west.min(east)
        };
        (east as f64 * plane.scale[0]).powi(2) + (north * plane.scale[1]).powi(2)
    }

    /// The position of the centre on a Hilbert curve over the earth, exact to about 10 m.
    fn curve_position(&self) -> u64 {
        // For each orientation and quadrant: the step along the curve, and the next orientation.
        const STEPS: [[(u8, u8); 4]; 4] = [
            [(0, 1), (1, 0), (3, 3), (2, 0)],
            [(0, 0), (3, 2), (1, 1), (2, 1)],
            [(2, 2), (3, 1), (1, 2), (0, 3)],
            [(2, 3), (1, 3), (3, 0), (0, 2)],
        ];
        let x = self.min.lon.midpoint(self.max.lon);
        let y = self.min.lat.midpoint(self.max.lat);
        let (mut position, mut orientation) = (0, 0);
        for bit in (10..32).rev() {
            let quadrant = (x >> bit & 1) << 1 | y >> bit & 1;
            let (step, next) = STEPS[usize::from(orientation & 3u8)][quadrant as usize];
            (position, orientation) = (position << 2 | u64::from(step), next);
        }
        position
    }
}

/// Finds the items near a point.
#[derive(Clone)]
pub struct SpatialIndex<T> {
    items: Section<T>,
    boxes: Section<Bounds>,
    /// Where each level starts in `boxes`, from the items up, and where the last one ends.
    levels: Vec<usize>,
}

impl<T: Pod + Send + Sync> SpatialIndex<T> {
    /// Writes the index of these items.
    pub fn write(
        writer: &mut Writer,
        name: &str,
        items: Vec<T>,
        bounds: impl Fn(&T) -> Bounds + Sync,
    ) -> Result<()> {
        let keyed = items.into_par_iter();
        let mut keyed: Vec<(u64, T)> = keyed
            .map(|item| (bounds(&item).curve_position(), item))
            .collect();
        keyed.par_sort_unstable_by(|a, b| {
            let by_bytes = || bytemuck::bytes_of(&a.1).cmp(bytemuck::bytes_of(&b.1));
            a.0.cmp(&b.0).then_with(by_bytes)
        });
        let items: Vec<T> = keyed.into_iter().map(|(_, item)| item).collect();
        writer.section(name, &items)?;
        let mut level: Vec<Bounds> = items.par_iter().map(&bounds).collect();
        writer.section(&format!("{name}.boxes"), &level)?;
        while level.len() > 1 {
            let around = |boxes: &[Bounds]| boxes.iter().copied().fold(boxes[0], Bounds::union);
            level = level.chunks(FANOUT).map(around).collect();
            writer.append(&level)?;
        }
        Ok(())
    }

    pub fn open(reader: &Reader, name: &str) -> Result<Self> {
        let items = reader.section::<T>(name)?;
        let boxes = reader.section(&format!("{name}.boxes"))?;
        let (mut size, mut end) = (items.len(), items.len());
        let mut levels = vec![0, end];
        while size > 1 {
            size = size.div_ceil(FANOUT);
            end += size;
            levels.push(end);
        }
        if end != boxes.len() {
            return Err(reader.damaged(name));
        }
        Ok(Self {
            items,
            boxes,
            levels,
        })
    }

    /// Visits the items whose boxes are within `radius` metres of the plane's origin, roughly
    /// the nearest first. `visit` may shrink the radius as it finds what it looks for.
    pub fn search(&self, plane: &Plane, mut radius: f64, mut visit: impl FnMut(&T, &mut f64)) {
        // Squared distance, level, and position in the level. The start is above the top level.
        let mut stack = SmallVec::<[(f64, u32, u32); 64]>::new();
        stack.push((0.0, self.levels.len() as u32 - 1, 0));
        let window = Bounds::within(plane, radius);
        while let Some((squared, level, position)) = stack.pop() {
            if squared > radius * radius {
                continue;
            }
            let Some(below) = level.checked_sub(1) else {
                visit(&self.items[position as usize], &mut radius);
                continue;
            };
            let boxes = &self.boxes[self.levels[below as usize]..self.levels[level as usize]];
            let (first, before) = (position * FANOUT as u32, stack.len());
            // Most boxes are far off, which whole numbers tell without a branch.
            let children = &boxes[first as usize..];
            let overlaps = children
                .iter()
                .take(FANOUT)
                .rev()
                .map(|it| it.overlaps(&window));
            let mut near = overlaps.fold(0u32, |bits, overlaps| bits << 1 | u32::from(overlaps));
            while near != 0 {
                let child = near.trailing_zeros();
                near &= near - 1;
                let squared = children[child as usize].squared_distance(plane);
                if squared <= radius * radius {
                    stack.push((squared, below, first + child));
                }
            }
            stack[before..].sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        }
    }
}
