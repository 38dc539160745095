//! What a profile makes of a way's tags.

use foldhash::HashSet;

use super::{Permission, Profile, measures};
use crate::maps::osm::Tags;

const HEIGHT_KEYS: [&str; 2] = ["maxheight:physical", "maxheight"];
const WIDTH_KEYS: [&str; 4] = ["maxwidth:physical", "maxwidth", "width", "est_width"];
const WEIGHT_KEYS: [&str; 2] = ["maxweightrating", "maxweight"];
/// The further keys that are read whatever the profile says.
const OTHER_KEYS: [&str; 8] = [
    "maxlength",
    "area",
    "highway",
    "junction",
    "bridge",
    "duration",
    "priority",
    "oneway",
];
/// Km/h. A higher limit is a typing error, which would draw all routes to its way.
const MAX_LIMIT: f32 = 200.0;
const DIRECTIONS: [&str; 2] = ["forward", "backward"];

/// How a way can be travelled. Arrays hold the way's own direction, then the opposite one.
#[derive(Clone, Copy, Debug)]
pub struct WayRules {
    /// Km/h; 0 where it is closed.
    pub speed: [f32; 2],
    /// Routes are chosen as if the speed were this share of the true one.
    pub preference: [f32; 2],
    /// Open only to those who start or end there.
    pub is_restricted: [bool; 2],
    /// Seconds for the whole way, in place of the speed; 0 if not given.
    pub duration: f32,
    pub is_ferry: bool,
    /// Whether points may snap onto it.
    pub is_public: bool,
    pub signs: Signs,
}

/// What a way's access tags say beyond open and closed, for a profile with `access.own_keys`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signs {
    /// One of those keys allows it.
    pub is_dedicated: bool,
    /// Each direction that only a general ban closes, from which the mode may be exempt in truth.
    pub is_barred: [bool; 2],
    /// That ban is on vehicles, not on everybody.
    pub bars_vehicles: bool,
}

/// The value of the first key that is there, each tried with the direction first.
fn directed<'a, 'k>(
    tags: Tags<'a>,
    keys: impl IntoIterator<Item = &'k str>,
    direction: &str,
) -> Option<&'a str> {
    let mut keys = keys.into_iter();
    keys.find_map(|key| tags.get_suffixed(key, direction).or_else(|| tags.get(key)))
}

/// Why a direction cannot be driven.
#[derive(Clone, Copy, PartialEq)]
enum Against {
    Sign,
    /// Such as the wrong way round a roundabout.
    Nature,
}

impl Profile {
    /// Tells whether a key can change the result of [`Profile::way`].
    pub(crate) fn way_key_test(&self) -> impl Fn(&str) -> bool + Sync {
        let (access, oneway, pushing) = (&self.access, &self.oneway, &self.pushing);
        let mut keys: HashSet<&str> = self.access_keys().collect();
        keys.extend(HEIGHT_KEYS.iter().chain(&WIDTH_KEYS).chain(&WEIGHT_KEYS));
        keys.extend(OTHER_KEYS);
        keys.extend(
            self.way_keys
                .iter()
                .chain(&self.maxspeed.keys)
                .map(String::as_str),
        );
        keys.extend(
            self.preference
                .tags
                .keys()
                .chain(self.preference.two_way.keys()),
        );
        for amounts in [&self.speeds, &self.ferries, &self.caps, &pushing.speeds] {
            keys.extend(amounts.keys());
        }
        let sets = [&self.avoid, &access.restricted_tags, &access.denied_tags].into_iter();
        let sets = sets.chain([&oneway.forward, &oneway.backward, &oneway.contraflow]);
        for set in sets.chain([&pushing.also, &pushing.never, &pushing.always]) {
            keys.extend(set.keys());
        }
        // `maxspeed:forward` and `oneway:bus` count as their first parts do.
        move |key| {
            keys.contains(key)
                || key
                    .rsplit_once(':')
                    .is_some_and(|(stem, _)| keys.contains(stem))
        }
    }

    /// The rules for a way, unless it is closed both ways beyond doubt.
    pub(crate) fn way(&self, tags: Tags) -> Option<WayRules> {
        if self.way_keys.iter().all(|key| tags.get(key).is_none()) || self.avoid.matches(tags) {
            return None;
        }
        let ferry_speed = self.ferries.lowest(tags);
        let road_speed = self.speeds.lowest(tags).filter(|_| ferry_speed.is_none());
        let is_timed = ferry_speed.is_some() || tags.is("bridge", "movable");
        let duration = tags.get("duration").filter(|_| is_timed);
        let mut rules = WayRules {
            speed: [0.0; 2],
            preference: [1.0; 2],
            is_restricted: [false; 2],
            duration: duration.and_then(measures::duration).unwrap_or(0.0),
            is_ferry: ferry_speed.is_some(),
            is_public: ferry_speed.is_none(),
            signs: Signs::default(),
        };
        let against = self.against(tags);
        for (index, direction) in DIRECTIONS.into_iter().enumerate() {
            let access = directed(tags, self.access_keys(), direction);
            let permission = access.map(|value| self.access.permission(value));
            let (is_closed, opens) = match permission {
                None => (self.access.denied_tags.matches(tags), false),
                Some(Permission::Denied) => (true, false),
                Some(Permission::Restricted) => (road_speed.is_none(), false),
                Some(Permission::Unknown) => (false, self.access.unknown_opens),
                Some(Permission::Allowed) => (false, true),
            };
            if !self.fits(tags, direction) {
                continue;
            }
            // A pedestrian zone is a general ban too.
            let is_zone = tags.is("highway", "pedestrian") && !tags.is("area", "yes");
            if (access.is_some() || is_zone) && !self.access.own_keys.is_empty() {
                let mut keys = self.access_keys();
                let key = keys.find(|&key| directed(tags, [key], direction).is_some());
                let is_own = self.access.own_keys.iter().any(|own| Some(&**own) == key);

                rules.signs.is_dedicated |= is_own && permission == Some(Permission::Allowed);
                let is_banned = is_closed && road_speed.is_some() || is_zone && !opens;
                rules.signs.is_barred[index] = is_banned && against[index].is_none() && !is_own;
                rules.signs.bars_vehicles |= is_closed && key != Some("access");
            }
            if is_closed {
                continue;
            }
            let opened = opens.then_some(self.access.speed.0);
            let speed = ferry_speed.or(road_speed).or(opened);
            let driven = speed.filter(|_| against[index].is_none());
            let driven = driven.filter(|_| !self.pushing.always.matches(tags));
            let speed =
                driven.or_else(|| self.pushing_speed(tags, speed.is_some(), against[index]));
            rules.speed[index] = speed.map_or(0.0, |speed| self.limited(speed, tags, direction));
            rules.is_restricted[index] = permission == Some(Permission::Restricted)
                || self.access.restricted_tags.matches(tags);
            rules.is_public &= !(access == Some("private") && tags.is("highway", "service"));
        }
        let is_two_way = rules.speed.iter().all(|&speed| speed > 0.0);
        rules.preference = [0, 1].map(|index| self.preference(tags, is_two_way, index));
        let is_open = rules.speed != [0.0; 2];
        rules.is_public &= is_open;
        (is_open || rules.signs.is_barred != [false; 2]).then_some(rules)
    }

