//! The ids of segments, with their levels and tiles.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use bytemuck::{Pod, Zeroable};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::maps::geo::{HALF_TURN, Point};

/// The side of a tile on each level, in the units of a [`Point`]: 4°, 1° and 0.25°.
const TILE_SIDES: [i64; 3] = [40_000_000, 10_000_000, 2_500_000];

/// An id in OSMLR's layout: `level | tile << 3 | index << 25`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable, Serialize)]
#[repr(transparent)]
pub struct SegmentId(pub u64);

impl SegmentId {
    pub const INVALID: Self = Self((1 << 46) - 1);
    /// How many segments a tile can hold.
    pub(super) const INDEXES: u32 = 1 << 21;

    /// The id of a segment that starts at `start`.
    pub(super) fn new(level: u8, start: Point, index: u32) -> Self {
        let side = TILE_SIDES[usize::from(level)];
        let (rows, columns) = (HALF_TURN / side, 2 * HALF_TURN / side);
        let row = ((i64::from(start.lat) + HALF_TURN / 2) / side).min(rows - 1);
        let column = ((i64::from(start.lon) + HALF_TURN) / side).min(columns - 1);
        let tile = (row * columns + column) as u64;
        Self(u64::from(level) | tile << 3 | u64::from(index) << 25)
    }

    /// 0 for highways, 1 for arterial roads and 2 for local ones.
    pub fn level(self) -> u8 {
        self.0 as u8 & 7
    }

    pub fn tile(self) -> u32 {
        (self.0 >> 3) as u32 & ((1 << 22) - 1)
    }

    pub fn index(self) -> u32 {
        (self.0 >> 25) as u32 % Self::INDEXES
    }
}

impl fmt::Display for SegmentId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Some of the levels 0, 1 and 2. By default, 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "Value", into = "Vec<u8>")]
pub struct Levels([bool; 3]);

impl Levels {
    pub fn contains(self, level: u8) -> bool {
        self.0.get(usize::from(level)) == Some(&true)
    }
}

impl Default for Levels {
    fn default() -> Self {
        Self([true, true, false])
    }
}

impl FromStr for Levels {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut levels = [false; 3];
        let words = text.split([',', ';', ' ', '[', ']', '"']);
        for word in words.filter(|word| !word.is_empty()) {
            let level = word.parse().ok().and_then(|it: usize| levels.get_mut(it));
            *level.ok_or("write levels as a list of 0, 1 and 2, such as 0,1")? = true;
        }
        Ok(Self(levels))
    }
}

impl TryFrom<Value> for Levels {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        value.to_string().parse()
    }
}

impl From<Levels> for Vec<u8> {
    fn from(levels: Levels) -> Self {
        (0..3).filter(|&level| levels.contains(level)).collect()
    }
}

impl fmt::Display for Levels {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let levels = Vec::from(*self).into_iter();
        formatter.write_str(&Vec::from_iter(levels.map(|it| it.to_string())).join(","))
    }
}

impl JsonSchema for Levels {
    fn schema_name() -> Cow<'static, str> {
        "Levels".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["array", "string", "integer"], "items": { "enum": [0, 1, 2] } })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_laid_out_as_in_osmlr() {
        let ids = [0, 1, 2].map(|level| SegmentId::new(level, "52.52,13.405".parse().unwrap(), 5));
        assert_eq!(ids.map(|id| id.0), [167797744, 168182665, 174344746]);
        let fields = ids.map(|id| (id.level(), id.tile(), id.index()));
        assert_eq!(fields, [(0, 3198, 5), (1, 51313, 5), (2, 821573, 5)]);
        let corner = SegmentId::new(2, "90,180".parse().unwrap(), 0);
        assert_eq!(corner.tile(), 1440 * 720 - 1);
    }

    #[test]
    fn levels_are_read_from_lists_and_text() {
        for json in ["[2, 0]", "\"0, 2\"", "[\"0\", \"2\"]"] {
            let levels: Levels = serde_json::from_str(json).unwrap();
            assert_eq!(levels.to_string(), "0,2");
        }
        for json in ["[3]", "[-1]", "null", "\"all\"", "0.1"] {
            assert!(serde_json::from_str::<Levels>(json).is_err(), "{json}");
        }
    }
}
