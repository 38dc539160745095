//! Boxes and polygons, tested exactly. Lines are straight in longitude and latitude.

use anyhow::{Context, Result, ensure};

use crate::maps::geo::{Point, eastward};
use crate::maps::groups::Groups;

const HALF_TURN: i32 = 1_800_000_000;

type Segment = [Point; 2];

/// Positive if `point` is to the left of the segment, and 0 on its line.
fn side([a, b]: Segment, point: Point) -> i32 {
    let span = |from: i32, to: i32| i128::from(to) - i128::from(from);
    let area =
        span(a.lon, b.lon) * span(a.lat, point.lat) - span(a.lat, b.lat) * span(a.lon, point.lon);
    area.signum() as i32
}

fn meet(a: Segment, b: Segment) -> bool {
    let straddles = |a: Segment, b: Segment| side(a, b[0]) * side(a, b[1]) <= 0;
    Bounds::of(a).overlaps(Bounds::of(b)) && straddles(a, b) && straddles(b, a)
}

/// The short way from one point to the next, in two pieces if it crosses the antimeridian.
pub(super) fn pieces([a, b]: Segment) -> impl Iterator<Item = Segment> {
    let east = eastward(a.lon, b.lon);
    if east == i64::from(b.lon) - i64::from(a.lon) {
        return [Some([a, b]), None].into_iter().flatten();
    }
    let lon = HALF_TURN * a.lon.signum();
    let share = (i64::from(lon) - i64::from(a.lon)) as f64 / east as f64;
    let lat = a.toward(b, share).lat;
    let halves = [[a, Point { lat, lon }], [Point { lat, lon: -lon }, b]];
    halves.map(Some).into_iter().flatten()
}

/// The segments of a line, but for those at a node that the map lacks.
pub(super) fn segments(line: &[Point]) -> impl Iterator<Item = Segment> {
    let ends = line.array_windows().copied();
    ends.filter(|ends: &Segment| !ends.contains(&Point::MISSING))
}

/// A box with its edges. It does not cross the antimeridian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// The south-western corner.
    pub low: Point,
    /// The north-eastern corner.
    pub high: Point,
}

impl Bounds {
    pub(super) fn of([a, b]: Segment) -> Self {
        let corner = |pick: fn(i32, i32) -> i32| Point {
            lat: pick(a.lat, b.lat),
            lon: pick(a.lon, b.lon),
        };
        Self {
            low: corner(i32::min),
            high: corner(i32::max),
        }
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self {
            low: Self::of([self.low, other.low]).low,
            high: Self::of([self.high, other.high]).high,
        }
    }

    #[inline]
    pub fn contains(self, point: Point) -> bool {
        (self.low.lat..=self.high.lat).contains(&point.lat)
            && (self.low.lon..=self.high.lon).contains(&point.lon)
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.low.lat.max(other.low.lat) <= self.high.lat.min(other.high.lat)
            && self.low.lon.max(other.low.lon) <= self.high.lon.min(other.high.lon)
    }

    pub(super) fn touches(self, segment: Segment) -> bool {
        let sides = || self.corners().map(|corner| side(segment, corner));
        self.overlaps(Self::of(segment)) && sides().iter().sum::<i32>().abs() < 4
    }

    fn corners(self) -> [Point; 4] {
        let (low, high) = (self.low, self.high);
        let corner = |lat, lon| Point { lat, lon };
        [
            low,
            corner(low.lat, high.lon),
            high,
            corner(high.lat, low.lon),
        ]
    }
}

/// A place on the earth, with its edges: a point, a box, or polygons with holes.
#[derive(Clone, Debug)]
pub struct Area {
    bounds: Bounds,
    edges: Vec<Segment>,
    /// The edges in each of some equal bands of latitude, so that a detailed border costs little.
    bands: Groups<u32>,
}

impl Area {
    /// What lies inside an odd number of the rings. As in GeoJSON, a polygon that crosses the
    /// antimeridian must be given in two parts.
    pub fn from_rings(rings: &[impl AsRef<[Point]>]) -> Result<Self> {
        let mut points = rings.iter().flat_map(AsRef::as_ref).peekable();
        ensure!(points.peek().is_some(), "the area has no points");
        ensure!(
            points.all(|it| Point::from_units(it.lat.into(), it.lon.into()).is_some()),
            "the area has a point that is not on the earth"
        );
        Ok(Self::of(rings))
    }

