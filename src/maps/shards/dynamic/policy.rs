//! Where a dynamic map starts, what it holds, and how far it grows.

use crate::maps::osm::Object;
use crate::maps::shards::{Area, Shard};

/// The initial area. The shards in it are loaded at once.
#[derive(Clone, Debug)]
pub enum Start {
    Shards(Vec<Shard>),
    /// Every shard that overlaps it.
    Area(Area),
}

impl From<Shard> for Start {
    fn from(shard: Shard) -> Self {
        Self::Shards(vec![shard])
    }
}

impl From<Vec<Shard>> for Start {
    fn from(shards: Vec<Shard>) -> Self {
        Self::Shards(shards)
    }
}

impl From<Area> for Start {
    fn from(area: Area) -> Self {
        Self::Area(area)
    }
}

/// When the shards beyond the start are loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Loading {
    /// When a query needs them.
    #[default]
    OnDemand,
    /// In [`preload`](super::DynamicMap::preload). Until then, the map is its start alone.
    Deferred,
    /// As the map is opened.
    Preemptive,
}

type Predicate<'a> = Box<dyn Fn(Object) -> bool + Send + Sync + 'a>;

/// Which shards belong to a map. A way that is *followed* adds every shard that it touches, and a
/// followed relation follows its members, as far as they are in the map's shards.
pub struct Policy<'a> {
    pub(super) is_finite: bool,
    pub(super) follows: Predicate<'a>,
    pub(super) filter: Option<Predicate<'a>>,
    pub(super) bounds: Option<Area>,
    pub(super) loading: Loading,
}

impl<'a> Policy<'a> {
    /// Follows the ways and relations that touch the initial area.
    pub fn finite() -> Self {
        Self {
            is_finite: true,
            ..Self::indefinite()
        }
    }

    /// Follows the ways and relations of every shard that it reaches.
    pub fn indefinite() -> Self {
        Self {
            is_finite: false,
            follows: Box::new(|_| true),
            filter: None,
            bounds: None,
            loading: Loading::default(),
        }
    }

    /// Follows only those that pass. The others are still visible.
    pub fn following(self, passes: impl Fn(Object) -> bool + Send + Sync + 'a) -> Self {
        let follows = Box::new(passes);
        Self { follows, ..self }
    }

    /// Keeps only the objects that pass, with their nodes and members. The others are neither
    /// visible nor followed.
    pub fn filter(self, passes: impl Fn(Object) -> bool + Send + Sync + 'a) -> Self {
        let filter = Some(Box::new(passes) as Predicate);
        Self { filter, ..self }
    }

    /// Never fetches a shard that does not overlap `bounds`, not even at the start.
    pub fn within(self, bounds: Area) -> Self {
        let bounds = Some(bounds);
        Self { bounds, ..self }
    }

    pub fn loading(self, loading: Loading) -> Self {
        Self { loading, ..self }
    }

    pub(super) fn allows(&self, shard: Shard) -> bool {
        (self.bounds.as_ref()).is_none_or(|bounds| bounds.overlaps(shard.bounds()))
    }
}