    fn fits(&self, tags: Tags, direction: &str) -> bool {
        let limit = |keys: &[&str], read: fn(&str) -> Option<f32>| {
            let limit = directed(tags, keys.iter().copied(), direction).and_then(read);
            limit.unwrap_or(f32::MAX)
        };
        let vehicle = &self.vehicle;
        vehicle.height.0 <= limit(&HEIGHT_KEYS, measures::metres)
            && (vehicle.width.0 == 0.0 || vehicle.width.0 < limit(&WIDTH_KEYS, measures::metres))
            && vehicle.length.0 <= limit(&["maxlength"], measures::metres)
            && vehicle.weight.0 <= limit(&WEIGHT_KEYS, measures::tonnes)
    }

    fn against(&self, tags: Tags) -> [Option<Against>; 2] {
        let oneway = &self.oneway;
        let specific = self
            .modes
            .iter()
            .map(|mode| tags.get_suffixed("oneway", mode));
        let general = tags.get("oneway").filter(|_| oneway.general != Some(false));
        let by_nature = [&oneway.backward, &oneway.forward]
            .map(|implied| implied.matches(tags).then_some(Against::Nature));
        let signed = specific.chain([general]).find_map(|value| match value? {
            "yes" | "true" | "1" => Some([None, by_nature[1].or(Some(Against::Sign))]),
            "-1" | "reverse" => Some([by_nature[0].or(Some(Against::Sign)), None]),
            "no" | "false" | "0" => Some([None; 2]),
            _ => None,
        });
        if oneway.contraflow.matches(tags) {
            [None; 2]
        } else {
            signed.unwrap_or(by_nature)
        }
    }

    /// The speed on foot where riding is not allowed.
    fn pushing_speed(&self, tags: Tags, is_road: bool, against: Option<Against>) -> Option<f32> {
        let pushing = &self.pushing;
        let is_walkable = is_road || pushing.also.matches(tags) || pushing.always.matches(tags);
        let on_road = (is_walkable && against != Some(Against::Nature)).then_some(pushing.speed.0);
        let speed = pushing.speeds.lowest(tags).or(on_road);
        speed.filter(|_| !pushing.never.matches(tags))
    }

    /// Applies the speed limit and the caps.
    fn limited(&self, speed: f32, tags: Tags, direction: &str) -> f32 {
        let maxspeed = &self.maxspeed;
        let zone = |text: &str| {
            let text = text.to_lowercase();
            let kind = text.split_once(':').map(|(_, kind)| kind);
            let zone = maxspeed.zones.get(&text);
            zone.or_else(|| maxspeed.zones.get(kind?))
                .map(|zone| zone.0)
        };
        let sign = directed(tags, maxspeed.keys.iter().map(String::as_str), direction);
        let number = |text| measures::speed(text).filter(|&limit| limit <= MAX_LIMIT);
        let limit = sign.and_then(|text| number(text).or_else(|| zone(text)));
        let speed = match (limit.filter(|&limit| limit > 0.0), maxspeed.share) {
            _ if speed == 0.0 => 0.0,
            (Some(limit), Some(share)) => limit * share.0,
            (Some(limit), None) => limit.min(speed),
            (None, _) => speed,
        };
        let top = Some(self.vehicle.speed.0).filter(|&top| top > 0.0);
        top.into_iter()
            .chain(self.caps.lowest(tags))
            .fold(speed, f32::min)
    }

    fn preference(&self, tags: Tags, is_two_way: bool, direction: usize) -> f32 {
        let preference = &self.preference;
        let width = tags.get("width").and_then(measures::metres);
        let narrow = preference.narrow.iter();
        let narrow = narrow.filter(|(most, _)| width.is_some_and(|width| width <= most.0));
        let narrow = narrow.map(|(_, share)| share.0);
        let two_way = narrow.chain(preference.two_way.lowest(tags));
        let yields = tags.is("priority", DIRECTIONS[1 - direction]);
        let yielding = preference.against_priority.filter(|_| yields);
        let shares = two_way.filter(|_| is_two_way);
        let shares = shares.chain(yielding.map(|share| share.0));
        let lowest = shares.chain(preference.tags.lowest(tags)).reduce(f32::min);
        lowest.unwrap_or(1.0)
    }
}