    /// West, south, east and north, in degrees. With west beyond east it crosses the antimeridian.
    pub fn from_degrees([west, south, east, north]: [f64; 4]) -> Result<Self> {
        let corners = Point::from_degrees(south, west).zip(Point::from_degrees(north, east));
        let (low, high) = (corners.filter(|_| south <= north))
            .context("a box is [west, south, east, north] in degrees")?;
        let ring = |west, east| {
            let (low, high) = (Point { lon: west, ..low }, Point { lon: east, ..high });
            Bounds { low, high }.corners()
        };
        Ok(match west <= east {
            true => Self::of(&[ring(low.lon, high.lon)]),
            false => Self::of(&[ring(low.lon, HALF_TURN), ring(-HALF_TURN, high.lon)]),
        })
    }

    fn of(rings: &[impl AsRef<[Point]>]) -> Self {
        let rings = rings.iter().map(AsRef::as_ref);
        let ends = rings.flat_map(|ring| ring.iter().zip(ring.iter().cycle().skip(1)));
        let edges: Vec<Segment> = ends.map(|(&a, &b)| [a, b]).collect();
        let boxes = edges.iter().copied().map(Bounds::of);
        let mut area = Self {
            bounds: boxes.fold(Bounds::of(edges[0]), Bounds::union),
            edges,
            bands: Groups::default(),
        };
        let count = area.edges.len().isqrt();
        let entries = (0u32..).zip(&area.edges).flat_map(|(index, &edge)| {
            let bands = area.bands_of(Bounds::of(edge), count);
            bands.map(move |band| (band, index))
        });
        area.bands = Groups::by_key(count, entries);
        area
    }

    fn bands_of(&self, bounds: Bounds, count: usize) -> std::ops::RangeInclusive<u32> {
        let (low, high) = (self.bounds.low.lat, self.bounds.high.lat);
        let height = u64::from(high.abs_diff(low)) + 1;
        let band =
            |lat: i32| u64::from(lat.max(low).min(high).abs_diff(low)) * count as u64 / height;
        band(bounds.low.lat) as u32..=band(bounds.high.lat) as u32
    }

    /// All edges at these latitudes, and some more; for one latitude, each once.
    fn edges_near(&self, bounds: Bounds) -> impl Iterator<Item = Segment> {
        let bands = self.bands_of(bounds, self.bands.len());
        let indices = bands.flat_map(|band| &self.bands[band]);
        indices.map(|&index| self.edges[index as usize])
    }

    pub fn contains(&self, point: Point) -> bool {
        if !self.bounds.contains(point) {
            return false;
        }
        let mut is_inside = false;
        for edge @ [a, b] in self.edges_near(Bounds::of([point; 2])) {
            let side = side(edge, point);
            if side == 0 && Bounds::of(edge).contains(point) {
                return true;
            }
            let is_crossed = (a.lat > point.lat) != (b.lat > point.lat);
            is_inside ^= is_crossed && (side > 0) == (b.lat > a.lat);
        }
        is_inside
    }

    pub fn overlaps(&self, bounds: Bounds) -> bool {
        let is_crossed = || self.edges_near(bounds).any(|edge| bounds.touches(edge));
        self.bounds.overlaps(bounds) && (self.contains(bounds.low) || is_crossed())
    }

    /// Whether any part of the line is in it. [`Point::MISSING`] makes a gap.
    pub fn touches(&self, line: &[Point]) -> bool {
        let crosses = |piece: Segment| {
            let bounds = Bounds::of(piece);
            self.bounds.overlaps(bounds) && self.edges_near(bounds).any(|edge| meet(edge, piece))
        };
        line.iter().any(|&point| self.contains(point))
            || segments(line).flat_map(pieces).any(crosses)
    }
}

impl From<Bounds> for Area {
    fn from(bounds: Bounds) -> Self {
        Self::of(&[bounds.corners()])
    }
}

impl From<Point> for Area {
    fn from(point: Point) -> Self {
        Self::of(&[[point]])
    }
}
