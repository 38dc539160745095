//! The shapes that come from `path`, and the trips that get them.

use std::fmt::{self, Display};

use anyhow::Result;
use foldhash::HashMap;

use super::from_model::ROW_BYTES;
use super::output::Output;
use super::{Options, Shapes};
use crate::transit::gtfs::shapes::SHAPES;
use crate::transit::model::Feed;
use crate::transit::path::Paths;

/// One shape, with its cells spelt once for all its trips.
pub struct DrawnShape {
    pub id: String,
    /// The `shape_dist_traveled` of each call.
    pub distances: Vec<String>,
    course: u32,
}

#[derive(Default)]
pub struct Drawn<'a> {
    paths: Option<&'a Paths>,
    shapes: Vec<DrawnShape>,
    /// Positions in `shapes`.
    of_trip: Vec<Option<u32>>,
    /// For each of the feed's own shapes, whether all its trips get another.
    is_replaced: Vec<bool>,
    points: u64,
}

/// GTFS wants a greater distance for each stop, so stops at one point are set a centimetre apart.
/// The last stays at the shape's end if the shape is long enough for that.
fn rising(mut distances: Vec<u64>) -> Vec<u64> {
    for index in (1..distances.len()).rev() {
        distances[index - 1] = distances[index - 1].min(distances[index].saturating_sub(1));
    }
    for index in 1..distances.len() {
        distances[index] = distances[index].max(distances[index - 1] + 1);
    }
    distances
}

impl<'a> Drawn<'a> {
    pub fn new(feed: &Feed, paths: Option<&'a Paths>, options: &Options) -> Self {
        let Some(paths) = paths else {
            return Self::default();
        };
        let mut prefix = String::from("path-");
        while (feed.shapes.iter()).any(|it| feed.text(it.id).starts_with(&prefix)) {
            prefix.insert(0, '_');
        }
        let mut drawn = Self {
            paths: Some(paths),
            is_replaced: vec![options.shapes == Shapes::Replace; feed.shapes.len()],
            ..Self::default()
        };
        let (mut courses, mut numbers) = (HashMap::default(), HashMap::default());
        for trip in feed.trips {
            let own = trip.shape.get();
            let has_own = own.is_some_and(|shape| feed.shape_points.get(shape).len() > 1);
            let course = match options.shapes {
                Shapes::Keep if has_own => None,
                _ => *(courses.entry((trip.course.pattern, trip.route)))
                    .or_insert_with(|| paths.find(feed, trip)),
            };
            let number = course.map(|course| {
                let add = || drawn.add(paths, course, &prefix);
                *numbers.entry(course).or_insert_with(add)
            });
            drawn.of_trip.push(number);
            if let Some(is_replaced) = own.and_then(|it| drawn.is_replaced.get_mut(it as usize)) {
                *is_replaced &= number.is_some();
            }
        }
        drawn
    }

    fn add(&mut self, paths: &Paths, course: u32, prefix: &str) -> u32 {
        let shape = paths.shape(course);
        self.points += shape.points.len() as u64;
        let distances = rising(shape.stop_distances().collect()).into_iter();
        let distances = distances.map(|it| metres(it).to_string());
        self.shapes.push(DrawnShape {
            id: format!("{prefix}{}", self.shapes.len() + 1),
            distances: distances.collect(),
            course,
        });
        self.shapes.len() as u32 - 1
    }

    pub fn is_empty(&self) -> bool {
        self.shapes.is_empty()
    }

    pub fn of_trip(&self, trip: u32) -> Option<&DrawnShape> {
        let number = (*self.of_trip.get(trip as usize)?)?;
        self.shapes.get(number as usize)
    }

    /// Whether one of the feed's own shapes is left out.
    pub fn replaces(&self, shape: u32) -> bool {
        self.is_replaced.get(shape as usize) == Some(&true)
    }

    /// More than the bytes that are added to a file.
    pub fn added_bytes(&self, file: &str) -> u64 {
        let rows = (0..self.of_trip.len() as u32).filter_map(|trip| self.of_trip(trip));
        match file {
            "shapes.txt" => self.points * ROW_BYTES,
            "stop_times.txt" => rows.map(|it| 12 * it.distances.len() as u64).sum(),
            _ => 0,
        }
    }

    /// Passes on the cells of [`SHAPES`] for each point.
    pub fn write_rows(&self, mut write: impl FnMut(&[&str]) -> Result<()>) -> Result<()> {
        let Some(paths) = self.paths else {
            return Ok(());
        };
        let mut cells: [String; 4] = Default::default();
        for shape in &self.shapes {
            for (sequence, (point, distance)) in (1..).zip(paths.shape(shape.course).points) {
                let [lat, lon] = [point.lat, point.lon].map(|units| Decimal(units.into(), 7));
                let values = [lat, lon, Decimal(sequence, 0), metres(distance)];
                for (cell, value) in cells.iter_mut().zip(values) {
                    cell.clear();
                    fmt::write(cell, format_args!("{value}"))?;
                }
                write(&[&shape.id, &cells[0], &cells[1], &cells[2], &cells[3]])?;
            }
        }
        Ok(())
    }

    /// Writes shapes.txt for a feed that has none.
    pub fn write_table(&self, output: &Output) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let size = self.added_bytes(SHAPES.file);
        let mut table = output.table(SHAPES.file, size, &SHAPES.columns)?;
        self.write_rows(|cells| table.texts(cells.iter().copied()))
    }
}

/// A whole number, and how many of its digits stand after the point.
struct Decimal(i64, usize);

fn metres(centimetres: u64) -> Decimal {
    Decimal(centimetres as i64, 2)
}

impl Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(self.0.unsigned_abs());
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(self.1));
        let sign = if self.0 < 0 { "-" } else { "" };
        let whole = if whole.is_empty() { "0" } else { whole };
        let point = if self.1 == 0 { "" } else { "." };
        let zeros = &"0000000"[..self.1 - fraction.len()];
        let mut parts = [sign, whole, point, zeros, fraction].into_iter();
        parts.try_for_each(|part| out.write_str(part))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn decimals_read_back(units in any::<i32>(), shift in 0..32u32, places in 0..8usize) {
            let units: i32 = units >> shift;
            let expected = f64::from(units) / 10f64.powi(places as i32);
            prop_assert_eq!(Decimal(units.into(), places).to_string(), format!("{expected:.places$}"));
        }
    }
}
