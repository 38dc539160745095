//! The area to which a feed is cut: a box, or polygons from a file.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::model::Position;
use crate::formats::text;

const MAX_BYTES: u64 = 256 << 20;

/// An area as an option names it.
#[derive(Debug)]
pub enum Area {
    /// West, south, east and north, in degrees.
    Box([f64; 4]),
    /// A GeoJSON or Osmosis `.poly` file.
    File(PathBuf),
}

impl FromStr for Area {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let words = text
            .split([',', ';', ' ', '[', ']'])
            .filter(|word| !word.is_empty());
        let Ok(numbers) = words.map(str::parse).collect::<Result<Vec<f64>, _>>() else {
            return Ok(Self::File(text.into()));
        };
        match numbers[..] {
            [west, south, east, north]
                if is_on_earth([west, south]) && is_on_earth([east, north]) && south < north =>
            {
                Ok(Self::Box([west, south, east, north]))
            }
            _ => bail!(
                "an area is [west, south, east, north] in degrees, longitude first, or a polygon file"
            ),
        }
    }
}

/// Longitude and latitude.
type Point = [f64; 2];
type Ring = Vec<Point>;

fn is_on_earth([lon, lat]: Point) -> bool {
    lon.abs() <= 180.0 && lat.abs() <= 90.0
}

impl Area {
    /// Which of `positions` lie inside.
    pub fn test(&self, positions: impl Iterator<Item = Position>) -> Result<Vec<bool>> {
        self.test_degrees(positions.map(|position| position.degrees()))
    }

    /// Whether it holds none of `positions`, but would with latitude and longitude exchanged.
    pub fn is_swapped(&self, positions: impl Iterator<Item = Position> + Clone) -> Result<bool> {
        let swap = |position: Position| position.degrees().map(|(lat, lon)| (lon, lat));
        Ok(!self.test(positions.clone())?.contains(&true)
            && self.test_degrees(positions.map(swap))?.contains(&true))
    }

    /// `points` are latitudes and longitudes.
    fn test_degrees(&self, points: impl Iterator<Item = Option<(f64, f64)>>) -> Result<Vec<bool>> {
        match self {
            Self::Box([west, south, east, north]) => {
                let contains = |(lat, lon): (f64, f64)| {
                    // A box whose west is beyond its east crosses the date line.
                    let sides = [lon >= *west, lon <= *east, west > east];
                    (*south..=*north).contains(&lat) && sides.iter().filter(|it| **it).count() >= 2
                };
                Ok(points.map(|point| point.is_some_and(contains)).collect())
            }
            Self::File(path) => {
                let polygons =
                    read(path).with_context(|| format!("the area {}", path.display()))?;
                let (mut by_lat, mut is_inside) = (Vec::new(), Vec::new());
                for (index, point) in points.enumerate() {
                    by_lat.extend(point.map(|(lat, lon)| ([lon, lat], index)));
                    is_inside.push(false);
                }
                by_lat.sort_by(|a, b| a.0[1].total_cmp(&b.0[1]));
                for rings in &polygons {
                    mark_inside(rings, &by_lat, &mut is_inside);
                }
                Ok(is_inside)
            }
        }
    }
}

/// The even-odd rule. Each edge looks only at the points in its band of latitudes, so a detailed
/// border costs little.
fn mark_inside(rings: &[Ring], by_lat: &[(Point, usize)], is_inside: &mut [bool]) {
    let mut is_odd = vec![false; by_lat.len()];
    let below = |lat: f64| by_lat.partition_point(|(point, _)| point[1] < lat);
    for ring in rings {
        for (a, b) in ring.iter().zip(ring.iter().cycle().skip(1)) {
            for place in below(a[1].min(b[1]))..below(a[1].max(b[1])) {
                let [lon, lat] = by_lat[place].0;
                is_odd[place] ^= lon < a[0] + (lat - a[1]) / (b[1] - a[1]) * (b[0] - a[0]);
            }
        }
    }
    for ((_, index), is_odd) in by_lat.iter().zip(is_odd) {
        is_inside[*index] |= is_odd;
    }
}

/// The rings of each polygon.
fn read(path: &Path) -> Result<Vec<Vec<Ring>>> {
    let text = text::read(path, MAX_BYTES)?.text;
    let mut polygons = Vec::new();
    if text.trim_start().starts_with('{') {
        read_geojson(&serde_json::from_str(&text)?, &mut polygons)?;
    } else {
        read_poly(
            &text.replace("\r\n", "\n").replace('\r', "\n"),
            &mut polygons,
        )?;
    }
    let mut points = polygons.iter().flatten().flatten().peekable();
    ensure!(points.peek().is_some(), "it holds no polygon");
    ensure!(
        points.all(|point| is_on_earth(*point)),
        "its coordinates are not longitudes and latitudes, in that order"
    );
    Ok(polygons)
}

fn read_geojson(object: &Value, polygons: &mut Vec<Vec<Ring>>) -> Result<()> {
    let list = |value: &'_ Value| value.as_array().cloned().unwrap_or_default();
    let point = |point: &Value| Some([point[0].as_f64()?, point[1].as_f64()?]);
    let polygon = |rings: &Value| {
        let ring = |ring: &Value| list(ring).iter().map(point).collect::<Option<Ring>>();
        let rings: Option<Vec<Ring>> = list(rings).iter().map(ring).collect();
        rings.context("a polygon's coordinates are not pairs of numbers")
    };
    match object["type"].as_str() {
        Some("Polygon") => polygons.push(polygon(&object["coordinates"])?),
        Some("MultiPolygon") => {
            for rings in list(&object["coordinates"]) {
                polygons.push(polygon(&rings)?);
            }
        }
        Some("Feature") => read_geojson(&object["geometry"], polygons)?,
        _ => {
            let members = ["features", "geometries"].map(|key| object[key].as_array());
            for member in members.into_iter().flatten().flatten() {
                read_geojson(member, polygons)?;
            }
        }
    }
    Ok(())
}

/// After a title, each ring is a name (with `!` for a hole), its points, and `END`.
fn read_poly(text: &str, polygons: &mut Vec<Vec<Ring>>) -> Result<()> {
    let lines = (1..).zip(text.lines().map(str::trim)).skip(1);
    let mut lines = lines.filter(|(_, line)| !line.is_empty());
    let is_end = |line: &str| line.eq_ignore_ascii_case("END");
    let mut holes = Vec::new();
    let point = |line: &str| {
        let mut numbers = line.split_whitespace().map(|word| word.parse().ok());
        Some([numbers.next()??, numbers.next()??])
    };
    while let Some((number, name)) = lines.next().filter(|(_, line)| !is_end(line)) {
        ensure!(
            point(name).is_none(),
            "line {number}: expected the name of a ring; a .poly file begins with a title, \
             and each ring with a line such as `1`"
        );
        let mut ring = Ring::new();
        loop {
            let (number, line) = lines.next().context("a ring has no END")?;
            if is_end(line) {
                break;
            }
            ring.push(point(line).with_context(|| format!("line {number}: expected LON LAT"))?);
        }
        match name.starts_with('!') {
            true => holes.push(ring),
            false => polygons.push(vec![ring]),
        }
    }
    // A hole does not say which ring it is in.
    for hole in holes.iter().filter(|hole| !hole.is_empty()) {
        for rings in polygons.iter_mut() {
            let mut is_inside = [false];
            mark_inside(&rings[..1], &[(hole[0], 0)], &mut is_inside);
            rings.extend(is_inside[0].then(|| hole.clone()));
        }
    }
    Ok(())
}
