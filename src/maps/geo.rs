//! Points on the earth, and distances between them. All of it holds across the antimeridian.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use bytemuck::{Pod, Zeroable};

const UNITS_PER_DEGREE: f64 = 1e7;
pub(crate) const HALF_TURN: i64 = 1_800_000_000;
/// The direction of a line is taken over this many metres, which evens out small kinks.
const HEADING_REACH: f64 = 10.0;
const EQUATOR_RADIUS: f64 = 6_378_137.0;
const MEAN_RADIUS: f64 = 6_371_008.8;
const ECCENTRICITY_SQUARED: f64 = 0.006_694_379_990_14;

/// A position in units of 10⁻⁷ degrees, as OpenStreetMap stores it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Point {
    pub lat: i32,
    pub lon: i32,
}

impl Point {
    /// The position of a node that the map refers to but does not hold.
    pub const MISSING: Self = Self {
        lat: i32::MIN,
        lon: i32::MIN,
    };

    /// The point at these units, if they are on the earth.
    pub fn from_units(lat: i64, lon: i64) -> Option<Self> {
        let is_valid = (-HALF_TURN / 2..=HALF_TURN / 2).contains(&lat)
            && (-HALF_TURN..=HALF_TURN).contains(&lon);
        is_valid.then_some(Self {
            lat: lat as i32,
            lon: lon as i32,
        })
    }

    /// The point at these degrees, if they are on the earth.
    pub fn from_degrees(lat: f64, lon: f64) -> Option<Self> {
        let units = |degrees: f64| (degrees * UNITS_PER_DEGREE).round() as i64;
        Self::from_units(units(lat), units(lon)).filter(|_| !lat.is_nan() && !lon.is_nan())
    }

    pub fn lat_degrees(self) -> f64 {
        f64::from(self.lat) / UNITS_PER_DEGREE
    }

    pub fn lon_degrees(self) -> f64 {
        f64::from(self.lon) / UNITS_PER_DEGREE
    }

    /// Longitude and latitude, in GeoJSON's order.
    pub fn coordinates(self) -> [f64; 2] {
        [self.lon_degrees(), self.lat_degrees()]
    }

    pub fn is_on_antimeridian(self) -> bool {
        i64::from(self.lon).abs() == HALF_TURN
    }

    /// Metres to `other`: on the WGS 84 ellipsoid up to a degree, on a sphere beyond.
    pub fn distance(self, other: Self) -> f64 {
        let north = i64::from(other.lat) - i64::from(self.lat);
        let east = eastward(self.lon, other.lon);
        if north.abs().max(east.abs()) <= UNITS_PER_DEGREE as i64 {
            let lat = self.lat.midpoint(other.lat);
            let [x, y] = Plane::around(Self { lat, ..self }).scale;
            return length([east as f64 * x, north as f64 * y]);
        }
        let haversine = |units: i64| (radians(units) / 2.0).sin().powi(2);
        let cosines = radians(self.lat.into()).cos() * radians(other.lat.into()).cos();
        let chord = (haversine(north) + cosines * haversine(east)).sqrt();
        2.0 * MEAN_RADIUS * chord.min(1.0).asin()
    }

    /// The point at `share` of the way to `other`.
    pub fn toward(self, other: Self, share: f64) -> Self {
        let part = |units: i64| (units as f64 * share).round() as i64;
        let lat = i64::from(self.lat) + part(i64::from(other.lat) - i64::from(self.lat));
        let lon = i64::from(self.lon) + part(eastward(self.lon, other.lon));
        Self {
            lat: lat as i32,
            lon: wrapped(lon) as i32,
        }
    }
}

/// Reads `LAT,LON` in degrees.
impl FromStr for Point {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let degrees = text.split_once(',');
        let degrees = degrees
            .and_then(|(lat, lon)| Some((lat.trim().parse().ok()?, lon.trim().parse().ok()?)));
        let (lat, lon) = degrees.context("write a point as LAT,LON, such as 47.37,8.54")?;
        Self::from_degrees(lat, lon)
            .context("the latitude, which comes first, must be within ±90 and the longitude ±180")
    }
}

impl fmt::Display for Point {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{},{}", self.lat_degrees(), self.lon_degrees())
    }
}

/// Units from one longitude to another, the short way round; negative to the west.
#[inline]
pub fn eastward(from: i32, to: i32) -> i64 {
    wrapped(i64::from(to) - i64::from(from))
}

