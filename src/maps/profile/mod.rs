//! Profiles: how one kind of traveller reads the map. `docs/streets.md` explains each key.

mod files;
mod measures;
mod nodes;
mod spelling;
mod turns;
mod values;
mod ways;

use std::collections::BTreeMap;

use serde::Deserialize;

pub(crate) use files::load_extending;
pub(crate) use measures::metres;
pub(crate) use nodes::NodeRules;
pub(crate) use turns::{Side, TurnRules};
pub(crate) use values::Amount;
use values::{Share, TagAmounts, TagSet, Values};
pub use ways::Signs;
pub(crate) use ways::WayRules;

/// A checked profile. See [`Profile::load`].
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    extends: Option<String>,
    /// The OSM transport modes that apply, the most specific first.
    pub(crate) modes: Vec<String>,
    way_keys: Vec<String>,
    pub(crate) follows_traffic: bool,
    vehicle: Vehicle,
    speeds: TagAmounts,
    ferries: TagAmounts,
    avoid: TagSet,
    access: Access,
    oneway: Oneway,
    pushing: Pushing,
    maxspeed: Maxspeed,
    caps: TagAmounts,
    preference: Preference,
    barriers: Barriers,
    delays: TagAmounts,
    midway_delays: TagAmounts,
    pub(crate) turns: TurnRules,
    #[serde(skip)]
    typos: Vec<spelling::Typo>,
}

/// Metres, tonnes and km/h; 0 for what does not matter.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Vehicle {
    height: Amount,
    width: Amount,
    length: Amount,
    weight: Amount,
    speed: Amount,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Access {
    allowed: Values,
    restricted: Values,
    denied: Values,
    restricted_tags: TagSet,
    denied_tags: TagSet,
    speed: Amount,
    unknown_opens: bool,
    own_keys: Vec<String>,
}

/// What an access value means, from the least permissive to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Permission {
    Unknown,
    Denied,
    Restricted,
    Allowed,
}

impl Access {
    /// In a list such as `delivery;yes`, the most permissive part counts.
    fn permission(&self, value: &str) -> Permission {
        let parts = value.split(';').map(|part| match part.trim() {
            part if self.allowed.contains(part) => Permission::Allowed,
            part if self.restricted.contains(part) => Permission::Restricted,
            part if self.denied.contains(part) => Permission::Denied,
            _ => Permission::Unknown,
        });
        parts.max().unwrap_or(Permission::Unknown)
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Oneway {
    general: Option<bool>,
    forward: TagSet,
    backward: TagSet,
    contraflow: TagSet,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Pushing {
    speed: Amount,
    speeds: TagAmounts,
    also: TagSet,
    never: TagSet,
    always: TagSet,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Maxspeed {
    keys: Vec<String>,
    share: Option<Amount>,
    zones: BTreeMap<String, Amount>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Preference {
    tags: TagAmounts<Share>,
    two_way: TagAmounts<Share>,
    narrow: Vec<(Amount, Share)>,
    against_priority: Option<Share>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Barriers {
    block: Values,
    unless: TagSet,
    ignore_access: TagSet,
    delays: BTreeMap<String, Amount>,
}

impl Profile {
    /// The keys that grant or deny access, the most specific first.
    fn access_keys(&self) -> impl Iterator<Item = &str> {
        self.modes.iter().map(String::as_str).chain(["access"])
    }

    /// Whether what a turn costs can depend on where it leads, U-turns aside.
    pub(crate) fn has_turn_costs(&self) -> bool {
        let TurnRules { cost, oncoming, .. } = self.turns;
        let restricts =
            !self.access.restricted.is_empty() || !self.access.restricted_tags.is_empty();
        cost.0 > 0.0 || oncoming.0 > 0.0 || self.turns.restrictions || restricts
    }
}
