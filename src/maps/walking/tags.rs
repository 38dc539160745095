//! What the tags of ways and nodes mean to someone on foot.

use super::edge::{Kind, Road, Traits};
use crate::maps::osm::{Block, Node, Relation, Selection, TagMemo, Tags, Way};
use crate::maps::profile::metres;

/// The keys of ways that matter, each also with any `:suffix`.
const WAY_KEYS: &[&str] = &[
    "access",
    "area",
    "bridge",
    "conveying",
    "crossing",
    "cycleway",
    "foot",
    "footway",
    "highway",
    "incline",
    "indoor",
    "junction",
    "location",
    "man_made",
    "maxwidth",
    "motorroad",
    "oneway",
    "path",
    "public_transport",
    "railway",
    "ramp",
    "sac_scale",
    "sidewalk",
    "smoothness",
    "step_count",
    "surface",
    "tunnel",
    "wheelchair",
    "width",
];

/// How a way takes part in the graph.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Walked along its centre line.
    Line {
        /// The kind of crossing that it is, where it meets a street.
        crossing: Option<Kind>,
        has_ramp: bool,
    },
    /// Walked across if it is closed, and along if not.
    Area,
    /// Has to be crossed. It is walked on its left and right side, where those are given.
    Road([Option<Kind>; 2]),
}

#[derive(Clone, Copy, Debug)]
pub struct Walkway {
    pub shape: Shape,
    pub traits: Traits,
}

impl Walkway {
    pub fn is_walkable(&self) -> bool {
        !matches!(self.shape, Shape::Road([None, None]))
    }
}

/// What a node means to those who pass it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spot {
    pub is_closed: bool,
    /// The crossing of a street here, if the map names one.
    pub crossing: Option<Kind>,
    pub forbids_crossing: bool,
    /// A lift, door or barrier.
    pub passage: Option<Kind>,
    /// What holds for the crossing or the passage.
    pub traits: Traits,
}

/// Picks what the pedestrian graph is made of.
pub struct Walkways;

impl Selection for Walkways {
    type Node = Spot;
    type Way = Walkway;
    type Relation = Traits;

    fn node(&self, node: Node, is_on_way: bool) -> Option<Spot> {
        let spot = is_on_way.then(|| spot(node.tags))?;
        let matters = spot.crossing.or(spot.passage).is_some();
        (matters || spot.is_closed || spot.forbids_crossing).then_some(spot)
    }

    fn ways(&self, block: &Block) -> impl FnMut(Way) -> Option<Walkway> {
        let matters = |key: &str| WAY_KEYS.contains(&key.split(':').next().unwrap_or(key));
        let mut memo = TagMemo::new(block, matters);
        move |way| memo.get(way.tags, |tags| walkway(tags, false))
    }

    fn relation(&self, relation: Relation) -> Option<Traits> {
        let area = walkway(relation.tags, true)?;
        matches!(area.shape, Shape::Area).then_some(area.traits)
    }
}

fn is_set(tags: Tags, key: &str) -> bool {
    tags.get(key).is_some_and(|value| value != "no")
}

/// Whether the value of an access key lets the public in. In a list, one part is enough.
fn permits(value: &str) -> bool {
    let closes = |part| matches!(part, "no" | "private" | "use_sidepath" | "military");
    !value.split(';').map(str::trim).all(closes)
}

fn is_open(tags: Tags) -> Option<bool> {
    tags.get("foot").or(tags.get("access")).map(permits)
}

