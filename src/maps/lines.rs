//! The geometry of a network's edges in a built file, and the snapping of points onto it.

use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable};
use smallvec::SmallVec;

use super::geo::{Plane, Point, line_length};
use super::groups::StoredGroups;
use super::spatial::{Bounds, SpatialIndex};
use crate::formats::container::{Reader, Writer};

/// Long lines are indexed in pieces of this many segments, which keeps their boxes tight.
const PIECE: usize = 12;
/// Lines whose distances from a point differ by less than this many metres are equally near.
const TIE: f64 = 0.005;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Piece {
    line: u32,
    first_segment: u32,
}

/// The spot on a line that is closest to some point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Snap {
    pub line: u32,
    /// The segment of the line, counted from 0.
    pub segment: u32,
    /// How far along that segment, from 0 to 1.
    pub share: f64,
    pub point: Point,
    /// Metres from the point that was asked about.
    pub distance: f64,
}

/// Numbered lines with a spatial index.
#[derive(Clone)]
pub struct Lines {
    pub(crate) points: StoredGroups<Point>,
    index: SpatialIndex<Piece>,
}

impl Lines {
    /// Writes `count` lines, whose points `line` gives.
    pub fn write<I: ExactSizeIterator<Item = Point>>(
        writer: &mut Writer,
        name: &str,
        count: usize,
        line: impl Fn(u32) -> I + Sync,
    ) -> Result<()> {
        let (mut starts, mut pieces, mut points) = (vec![0], Vec::new(), Vec::new());
        let mut total = 0;
        writer.section::<Point>(name, &[])?;
        for index in 0..count as u32 {
            points.clear();
            points.extend(line(index));
            writer.append(&points)?;
            total += points.len();
            ensure!(
                total < u32::MAX as usize,
                "the map is too large: it has over 2³² points"
            );
            starts.push(total as u32);
            let firsts = (0..points.len().saturating_sub(1) as u32).step_by(PIECE);
            pieces.extend(firsts.map(|first_segment| Piece {
                line: index,
                first_segment,
            }));
        }
        writer.section(&format!("{name}.starts"), &starts)?;
        SpatialIndex::write(writer, &format!("{name}.index"), pieces, |piece| {
            let points = line(piece.line).skip(piece.first_segment as usize);
            Bounds::around(points.take(PIECE + 1))
        })
    }

    pub fn open(reader: &Reader, name: &str) -> Result<Self> {
        Ok(Self {
            points: StoredGroups::open(reader, name)?,
            index: SpatialIndex::open(reader, &format!("{name}.index"))?,
        })
    }

    pub fn points(&self, line: u32) -> &[Point] {
        &self.points[line]
    }

    /// Metres from the start of its line to a snap.
    pub fn offset(&self, snap: &Snap) -> f64 {
        let before = self.points(snap.line).get(..=snap.segment as usize);
        let before = before.unwrap_or_default();
        line_length(before) + before.last().map_or(0.0, |last| last.distance(snap.point))
    }

    /// The nearest spot within `radius` metres on a line that is `wanted`. There are several
    /// where lines are equally near, as at a junction.
    pub fn nearest(
        &self,
        point: Point,
        radius: f64,
        wanted: impl Fn(u32) -> bool,
    ) -> SmallVec<[Snap; 2]> {
        let mut found = SmallVec::<[Snap; 2]>::new();
        self.search(point, radius, wanted, |snap, radius| {
            *radius = radius.min(snap.distance + TIE);
            found.retain(|other| other.distance <= *radius);
            found.push(snap);
        });
        found
    }

    /// The nearest spot on each line that is `wanted` and within `radius` metres, nearest first.
    pub fn within(&self, point: Point, radius: f64, wanted: impl Fn(u32) -> bool) -> Vec<Snap> {
        let mut found = Vec::<Snap>::new();
        self.search(point, radius, wanted, |snap, _| match found.last_mut() {
            Some(last) if last.line == snap.line && last.distance <= snap.distance => {}
            Some(last) if last.line == snap.line => *last = snap,
            _ => found.push(snap),
        });
        found.sort_by(|a, b| a.line.cmp(&b.line).then(a.distance.total_cmp(&b.distance)));
        found.dedup_by_key(|snap| snap.line);
        found.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        found
    }

    /// Visits the nearest spot of each segment within the radius, which `visit` may shrink.
    pub fn search(
        &self,
        point: Point,
        radius: f64,
        wanted: impl Fn(u32) -> bool,
        mut visit: impl FnMut(Snap, &mut f64),
    ) {
        let plane = Plane::around(point);
        self.index.search(&plane, radius, |piece, radius| {
            let points = self.points(piece.line).get(piece.first_segment as usize..);
            let Some(points) = points.filter(|_| wanted(piece.line)) else {
                return;
            };
            for (ends, segment) in points.windows(2).take(PIECE).zip(piece.first_segment..) {
                let (share, distance) = plane.closest(ends[0], ends[1]);
                if distance <= *radius {
                    let snap = Snap {
                        line: piece.line,
                        segment,
                        share,
                        point: ends[0].toward(ends[1], share),
                        distance,
                    };
                    visit(snap, radius);
                }
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::formats::container::Format;

    /// Points within 2 km of where the equator meets the antimeridian.
    fn point() -> impl Strategy<Value = Point> {
        (-0.02..0.02, -0.02..0.02f64)
            .prop_map(|(lat, east)| Point::from_degrees(lat, east - 180f64.copysign(east)).unwrap())
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]
        #[test]
        fn the_index_finds_what_a_scan_finds(all in vec(vec(point(), 2..16), 0..90), at in point()) {
            let format = Format { kind: "lines", version: 1 };
            let file = tempfile::NamedTempFile::new().unwrap();
            let mut writer = Writer::create(file.path(), format).unwrap();
            Lines::write(&mut writer, "a", all.len(), |line| all[line as usize].iter().copied()).unwrap();
            writer.finish().unwrap();
            let lines = Lines::open(&Reader::open(file.path(), format).unwrap(), "a").unwrap();

            let plane = Plane::around(at);
            let distance = |line: &Vec<Point>| {
                line.windows(2).map(|ends| plane.closest(ends[0], ends[1]).1).fold(f64::MAX, f64::min)
            };
            let mut expected: Vec<f64> = all.iter().map(distance).filter(|&metres| metres <= 200.0).collect();
            expected.sort_by(f64::total_cmp);
            let found: Vec<f64> = lines.within(at, 200.0, |_| true).iter().map(|snap| snap.distance).collect();
            prop_assert_eq!(&found, &expected);
            let nearest = lines.nearest(at, 200.0, |_| true).iter().map(|snap| snap.distance).reduce(f64::min);
            prop_assert_eq!(nearest, expected.first().copied());
        }
    }
}
