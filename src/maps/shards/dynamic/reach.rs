//! Which shards a policy reaches, found out no sooner than needed.
//!
//! Where a shard leads depends on that shard and the start alone. So the set that is reached in
//! the end is the same in whatever order they are loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::fetch::Fetcher;
use super::piece::Piece;
use super::policy::{Loading, Policy, Start};
use crate::maps::geo::Point;
use crate::maps::osm::ObjectType::{Relation, Way};
use crate::maps::shards::sharding::Locator;
use crate::maps::shards::{Area, MAX_SHARDS, Shard, Sharding};

pub struct Reach<'a> {
    pub sharding: Box<dyn Sharding + 'a>,
    fetcher: Box<dyn Fetcher + 'a>,
    policy: Policy<'a>,
    pub start: Vec<Shard>,
    /// The shards that were fetched, with or without data.
    pub explored: BTreeMap<Shard, Option<Arc<Piece>>>,
    /// Those with data, in the order of loading.
    pub pieces: Vec<Arc<Piece>>,
    /// The shards that are known to belong to the map, and are not loaded yet.
    pending: BTreeSet<Shard>,
    /// Answers of the fetcher for shards that may not belong to the map.
    peeked: HashMap<Shard, Option<Vec<u8>>>,
    /// With a finite policy, the relations at the start whose members are followed anywhere.
    relations: HashSet<i64>,
}

impl<'a> Reach<'a> {
    pub fn open(
        sharding: Box<dyn Sharding + 'a>,
        fetcher: Box<dyn Fetcher + 'a>,
        start: Start,
        policy: Policy<'a>,
    ) -> Result<Self> {
        let (mut start, area) = match start {
            Start::Shards(shards) => (shards, None),
            Start::Area(area) => {
                let shards = sharding.shards_in(&area).take(MAX_SHARDS + 1).collect();
                (shards, Some(area))
            }
        };
        ensure!(
            start.len() <= MAX_SHARDS,
            "the start has over {MAX_SHARDS} shards"
        );
        for &shard in &start {
            ensure!(sharding.has(shard), "{shard} is not one of the shards");
        }
        start.retain(|&shard| policy.allows(shard));
        start.sort_unstable();
        start.dedup();
        let mut this = Self {
            sharding,
            fetcher,
            policy,
            start: start.clone(),
            explored: BTreeMap::new(),
            pieces: Vec::new(),
            pending: BTreeSet::new(),
            peeked: HashMap::default(),
            relations: HashSet::default(),
        };
        this.load_with(&start, |this, piece| {
            this.followed_at_start(piece, area.as_ref())
        })?;
        ensure!(
            !this.pieces.is_empty(),
            "no shard of the start has data within the bounds"
        );
        if !this.relations.is_empty() {
            // A relation may touch the area in one shard, and have members in another.
            let leads = (this.pieces.par_iter()).map(|it| this.leads(it, this.followed(it)));
            let leads: Vec<_> = leads.collect();
            leads.into_iter().for_each(|leads| this.expect(leads));
        }
        if this.policy.loading == Loading::Preemptive {
            this.preload()?;
        }
        Ok(this)
    }

    /// The ways and relations of a start shard that are followed for their own sake.
    fn followed_at_start(&self, piece: &Piece, area: Option<&Area>) -> Followed {
        let touching = area.filter(|_| self.policy.is_finite);
        let touching = touching.map(|area| piece.touching(area));
        [Way, Relation].map(|object_type| {
            let places = piece.places(object_type).filter(|&place @ (_, index)| {
                (touching.as_ref()).is_none_or(|it| it[object_type as usize][index as usize])
                    && (self.policy.follows)(piece.object(place))
            });
            places.map(|place| place.1).collect()
        })
    }

    /// The same for any other shard. A relation is in every shard that has one of its members.
    fn followed(&self, piece: &Piece) -> Followed {
        if !self.policy.is_finite {
            return self.followed_at_start(piece, None);
        }
        let relations = (0..).zip(piece.objects(Relation));
        let relations = relations.filter(|(_, it)| self.relations.contains(&it.id()));
        [Vec::new(), relations.map(|(index, _)| index).collect()]
    }

    fn leads(&self, piece: &Piece, [ways, relations]: Followed) -> BTreeSet<Shard> {
        let mut marks = piece.mark(|_| false);
        for (object_type, indices) in [(Way, ways), (Relation, relations)] {
            (indices.into_iter()).for_each(|it| marks[object_type as usize][it as usize] = true);
        }
        piece.mark_parts(Relation, &mut marks);
        let (mut leads, mut shards) = (BTreeSet::new(), Vec::new());
        let mut locator = Locator::new(&*self.sharding);
        for way in piece
            .places(Way)
            .filter(|it| marks[Way as usize][it.1 as usize])
        {
            locator.shards_along(piece.points(way), &mut shards);
            leads.extend(shards.iter().filter(|&&shard| shard != piece.shard));
        }
        leads.retain(|&shard| self.policy.allows(shard));
        leads
    }

