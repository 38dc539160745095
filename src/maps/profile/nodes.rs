//! What a profile makes of a node's tags.

use super::{Permission, Profile, measures};
use crate::maps::osm::Tags;

/// What happens at a node.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NodeRules {
    /// Tenths of a second, arriving in the way's own direction and in the opposite one.
    pub delay: [u16; 2],
    /// Added in both directions where the street just goes on.
    pub midway_delay: u16,
    pub is_blocked: bool,
    pub is_turning_place: bool,
}

impl Profile {
    /// The rules for a node, unless it is an ordinary one.
    pub(crate) fn node(&self, tags: Tags) -> Option<NodeRules> {
        let barriers = &self.barriers;
        let (mut is_blocked, mut stop) = (false, 0.0);
        // An access tag says more about a barrier than its kind does.
        if let Some(access) = self.access_keys().find_map(|key| tags.get(key)) {
            is_blocked = self.access.permission(access) == Permission::Denied
                && !barriers.ignore_access.matches(tags);
        } else if let Some(barrier) = tags.get("barrier") {
            let is_kerb_ramp = barrier == "kerb" && tags.is("highway", "crossing");
            is_blocked =
                barriers.block.contains(barrier) && !barriers.unless.matches(tags) && !is_kerb_ramp;
            stop = barriers.delays.get(barrier).map_or(0.0, |delay| delay.0);
        }
        // No permission gets a vehicle under a bar that is too low.
        let height = tags.get("barrier").and_then(|_| tags.get("maxheight"));
        let height = height.and_then(measures::metres);
        is_blocked |= height.is_some_and(|height| height < self.vehicle.height.0);

        let facing = tags.get("traffic_signals:direction");
        let facing = facing.or_else(|| tags.get("direction"));
        let tenths = |seconds: f32| (seconds * 10.0).round() as u16;
        let sign = self.delays.lowest(tags).unwrap_or(0.0);
        let delay = ["backward", "forward"]
            .map(|unaffected| tenths(stop + sign * f32::from(facing != Some(unaffected))));
        let is_turning_place = matches!(
            tags.get("highway"),
            Some("turning_circle" | "turning_loop" | "mini_roundabout")
        );
        let rules = NodeRules {
            delay,
            midway_delay: self.midway_delays.lowest(tags).map_or(0, tenths),
            is_blocked,
            is_turning_place: is_turning_place && self.has_turn_costs(),
        };
        (rules != NodeRules::default()).then_some(rules)
    }
}
