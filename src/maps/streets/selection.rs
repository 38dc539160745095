//! What a street graph takes from the map.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Way;
use super::restrictions::Restriction;
use crate::maps::osm::{self, Block, Node, Relation, Selection, TagMemo, Tags};
use crate::maps::profile::{NodeRules, Profile, WayRules};

pub struct Street {
    /// Shared between ways with the same tags, as there are many of them to hold.
    pub kind: Arc<Kind>,
    /// The same for ways that are one street, as far as their tags show.
    pub identity: u32,
}

pub struct Kind {
    pub rules: WayRules,
    class: u8,
    flags: u8,
}

impl Kind {
    fn new(rules: WayRules, tags: Tags) -> Self {
        let highway = tags.get("highway").unwrap_or_default();
        let class = highway.trim_end_matches("_link");
        let position = Way::CLASSES.iter().position(|&known| known == class);
        let is_roundabout = matches!(tags.get("junction"), Some("roundabout" | "circular"));
        let flags = [
            (Way::SLIP_ROAD, class != highway),
            (Way::ROUNDABOUT, is_roundabout),
            (Way::FERRY, rules.is_ferry),
            (Way::PUBLIC, rules.is_public),
            (Way::DEDICATED, rules.signs.is_dedicated),
            (Way::BARRED[0], rules.signs.is_barred[0]),
            (Way::BARRED[1], rules.signs.is_barred[1]),
            (Way::BARS_VEHICLES, rules.signs.bars_vehicles),
        ];
        Self {
            rules,
            class: position.map_or(u8::MAX, |position| position as u8),
            flags: flags
                .map(|(flag, is_set)| flag * u8::from(is_set))
                .iter()
                .sum(),
        }
    }

    pub fn is_roundabout(&self) -> bool {
        self.flags & Way::ROUNDABOUT != 0
    }

    pub fn stored(&self, id: i64) -> Way {
        let Self { class, flags, .. } = *self;
        Way { id, class, flags }
    }
}

fn identity(tags: Tags) -> u32 {
    let tags = tags.iter().filter(|tag| {
        matches!(
            tag.0,
            "highway" | "name" | "ref" | "lanes" | "oneway" | "tunnel"
        )
    });
    tags.fold(0, |sum, (key, value)| {
        sum ^ xxh3_64_with_seed(value.as_bytes(), key.len() as u64) as u32
    })
}

pub struct Streets<'a> {
    profile: &'a Profile,
    key_matters: Box<dyn Fn(&str) -> bool + Sync + 'a>,
}

impl<'a> Streets<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self {
            profile,
            key_matters: Box::new(profile.way_key_test()),
        }
    }
}

impl Selection for Streets<'_> {
    type Node = NodeRules;
    type Way = Street;
    type Relation = Restriction;

    fn node(&self, node: Node, is_on_way: bool) -> Option<NodeRules> {
        is_on_way.then(|| self.profile.node(node.tags)).flatten()
    }

    fn ways(&self, block: &Block) -> impl FnMut(osm::Way) -> Option<Street> {
        let mut memo = TagMemo::new(block, &self.key_matters);
        move |way| {
            let kind = memo.get(way.tags, |tags| {
                Some(Arc::new(Kind::new(self.profile.way(tags)?, tags)))
            })?;
            let identity = identity(way.tags);
            Some(Street { kind, identity })
        }
    }

    fn relation(&self, relation: Relation) -> Option<Restriction> {
        let obeys = self.profile.turns.restrictions;
        obeys
            .then(|| Restriction::read(relation, &self.profile.modes))
            .flatten()
    }
}