fn walkway(tags: Tags, is_multipolygon: bool) -> Option<Walkway> {
    let highway = tags.get("highway").unwrap_or_default();
    let railway = tags.get("railway").unwrap_or_default();
    let is_area = is_multipolygon || tags.is("area", "yes");
    let is_open = is_open(tags) != Some(false);
    let invites = tags.get("foot").is_some_and(permits);
    let road = match highway.trim_end_matches("_link") {
        "trunk" | "primary" => Some(Road::Primary),
        "secondary" => Some(Road::Secondary),
        "tertiary" => Some(Road::Tertiary),
        "residential" | "unclassified" | "road" | "busway" => Some(Road::Minor),
        "service" | "living_street" if has_sidewalk(tags) => Some(Road::Minor),
        _ => None,
    };
    if let Some(road) = road.filter(|_| !is_area) {
        let is_for_traffic =
            highway.starts_with("trunk") || highway == "busway" || tags.is("motorroad", "yes");
        let may_walk = is_open && (!is_for_traffic || invites || has_sidewalk(tags));
        return Some(street(tags, road, may_walk));
    }
    let is_platform = highway != "steps"
        && ([highway, railway].contains(&"platform") || tags.is("public_transport", "platform"));
    let kind = match highway {
        "construction" | "proposed" => None,
        // A ticket gate often makes `access` say no, but not to passengers.
        _ if is_platform => Some(Kind::Platform),
        _ if !is_open => None,
        "steps" if is_set(tags, "conveying") => Some(Kind::Escalator),
        "steps" => Some(Kind::Steps),
        "elevator" => Some(Kind::Lift),
        "footway" | "corridor" if is_set(tags, "conveying") => Some(Kind::MovingWalkway),
        "footway" | "path" | "track" | "pedestrian" | "corridor" | "living_street" | "service"
        | "residential" | "unclassified" => Some(Kind::Path),
        "cycleway" | "bridleway" if invites => Some(Kind::Path),
        "" if tags.is("area:highway", "pedestrian") => Some(Kind::Square),
        "" if tags.is("man_made", "pier") => Some(Kind::Path),
        _ => None,
    };
    let Some(kind) = kind else {
        return track(railway).filter(|_| !is_area);
    };
    let (shape, kind) = match kind {
        Kind::Platform if !tags.is("area", "no") => (Shape::Area, kind),
        Kind::Square => (Shape::Area, kind),
        Kind::Path if is_area => (Shape::Area, Kind::Square),
        _ => (line(tags, kind), kind),
    };
    let traits = way_traits(tags, kind);
    Some(Walkway { shape, traits })
}

fn track(railway: &str) -> Option<Walkway> {
    let road = match railway {
        "rail" | "narrow_gauge" => Road::Rail,
        "tram" | "light_rail" => Road::Tram,
        _ => return None,
    };
    Some(Walkway {
        shape: Shape::Road([None; 2]),
        traits: Traits::default().with_road(road),
    })
}

fn line(tags: Tags, kind: Kind) -> Shape {
    let keys = ["footway", "path", "cycleway"];
    let is_crossing = keys.iter().any(|key| tags.is(key, "crossing"));
    Shape::Line {
        crossing: is_crossing.then(|| crossing(tags)),
        has_ramp: kind == Kind::Steps && tags.is("ramp:wheelchair", "yes"),
    }
}

/// What the tags say of the sidewalk on the left and on the right: `yes`, `no` or `separate`.
fn sidewalks<'a>(tags: Tags<'a>) -> [Option<&'a str>; 2] {
    ["left", "right"].map(|side| {
        let general = tags.get("sidewalk").map(|value| match value {
            "left" | "right" if value != side => "no",
            value => value,
        });
        let own = tags.get_suffixed("sidewalk", side);
        let value = own.or(tags.get("sidewalk:both")).or(general)?;
        Some(match value {
            "no" | "none" => "no",
            "separate" => "separate",
            _ => "yes",
        })
    })
}

fn has_sidewalk(tags: Tags) -> bool {
    sidewalks(tags).contains(&Some("yes"))
}