#[inline]
fn wrapped(lon: i64) -> i64 {
    if lon.abs() > HALF_TURN {
        lon - lon.signum() * 2 * HALF_TURN
    } else {
        lon
    }
}

fn radians(units: i64) -> f64 {
    (units as f64 / UNITS_PER_DEGREE).to_radians()
}

/// The length of a vector.
#[inline]
pub fn length([x, y]: [f64; 2]) -> f64 {
    (x * x + y * y).sqrt()
}

/// A flat map in metres, true near its origin.
#[derive(Clone, Copy, Debug)]
pub struct Plane {
    pub origin: Point,
    /// Metres per unit of longitude and of latitude.
    pub scale: [f64; 2],
}

impl Plane {
    pub fn around(origin: Point) -> Self {
        let cos = radians(origin.lat.into()).cos();
        let flattening = 1.0 / (1.0 - ECCENTRICITY_SQUARED * (1.0 - cos * cos));
        let unit = radians(1) * EQUATOR_RADIUS * flattening.sqrt();
        let scale = [unit * cos, unit * flattening * (1.0 - ECCENTRICITY_SQUARED)];
        Self { origin, scale }
    }

    /// Metres east and north of the origin.
    #[inline]
    pub fn place(&self, point: Point) -> [f64; 2] {
        let east = eastward(self.origin.lon, point.lon) as f64;
        let north = f64::from(point.lat) - f64::from(self.origin.lat);
        [east * self.scale[0], north * self.scale[1]]
    }

    /// The point so many metres east and north of the origin.
    pub fn point(&self, [east, north]: [f64; 2]) -> Point {
        let units = |metres: f64, scale: f64| i64::from((metres / scale).round() as i32);
        let lat = i64::from(self.origin.lat) + units(north, self.scale[1]);
        let lon = i64::from(self.origin.lon) + units(east, self.scale[0]);
        Point {
            lat: lat.clamp(-HALF_TURN / 2, HALF_TURN / 2) as i32,
            lon: wrapped(lon) as i32,
        }
    }

    /// Where the segment from `a` to `b` comes closest to the origin: the share of its length,
    /// and the distance in metres.
    #[inline]
    pub fn closest(&self, a: Point, b: Point) -> (f64, f64) {
        // Measured from `a`, or a segment on the far side of the earth would span the whole plane.
        let ([ax, ay], [dx, dy]) = (self.place(a), Self { origin: a, ..*self }.place(b));
        let squared = (dx * dx + dy * dy).max(f64::MIN_POSITIVE);
        let share = (-(ax * dx + ay * dy) / squared).clamp(0.0, 1.0);
        (share, length([ax + share * dx, ay + share * dy]))
    }
}

/// Degrees clockwise from north in which a line sets out.
pub fn heading(mut points: impl Iterator<Item = Point>) -> f32 {
    let plane = Plane::around(points.next().unwrap_or_default());
    let (mut at, mut left) = ([0.0; 2], HEADING_REACH);
    for [x, y] in points.map(|point| plane.place(point)) {
        let step = [x - at[0], y - at[1]];
        let share = (left / length(step)).min(1.0);
        at = [at[0] + share * step[0], at[1] + share * step[1]];
        left -= length(step);
        if left <= 0.0 {
            break;
        }
    }
    (at[0] as f32).atan2(at[1] as f32).to_degrees()
}

/// The length of a line in metres.
pub fn line_length(points: &[Point]) -> f64 {
    let segments = points.windows(2);
    segments.map(|ends| ends[0].distance(ends[1])).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn point(text: &str) -> Point {
        text.parse().unwrap()
    }

    #[test]
    fn distances_match_the_ellipsoid() {
        let close = |a, b, metres: f64| (point(a).distance(point(b)) / metres - 1.0).abs() < 0.005;
        assert!(close("0,0", "0,0.01", 1113.2) && close("60,0", "60.01,0", 1114.1));
        assert!(close("0,179.995", "0,-179.995", 1113.2));
        assert!(close("51.5,0", "40.7,-74", 5_594_000.0));
    }

    #[test]
    fn interpolates_across_the_antimeridian() {
        let between = point("0,179.9").toward(point("4,-179.7"), 0.5);
        assert_eq!(between, point("2,-179.9"));
    }

    #[test]
    fn refuses_what_is_not_on_the_earth() {
        for text in ["91,0", "0,181", "nan,0", "inf,0", "1", "1,2,3"] {
            assert!(text.parse::<Point>().is_err(), "{text}");
        }
    }
}
