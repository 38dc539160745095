//! The edges of the pedestrian graph, as they are stored. They hold facts, and no costs.

use bytemuck::{Pod, Zeroable};
use serde::Deserialize;

/// What an edge is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A footway, a path, or a street that people walk in the middle of.
    Path,
    Sidewalk,
    /// The side of a street that has no sidewalk, or whose sidewalk is mapped apart.
    Roadside,
    Platform,
    /// A line across a pedestrian area, or along its border.
    Square,
    Steps,
    /// A wheelchair ramp beside steps.
    Ramp,
    Escalator,
    MovingWalkway,
    Lift,
    Door,
    /// A gate, a stile, a raised kerb or the like.
    Barrier,
    /// A crossing with traffic lights.
    Signals,
    /// A zebra or other marked crossing.
    Marked,
    /// An unmarked crossing with a refuge in the middle.
    Island,
    Unmarked,
}

impl Kind {
    const ALL: [Self; 16] = [
        Self::Path,
        Self::Sidewalk,
        Self::Roadside,
        Self::Platform,
        Self::Square,
        Self::Steps,
        Self::Ramp,
        Self::Escalator,
        Self::MovingWalkway,
        Self::Lift,
        Self::Door,
        Self::Barrier,
        Self::Signals,
        Self::Marked,
        Self::Island,
        Self::Unmarked,
    ];

    pub fn is_crossing(self) -> bool {
        self as u8 >= Self::Signals as u8
    }
}

/// The class of the street or track that an edge crosses or runs along.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Road {
    Tram,
    Minor,
    Tertiary,
    Secondary,
    Primary,
    Rail,
}

impl Road {
    const ALL: [Self; 6] = [
        Self::Tram,
        Self::Minor,
        Self::Tertiary,
        Self::Secondary,
        Self::Primary,
        Self::Rail,
    ];

    pub(super) fn is_track(self) -> bool {
        matches!(self, Self::Tram | Self::Rail)
    }

    /// Metres from the centre line to where people walk.
    pub(super) fn half_width(self) -> f64 {
        match self {
            Self::Tram | Self::Rail => 1.5,
            Self::Minor => 2.5,
            Self::Tertiary => 3.0,
            Self::Secondary | Self::Primary => 3.5,
        }
    }
}

/// What the map says of an edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Traits {
    kind: u8,
    road: u8,
    /// The mapped gradient in percent, up or down; 0 if it is not known.
    pub incline: u8,
    /// Centimetres, up to 255; 0 if it is not known.
    pub width: u8,
    pub flags: u16,
    /// Of steps and ramps, the number of steps. Of a lift, door or barrier, the number of
    /// halves: most are two edges that meet in the middle.
    pub count: u16,
}

impl Traits {
    pub const NOT_FORWARD: u16 = 1;
    pub const NOT_BACKWARD: u16 = 1 << 1;
    pub const NO_WHEELCHAIR: u16 = 1 << 2;
    /// Hard to roll on: a rough surface, or `wheelchair=limited`.
    pub const ROUGH: u16 = 1 << 3;
    pub const UNDERGROUND: u16 = 1 << 4;
    /// A bridge, or anything else whose height does not follow the ground.
    pub const OFF_GROUND: u16 = 1 << 5;
    /// Mapped as leading up from its start.
    pub const UP: u16 = 1 << 6;
    pub const DOWN: u16 = 1 << 7;
    /// The street has traffic in one direction only.
    pub const ONE_WAY_TRAFFIC: u16 = 1 << 8;
    /// The next edge is the other side of the same street.
    pub const LEFT_OF_PAIR: u16 = 1 << 9;
    /// The edge before is the other side of the same street.
    pub const RIGHT_OF_PAIR: u16 = 1 << 10;
    /// The map says nothing of the street's sidewalks.
    pub const ASSUMED: u16 = 1 << 11;

    pub fn kind(self) -> Kind {
        Kind::ALL[usize::from(self.kind) % Kind::ALL.len()]
    }

    /// Has a meaning for crossings, sidewalks and roadsides.
    pub fn road(self) -> Road {
        Road::ALL[usize::from(self.road) % Road::ALL.len()]
    }

    /// Whether any of these flags is set.
    pub fn has(self, flags: u16) -> bool {
        self.flags & flags != 0
    }

    pub(super) fn with_kind(self, kind: Kind) -> Self {
        let kind = kind as u8;
        Self { kind, ..self }
    }

    pub(super) fn with_road(self, road: Road) -> Self {
        let road = road as u8;
        Self { road, ..self }
    }

    pub(super) fn with_flag(self, flag: u16, is_set: bool) -> Self {
        let flags = self.flags | if is_set { flag } else { 0 };
        Self { flags, ..self }
    }

    /// The crossing, of this kind, of the street or track that `self` describes.
    pub(super) fn crossing(self, kind: Kind) -> Self {
        let crossing = Self {
            road: self.road,
            flags: self.flags & (Self::ONE_WAY_TRAFFIC | Self::UNDERGROUND),
            ..Self::default()
        };
        crossing.with_kind(kind)
    }
}

/// A link between two nodes, which is walked in both directions unless its flags say otherwise.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Edge {
    /// The start and the end.
    pub nodes: [u32; 2],
    /// Centimetres, rounded up.
    pub length: u32,
    /// Centimetres of ascent and of descent, from start to end.
    pub climb: [u32; 2],
    pub traits: Traits,
}

impl Edge {
    /// A level edge of this many metres, outside the graph.
    pub(super) fn loose(metres: f64, traits: Traits) -> Self {
        Self {
            length: centimetres(metres),
            traits,
            ..Self::default()
        }
    }

    /// Metres of ascent and of descent in one direction.
    pub fn climb(&self, is_backward: bool) -> [f64; 2] {
        [is_backward, !is_backward].map(|down| f64::from(self.climb[usize::from(down)]) / 100.0)
    }
}

/// Rounds up, so that no walk comes out shorter than the straight line.
pub(super) fn centimetres(metres: f64) -> u32 {
    (metres * 100.0).ceil() as u32
}
