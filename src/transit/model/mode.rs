//! Groups the basic and the extended route types.

/// A kind of vehicle. Its number is its basic route type, where it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Tram = 0,
    Subway = 1,
    Rail = 2,
    Bus = 3,
    Ferry = 4,
    CableTram = 5,
    AerialLift = 6,
    Funicular = 7,
    Trolleybus = 11,
    Monorail = 12,
    /// Aircraft, taxis and the like.
    Other = 1700,
}

impl Mode {
    pub const ALL: [Self; 11] = [
        Self::Tram,
        Self::Subway,
        Self::Rail,
        Self::Bus,
        Self::Ferry,
        Self::CableTram,
        Self::AerialLift,
        Self::Funicular,
        Self::Trolleybus,
        Self::Monorail,
        Self::Other,
    ];

    /// Nothing for a number that no list of route types has.
    pub fn of(route_type: u32) -> Option<Self> {
        Some(match route_type {
            0 | 900..=906 => Self::Tram,
            1 | 400..=404 | 500 | 600 => Self::Subway,
            2 | 100..=117 | 300 => Self::Rail,
            3 | 200..=209 | 700..=717 => Self::Bus,
            4 | 1000..=1099 | 1200..=1299 => Self::Ferry,
            5 => Self::CableTram,
            6 | 1300..=1307 => Self::AerialLift,
            7 | 1400..=1402 => Self::Funicular,
            11 | 800 => Self::Trolleybus,
            12 | 405 => Self::Monorail,
            1100..=1114 | 1500..=1507 | 1551 | 1700..=1702 => Self::Other,
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Tram => "tram",
            Self::Subway => "subway",
            Self::Rail => "rail",
            Self::Bus => "bus",
            Self::Ferry => "ferry",
            Self::CableTram => "cable_tram",
            Self::AerialLift => "aerial_lift",
            Self::Funicular => "funicular",
            Self::Trolleybus => "trolleybus",
            Self::Monorail => "monorail",
            Self::Other => "other",
        }
    }
}