    fn expect(&mut self, leads: BTreeSet<Shard>) {
        let new = leads
            .into_iter()
            .filter(|it| !self.explored.contains_key(it));
        self.pending.extend(new);
    }

    /// A shard that fails stays pending, so it is tried again and never becomes a hole.
    fn load_with(
        &mut self,
        shards: &[Shard],
        followed: impl Fn(&Self, &Piece) -> Followed + Sync,
    ) -> Result<()> {
        let work: Vec<_> = shards
            .iter()
            .map(|it| (*it, self.peeked.remove(it)))
            .collect();
        let load = |shard, peeked: Option<Option<Vec<u8>>>| {
            let Some(bytes) = peeked.map_or_else(|| self.fetcher.fetch(shard), Ok)? else {
                return Ok(None);
            };
            let piece = Piece::decode(shard, bytes, &self.policy)?;
            let followed = followed(self, &piece);
            let relations = followed[1]
                .iter()
                .map(|&it| piece.object((Relation, it)).id());
            let relations: Vec<i64> = relations.filter(|_| self.policy.is_finite).collect();
            anyhow::Ok(Some((self.leads(&piece, followed), relations, piece)))
        };
        let loaded = work.into_par_iter().with_max_len(1).map(|(shard, peeked)| {
            load(shard, peeked).with_context(|| format!("cannot load the shard {shard}"))
        });
        let mut outcome = Ok(());
        for (&shard, loaded) in shards.iter().zip(loaded.collect::<Vec<_>>()) {
            let piece = match loaded {
                Ok(loaded) => loaded.map(|(leads, relations, piece)| {
                    self.expect(leads);
                    self.relations.extend(relations);
                    Arc::new(piece)
                }),
                Err(error) => {
                    outcome = outcome.and(Err(error));
                    continue;
                }
            };
            self.pending.remove(&shard);
            self.pieces.extend(piece.clone());
            self.explored.insert(shard, piece);
        }
        outcome
    }

    fn load(&mut self, shards: &[Shard]) -> Result<()> {
        self.load_with(shards, Self::followed)
    }

    pub fn preload(&mut self) -> Result<()> {
        self.policy.loading = Loading::Preemptive;
        self.load_all()
    }

    fn can_grow(&self) -> bool {
        !self.pending.is_empty() && self.policy.loading != Loading::Deferred
    }

    pub fn load_all(&mut self) -> Result<()> {
        while self.can_grow() {
            self.load(&Vec::from_iter(self.pending.iter().copied()))?;
        }
        Ok(())
    }

    /// Loads the pending shards nearest to `goal`: one at first, and more at a time as the search
    /// drags on. False if there are none.
    pub fn step_toward(&mut self, goal: Shard, steps: usize) -> Result<bool> {
        if !self.can_grow() {
            return Ok(false);
        }
        let centre = |shard: Shard| {
            let bounds = shard.bounds();
            Point {
                lat: bounds.low.lat.midpoint(bounds.high.lat),
                lon: bounds.low.lon.midpoint(bounds.high.lon),
            }
        };
        let (mut nearest, goal) = (Vec::from_iter(self.pending.iter().copied()), centre(goal));
        nearest.sort_by_cached_key(|&shard| centre(shard).distance(goal) as u64);
        nearest.truncate(1 + steps / 8);
        self.load(&nearest).map(|()| true)
    }

    /// Loads those of `shards` that belong to the map, and the shards that it takes to know.
    /// False if one lies outside the map and may have data; the whole map is then loaded.
    pub fn settle(&mut self, shards: &[Shard]) -> Result<bool> {
        if !shards.iter().all(|&shard| self.policy.allows(shard)) {
            return self.load_all().map(|()| false);
        }
        let (mut open, mut steps) = (shards.to_vec(), 0);
        let is_deferred = self.policy.loading == Loading::Deferred;
        loop {
            let due = open
                .iter()
                .filter(|it| !is_deferred && self.pending.contains(it));
            let due: Vec<Shard> = due.copied().collect();
            self.load(&due)?;
            open.retain(|shard| !self.explored.contains_key(shard));
            if !self.policy.is_finite && !is_deferred {
                self.drop_empty(&mut open);
            }
            let Some(&goal) = open.first() else {
                return Ok(true);
            };
            if due.is_empty() && !self.step_toward(goal, steps)? {
                return Ok(false);
            }
            steps += 1;
        }
    }

    pub fn piece(&self, shard: Shard) -> Option<&Arc<Piece>> {
        self.explored.get(&shard)?.as_ref()
    }

    /// Nothing leads to a shard without data, and the search for one would load the whole map.
    fn drop_empty(&mut self, open: &mut Vec<Shard>) {
        let unknown = open.par_iter().filter(|it| !self.peeked.contains_key(it));
        // A failure counts only if the shard turns out to belong to the map.
        let answers = unknown.filter_map(|&it| Some((it, self.fetcher.fetch(it).ok()?)));
        self.peeked.extend(answers.collect::<Vec<_>>());
        open.retain(|shard| !matches!(self.peeked.get(shard), Some(None)));
    }
}

/// The numbers of a piece's followed ways, and of its followed relations.
type Followed = [Vec<u32>; 2];
