//! How probes are read and cut into traces.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Formatter, TimeFormat};
use crate::maps::geo::Point;

const INACTIVITY: u32 = 120;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// An Open Traffic Reporter formatter string, for lines without usual column names.
    #[schemars(with = "Option<String>")]
    pub formatter: Option<Formatter>,
    /// How times are written, such as "dd/MM/yyyy HH:mm:ss" or "%d/%m/%Y %H:%M:%S".
    #[schemars(with = "Option<String>")]
    pub time_format: Option<TimeFormat>,
    /// The vehicle that all probes of the file come from.
    pub vehicle: Option<String>,
    /// Keeps only the probes in min_lat,min_lon,max_lat,max_lon.
    #[schemars(with = "Option<Value>")]
    pub bbox: Option<BoundingBox>,
    /// A gap of more than this many seconds ends a trace (default 120).
    pub inactivity: Option<u32>,
}

impl Options {
    /// The longest gap inside a trace, in milliseconds.
    pub(crate) fn max_gap(&self) -> i64 {
        i64::from(self.inactivity.unwrap_or(INACTIVITY)) * 1000
    }
}

/// An area between two latitudes and two longitudes, edges included.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct BoundingBox([Point; 2]);

impl BoundingBox {
    pub fn contains(&self, point: Point) -> bool {
        let [min, max] = self.0;
        (min.lat..=max.lat).contains(&point.lat) && (min.lon..=max.lon).contains(&point.lon)
    }
}

impl FromStr for BoundingBox {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let words = text.split([',', ' ', '[', ']', '"']);
        let numbers = words.filter(|it| !it.is_empty()).map(|it| it.parse().ok());
        let corners = match numbers.collect::<Option<Vec<f64>>>().as_deref() {
            Some(&[south, west, north, east]) if south < north && west < east => {
                Point::from_degrees(south, west).zip(Point::from_degrees(north, east))
            }
            _ => None,
        };
        corners.map(|corners| Self(corners.into())).ok_or_else(|| {
            "write min_lat,min_lon,max_lat,max_lon in degrees, each minimum below its maximum"
                .into()
        })
    }
}

impl TryFrom<Value> for BoundingBox {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        value.to_string().parse()
    }
}