fn street(tags: Tags, road: Road, may_walk: bool) -> Walkway {
    let sides = sidewalks(tags).map(|side| side.unwrap_or("yes"));
    if may_walk && road == Road::Minor && sides == ["no"; 2] {
        return Walkway {
            shape: line(tags, Kind::Path),
            traits: way_traits(tags, Kind::Path),
        };
    }
    let sides = match sides {
        _ if !may_walk => [None; 2],
        // Sidewalks that are mapped apart often have gaps, so the street stays as a last resort.
        _ if !sides.contains(&"yes") => [Some(Kind::Roadside); 2],
        _ => sides.map(|side| (side == "yes").then_some(Kind::Sidewalk)),
    };
    let is_one_way = is_set(tags, "oneway") || tags.is("junction", "roundabout");
    let mut traits = way_traits(tags, Kind::Sidewalk).with_road(road);
    // The width and the surface are those of the carriageway.
    (traits.width, traits.flags) = (0, traits.flags & !Traits::ROUGH);
    Walkway {
        shape: Shape::Road(sides),
        traits: traits
            .with_flag(Traits::ONE_WAY_TRAFFIC, is_one_way)
            .with_flag(Traits::ASSUMED, sidewalks(tags) == [None; 2]),
    }
}

/// What `incline=steep` is taken for.
const STEEP_PERCENT: f32 = 15.0;

/// In metres. A wheelchair does not get over a higher one.
const LOWERED_KERB: f32 = 0.031;

/// Percent, negative downward, from `10%`, `-5°`, `1:12`, `8` or `steep`.
fn gradient(incline: &str) -> Option<f32> {
    let number = |text: &str| text.trim().replace(',', ".").parse::<f32>().ok();
    if let Some((rise, run)) = incline.split_once(':') {
        return Some(100.0 * number(rise)? / number(run)?);
    }
    match incline.strip_suffix('°') {
        Some(degrees) => Some(number(degrees)?.to_radians().tan() * 100.0),
        None if incline == "steep" => Some(STEEP_PERCENT),
        None => number(incline.trim_end_matches('%')),
    }
}

/// What ways and nodes have in common: whether a wheelchair gets through.
fn accessibility(tags: Tags) -> Traits {
    let keys = ["maxwidth:physical", "width", "opening", "spacing"];
    let widths = keys.iter().filter_map(|key| metres(tags.get(key)?));
    let mut traits = Traits::default();
    traits.width = (widths.reduce(f32::min).unwrap_or(0.0) * 100.0).round() as u8;
    traits
        .with_flag(Traits::NO_WHEELCHAIR, tags.is("wheelchair", "no"))
        .with_flag(Traits::ROUGH, tags.is("wheelchair", "limited"))
}

/// Whether the map counts steps here, and knows of no ramp beside them.
fn has_bare_steps(tags: Tags) -> bool {
    let count = tags.get("step_count").and_then(|it| it.parse::<u32>().ok());
    (count > Some(0) || tags.is("highway", "steps")) && !tags.is("ramp:wheelchair", "yes")
}

fn way_traits(tags: Tags, kind: Kind) -> Traits {
    let value = |key| tags.get(key).unwrap_or_default();
    let percent = gradient(value("incline")).unwrap_or(0.0);
    let mut traits = accessibility(tags).with_kind(kind);
    traits.incline = percent.abs().round() as u8;
    traits.count = match kind {
        Kind::Steps => value("step_count").trim().parse().unwrap_or(0),
        Kind::Lift => 2,
        _ => 0,
    };
    let is_rough = matches!(
        value("surface"),
        "cobblestone"
            | "unhewn_cobblestone"
            | "pebblestone"
            | "gravel"
            | "unpaved"
            | "ground"
            | "dirt"
            | "earth"
            | "grass"
            | "sand"
            | "mud"
            | "rock"
            | "woodchips"
    );
    let is_impassable = matches!(
        value("smoothness"),
        "very_bad" | "horrible" | "very_horrible" | "impassable"
    );
    let is_impassable = is_impassable
        || value("sac_scale").ends_with("_hiking")
        || (!matches!(kind, Kind::Steps | Kind::Escalator) && has_bare_steps(tags));
    let is_vouched_for = matches!(value("wheelchair"), "yes" | "designated");
    let is_underground = value("tunnel") == "yes" || value("location") == "underground";
    let is_off_ground = ["bridge", "tunnel", "indoor"].map(|key| is_set(tags, key));
    let only =
        |conveying, oneway| value("conveying") == conveying || value("oneway:foot") == oneway;
    traits
        .with_flag(Traits::NOT_BACKWARD, only("forward", "yes"))
        .with_flag(Traits::NOT_FORWARD, only("backward", "-1"))
        .with_flag(Traits::UP, percent > 0.0 || value("incline") == "up")
        .with_flag(Traits::DOWN, percent < 0.0 || value("incline") == "down")
        .with_flag(Traits::ROUGH, is_rough && !is_vouched_for)
        .with_flag(Traits::NO_WHEELCHAIR, is_impassable && !is_vouched_for)
        .with_flag(Traits::UNDERGROUND, is_underground)
        .with_flag(
            Traits::OFF_GROUND,
            is_underground || is_off_ground.contains(&true),
        )
}

