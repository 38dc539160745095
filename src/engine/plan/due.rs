//! When time alone makes a node stale.

use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};

use super::Plan;
use super::node::{Flag, NodeRef, Outcome};
use crate::engine::config::setting::Refresh;
use crate::engine::config::template::Placeholder;

/// A node with `refresh` that failed is tried again after a tenth of its period, within these.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(900);

impl Plan<'_> {
    /// After a build: when the next node falls due, and which.
    pub fn next_due(&self) -> Option<(Timestamp, String)> {
        let midnight = ZonedDateTime::now()
            .tomorrow()
            .and_then(|day| day.start_of_day())
            .ok()
            .map(|day| day.timestamp());
        let due = |node: NodeRef| {
            let uses_today = node
                .spec()
                .used
                .iter()
                .any(|hole| matches!(hole, Placeholder::Known(name, _) if name == "today"));
            midnight
                .filter(|_| uses_today)
                .into_iter()
                .chain(self.expiry(node))
                .min()
        };
        let wanted = self
            .nodes()
            .filter(|node| node.node.is(Flag::Wanted) && !node.node.is(Flag::Kept));
        let first = wanted
            .filter_map(|node| Some((due(node)?, node)))
            .min_by_key(|(time, _)| *time);
        first.map(|(time, node)| (time, node.to_string()))
    }

    /// `"always"` never falls due, or builds would follow each other without end.
    fn expiry(&self, node: NodeRef) -> Option<Timestamp> {
        let refresh = node.spec().refresh.get(node.values()).ok()?;
        let refresh =
            refresh.filter(|Refresh(period)| !period.is_zero() && !self.is_cut_off(node))?;
        match node.node.outcome.get()? {
            Outcome::Fresh(_) | Outcome::Ran(_) => {
                let started = Timestamp::from_millisecond(node.node.built()?.started + 1).ok()?;
                started.checked_add(refresh.lifetime()).ok()
            }
            Outcome::Waiting(_) => None,
            _ => Timestamp::now()
                .checked_add((refresh.0 / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))
                .ok(),
        }
    }
}
