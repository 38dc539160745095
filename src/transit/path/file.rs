//! `paths.raw`: the course of every stop sequence, read by memory map.
//!
//! ```text
//! lines     the points of each distinct hop
//! courses   the hops of each distinct course
//! keys      sorted hashes of feed, route type, line and stop ids, each with its course
//! ```

use std::path::Path;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::xxh3_128;

use super::Gap;
use crate::formats::container::{Format, Reader, Section, Writer};
use crate::maps::NONE;
use crate::maps::geo::Point;
use crate::maps::groups::{Groups, StoredGroups};
use crate::transit::model::lists::Distinct;
use crate::transit::model::{Feed, Trip};

/// The file in the folder of a `path` node.
pub const FILE: &str = "paths.raw";
const FORMAT: Format = Format {
    kind: "paths",
    version: 1,
};

/// The way from one stop to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Hop {
    pub(super) line: u32,
    /// A position in [`Gap::ALL`].
    gap: u32,
}

impl Hop {
    /// Why it is a straight line, if it is one for want of better.
    pub fn gap(self) -> Option<Gap> {
        Gap::ALL.get(self.gap as usize).copied()
    }
}

/// The distinct lines of hops, numbered in the order in which threads find them.
#[derive(Default)]
pub(super) struct HopStore(Distinct<Point>);

impl HopStore {
    pub fn add(&mut self, points: &[Point], gap: Option<Gap>) -> Hop {
        Hop {
            line: self.0.number(points),
            gap: gap.map_or(NONE, |gap| gap as u32),
        }
    }

    pub fn points(&self, hop: Hop) -> &[Point] {
        self.0.view().get(hop.line)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    key: Key,
    course: u32,
}

/// Stands for a stop sequence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Key([u8; 16]);

impl Key {
    pub fn new<'a>(
        feed: &'a str,
        route_type: u32,
        line: &'a str,
        stop_ids: impl Iterator<Item = &'a str>,
    ) -> Self {
        let mut bytes = route_type.to_le_bytes().to_vec();
        for text in [feed, line].into_iter().chain(stop_ids) {
            // No text holds this byte.
            bytes.extend(text.bytes().chain([0xff]));
        }
        Self(xxh3_128(&bytes).to_le_bytes())
    }
}

/// Writes the courses, and gives the number of distinct hops.
pub(super) fn write(path: &Path, store: &HopStore, all: &[(Key, Vec<Hop>)]) -> Result<usize> {
    let mut renumbered = vec![NONE; store.0.view().numbers().len()];
    let (mut lines, mut courses) = (Groups::default(), Groups::default());
    let (mut known, mut entries) = (Distinct::default(), Vec::new());
    for &(key, ref hops) in all {
        let course = known.number(hops);
        if course as usize == courses.len() {
            courses.push(hops.iter().map(|&hop| {
                let line = &mut renumbered[hop.line as usize];
                if *line == NONE {
                    *line = lines.len() as u32;
                    lines.push(store.points(hop).iter().copied());
                }
                Hop { line: *line, ..hop }
            }));
        }
        entries.push(Entry { key, course });
    }
    entries.sort_unstable();
    let mut writer = Writer::create(path, FORMAT)?;
    lines.write(&mut writer, "lines")?;
    courses.write(&mut writer, "courses")?;
    writer.section("keys", &entries)?;
    writer.finish()?;
    Ok(lines.len())
}

/// An open `paths.raw`.
pub struct Paths {
    lines: StoredGroups<Point>,
    courses: StoredGroups<Hop>,
    entries: Section<Entry>,
}

/// A course as one line.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// At least two, each with its centimetres from the start.
    pub points: Vec<(Point, u64)>,
    /// Each stop's position in `points`. They never decrease.
    pub stops: Vec<usize>,
}

impl Paths {
    /// Opens the file, given it or the folder of a `path` node.
    pub fn open(path: &Path) -> Result<Self> {
        let reader = match path.is_dir() {
            true => Reader::open(&path.join(FILE), FORMAT)?,
            false => Reader::open(path, FORMAT)?,
        };
        Ok(Self {
            lines: StoredGroups::open(&reader, "lines")?,
            courses: StoredGroups::open(&reader, "courses")?,
            entries: reader.section("keys")?,
        })
    }

    /// The number of a trip's course. Trips that go the same way share one.
    pub fn find(&self, feed: &Feed, trip: &Trip) -> Option<u32> {
        let calls = feed.calls(trip);
        let stop_ids = calls.iter().map(|call| feed.text(feed.stop(call.stop).id));
        let (route_type, line) = (
            feed.route(trip.route).route_type,
            feed.route_name(trip.route),
        );
        let key = Key::new(feed.name(), route_type, line, stop_ids);
        let found = self.entries.binary_search_by_key(&key, |entry| entry.key);
        let course = self.entries[found.ok()?].course;
        let hops = self.hops(course);
        let is_whole = hops.iter().all(|&hop| !self.points(hop).is_empty());
        (is_whole && !hops.is_empty() && hops.len() + 1 == calls.len()).then_some(course)
    }

    pub fn hops(&self, course: u32) -> &[Hop] {
        &self.courses[course]
    }

    /// The hops of all courses, those that are shared only once.
    pub fn distinct_hops(&self) -> Vec<Hop> {
        let courses = 0..self.courses.len() as u32;
        let mut hops: Vec<Hop> = courses
            .flat_map(|course| self.hops(course))
            .copied()
            .collect();
        hops.sort_unstable_by_key(|hop| (hop.line, hop.gap));
        hops.dedup();
        hops
    }

    /// Each hop starts where the one before ends. One that goes nowhere has a single point.
    pub fn points(&self, hop: Hop) -> &[Point] {
        &self.lines[hop.line]
    }

    pub fn shape(&self, course: u32) -> Shape {
        let (mut points, mut stops) = (Vec::<(Point, u64)>::new(), vec![0]);
        for &hop in self.hops(course) {
            for &point in self.points(hop) {
                match points.last() {
                    None => points.push((point, 0)),
                    Some(&(last, _)) if last == point => {}
                    Some(&(last, before)) => {
                        // GTFS wants another distance for another point, however near.
                        let step = (100.0 * last.distance(point)).round().max(1.0) as u64;
                        points.push((point, before + step));
                    }
                }
            }
            stops.push(points.len().saturating_sub(1));
        }
        if points.len() < 2 {
            points = vec![points.first().copied().unwrap_or_default(); 2];
        }
        Shape { points, stops }
    }
}

impl Shape {
    /// The centimetres from the start to each stop.
    pub fn stop_distances(&self) -> impl Iterator<Item = u64> {
        self.stops.iter().map(|&stop| self.points[stop].1)
    }
}