fn crossing(tags: Tags) -> Kind {
    let value = tags.get("crossing").unwrap_or_default();
    let has_lights = matches!(value, "traffic_signals" | "pelican" | "toucan" | "pegasus")
        || tags.is("crossing:signals", "yes")
        || (value.is_empty() && tags.is("highway", "traffic_signals"));
    let is_marked = match tags.get("crossing:markings") {
        Some(markings) => markings != "no",
        None => matches!(value, "marked" | "uncontrolled" | "zebra" | "tiger"),
    };
    if has_lights {
        Kind::Signals
    } else if is_marked || tags.is("crossing_ref", "zebra") {
        Kind::Marked
    } else if value == "island" || tags.is("crossing:island", "yes") {
        Kind::Island
    } else {
        Kind::Unmarked
    }
}

fn spot(tags: Tags) -> Spot {
    let value = |key| tags.get(key).unwrap_or_default();
    let (highway, barrier) = (value("highway"), value("barrier"));
    let forbids_crossing = value("crossing") == "no";
    let is_crossing = matches!(highway, "crossing" | "traffic_signals") || is_set(tags, "crossing");
    let stops_wheels = value("kerb") == "raised"
        || metres(value("kerb:height")).is_some_and(|height| height > LOWERED_KERB)
        || value("door") == "revolving"
        || has_bare_steps(tags)
        || matches!(
            barrier,
            "stile" | "turnstile" | "full-height_turnstile" | "kissing_gate" | "step" | "log"
        );
    let is_vouched_for = matches!(value("wheelchair"), "yes" | "designated" | "limited");
    let traits = accessibility(tags);
    let traits = traits.with_flag(Traits::NO_WHEELCHAIR, stops_wheels && !is_vouched_for);
    let is_entrance = is_set(tags, "entrance")
        || is_set(tags, "door")
        || value("indoor") == "door"
        || matches!(
            value("railway"),
            "subway_entrance" | "train_station_entrance"
        );
    let is_narrow = !barrier.is_empty() && traits.width > 0;
    let passage = if highway == "elevator" {
        Some(Kind::Lift)
    } else if is_entrance {
        Some(Kind::Door)
    } else if is_crossing {
        None
    } else {
        let slows = matches!(barrier, "gate" | "cycle_barrier" | "wicket_gate");
        let hinders = stops_wheels || is_narrow || !barrier.is_empty() && traits.flags != 0;
        (slows || hinders).then_some(Kind::Barrier)
    };
    let is_wall = matches!(barrier, "wall" | "fence")
        || value("entrance") == "emergency"
        || value("locked") == "yes";
    // Such barriers stop vehicles, whatever `access` says, and people walk around them.
    let is_for_vehicles = matches!(barrier, "bollard" | "block" | "lift_gate" | "bus_trap");
    let is_open = match is_for_vehicles || is_crossing {
        true => tags.get("foot").map(permits),
        false => is_open(tags),
    };
    Spot {
        is_closed: !is_crossing && !is_open.unwrap_or(!is_wall),
        crossing: (is_crossing && !forbids_crossing).then(|| crossing(tags)),
        forbids_crossing: forbids_crossing || (is_crossing && is_open == Some(false)),
        passage,
        traits,
    }
}
