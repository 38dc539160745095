//! Chooses what starts next: the longest chain whose cores, memory and pool are free.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::engine::config::setting::{Pool, Threads};

/// Each running node takes a thread and a few file descriptors.
const MAX_WITHOUT_CORE: usize = 200;

/// How many nodes for the cluster are prepared or committed at once. That is mostly waiting for files.
const MAX_ATTENDED: u32 = 16;

/// How far down the queue to look for a node that fits.
const LOOK_AHEAD: usize = 256;

#[derive(Clone, Debug)]
pub struct Demand {
    /// None on the cluster, which has cores and memory of its own.
    pub threads: Option<Threads>,
    pub memory: u64,
    pub pool: Option<Pool>,
}

/// What a running node holds.
pub struct Grant {
    /// The cores here; on the cluster, how many nodes share it.
    pub share: u32,
    demand: Demand,
    number: u64,
}

/// The longest remaining chain first, then the order of arrival.
type Rank = (Reverse<u64>, u64);
type Line<T> = BTreeMap<Rank, (T, Demand)>;

pub struct Queue<T> {
    jobs: u32,
    memory: u64,
    max_away: u32,
    /// Those that need no core, those that do, and those for the cluster.
    lines: [Line<T>; 3],
    /// How many run in each pool, and those that are set aside until one of them ends.
    pools: HashMap<String, (u32, Line<T>)>,
    running: BTreeSet<u64>,
    /// The nodes that have started for the cluster, and those of them that a thread attends to.
    away: u32,
    attended: u32,
    without_core: usize,
    used_threads: u32,
    used_memory: u64,
    /// The first in line, and the count at which it was first passed over.
    overtaken: Option<(Rank, u64)>,
    count: u64,
}

impl Demand {
    pub const LIGHT: Self = Self {
        threads: Some(Threads::Count(1)),
        memory: 0,
        pool: None,
    };

    fn line(&self) -> usize {
        self.threads
            .map_or(2, |threads| usize::from(threads != Threads::Count(0)))
    }
}

impl Grant {
    pub fn is_local(&self) -> bool {
        self.demand.threads.is_some()
    }
}

impl<T> Queue<T> {
    pub fn new(jobs: u32, memory: u64, max_away: u32) -> Self {
        Self {
            jobs: jobs.max(1),
            memory,
            max_away,
            lines: Default::default(),
            away: 0,
            attended: 0,
            pools: HashMap::new(),
            running: BTreeSet::new(),
            without_core: 0,
            used_threads: 0,
            used_memory: 0,
            overtaken: None,
            count: 0,
        }
    }

    pub fn push(&mut self, task: T, demand: Demand, chain: u64) {
        self.count += 1;
        self.lines[demand.line()].insert((Reverse(chain), self.count), (task, demand));
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty() && self.away == 0
    }

    pub fn can_attend(&self) -> bool {
        self.attended < MAX_ATTENDED
    }

    /// A thread takes up a node that is back from the cluster.
    pub fn attend(&mut self) {
        self.attended += 1;
    }

    /// A thread leaves a node to the cluster.
    pub fn leave(&mut self) {
        self.attended -= 1;
    }

    /// Whether a node with this demand would wait no longer than any other.
    pub fn is_light(&self, demand: &Demand) -> bool {
        matches!(demand.threads, None | Some(Threads::Count(0 | 1)))
            && demand.pool.is_none()
            && demand.memory <= self.memory / u64::from(self.jobs)
    }

    pub fn can_start(&mut self) -> bool {
        self.next().is_some()
    }

    pub fn start(&mut self) -> Option<(T, Grant)> {
        let (line, rank) = self.next()?;
        let sharing = u32::try_from(self.lines[line].len())
            .unwrap_or(u32::MAX)
            .max(1);
        let (task, demand) = self.lines[line].remove(&rank)?;
        let share = match demand.threads {
            Some(Threads::Count(count)) => count.min(self.jobs),
            Some(Threads::Auto) => ((self.jobs - self.used_threads) / sharing).max(1),
            None => sharing.saturating_add(self.away),
        };
        self.count += 1;
        if demand.threads.is_some() {
            self.running.insert(self.count);
            self.without_core += usize::from(share == 0);
            self.used_threads += share;
            self.used_memory = self.used_memory.saturating_add(demand.memory);
        } else {
            self.away += 1;
            self.attend();
        }
        if let Some(pool) = &demand.pool {
            self.pools.entry(pool.name.clone()).or_default().0 += 1;
        }
        Some((
            task,
            Grant {
                share,
                demand,
                number: self.count,
            },
        ))
    }

    pub fn release(
        &mut self,
        Grant {
            share,
            demand,
            number,
        }: Grant,
    ) {
        if demand.threads.is_some() {
            self.running.remove(&number);
            self.without_core -= usize::from(share == 0);
            self.used_threads -= share;
            self.used_memory = self.used_memory.saturating_sub(demand.memory);
        } else {
            self.away -= 1;
            self.leave();
        }
        if let Some((running, aside)) = demand.pool.and_then(|pool| self.pools.get_mut(&pool.name))
        {
            *running -= 1;
            let mut room = aside
                .values()
                .next()
                .and_then(|(_, demand)| demand.pool.as_ref())
                .map_or(0, |pool| pool.size.saturating_sub(*running));
            while let Some((rank, entry)) = (room > 0).then(|| aside.pop_first()).flatten() {
                self.lines[entry.1.line()].insert(rank, entry);
                room -= 1;
            }
        }
    }

    fn next(&mut self) -> Option<(usize, Rank)> {
        let has_room = [
            self.without_core < MAX_WITHOUT_CORE,
            self.used_threads < self.jobs,
            self.away < self.max_away && self.can_attend(),
        ];
        (0..3)
            .filter(|&line| has_room[line])
            .find_map(|line| Some((line, self.next_in(line)?)))
    }

    fn next_in(&mut self, line: usize) -> Option<Rank> {
        let (mut after, mut is_first) = (std::ops::Bound::Unbounded, true);
        let mut looked_at = 0;
        while looked_at < LOOK_AHEAD {
            let (&rank, (_, demand)) = self.lines[line]
                .range((after, std::ops::Bound::Unbounded))
                .next()?;
            after = std::ops::Bound::Excluded(rank);
            let pool = demand.pool.as_ref().and_then(|pool| {
                self.pools
                    .get_mut(&pool.name)
                    .filter(|(running, _)| *running >= pool.size)
            });
            if let Some((_, aside)) = pool {
                aside.extend(self.lines[line].remove_entry(&rank));
                continue;
            }
            if self.fits(demand) {
                return Some(rank);
            }
            if line == 1 && std::mem::take(&mut is_first) && !self.may_overtake(rank) {
                return None;
            }
            looked_at += 1;
        }
        None
    }

    /// A node above the budget fits only when nothing runs, and then nothing fits beside it.
    fn fits(&self, demand: &Demand) -> bool {
        let threads = match demand.threads {
            Some(Threads::Count(count)) => count.min(self.jobs),
            Some(Threads::Auto) => 1,
            None => return true,
        };
        self.running.is_empty()
            || (self.used_threads + threads <= self.jobs
                && self.used_memory.saturating_add(demand.memory) <= self.memory)
    }

    /// Others may pass the first in line while it would wait anyway: as long as a node runs that
    /// was running before. Otherwise a stream of small nodes could hold it up to the very end.
    fn may_overtake(&mut self, first: Rank) -> bool {
        let since = self
            .overtaken
            .filter(|(rank, _)| *rank == first)
            .map_or(self.count, |(_, since)| since);
        self.overtaken = Some((first, since));
        self.running.first().is_some_and(|&oldest| oldest <= since)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn demand(threads: u32, memory: u64) -> Demand {
        Demand {
            threads: Some(Threads::Count(threads)),
            memory,
            pool: None,
        }
    }

    #[test]
    fn small_nodes_do_not_starve_a_wide_one() {
        let mut queue = Queue::new(2, 100, 1);
        queue.push("early", demand(1, 0), 1);
        let (_, early) = queue.start().unwrap();
        queue.push("wide", demand(2, 0), 9);
        (0..5).for_each(|_| queue.push("small", demand(1, 0), 1));
        let (name, small) = queue.start().unwrap();
        assert_eq!(name, "small");
        queue.release(early);
        assert!(queue.start().is_none());
        queue.release(small);
        assert_eq!(queue.start().unwrap().0, "wide");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn everything_runs_and_no_limit_is_passed(
            nodes in prop::collection::vec((0..8u32, 0..130u64, 0..3u32, 0..9u64), 1..40),
            endings in prop::collection::vec(any::<prop::sample::Index>(), 40),
        ) {
            let mut queue = Queue::new(4, 100, 3);
            for &(threads, memory, pool, chain) in &nodes {
                let pool = (pool > 0).then(|| Pool { name: pool.to_string(), size: pool });
                let here = if threads < 6 { demand(threads, memory) } else { Demand { threads: None, ..demand(0, 0) } };
                queue.push((), Demand { pool, ..here }, chain);
            }
            let mut running: Vec<Grant> = Vec::new();
            for ending in &endings[..nodes.len()] {
                running.extend(std::iter::from_fn(|| queue.start()).map(|(_, grant)| grant));
                prop_assert!(!running.is_empty());
                let (local, away): (Vec<&Grant>, Vec<&Grant>) = running.iter().partition(|grant| grant.is_local());
                prop_assert!(away.len() <= 3);
                prop_assert!(local.iter().map(|grant| grant.share).sum::<u32>() <= 4);
                prop_assert!(local.len() == 1 || local.iter().map(|grant| grant.demand.memory).sum::<u64>() <= 100);
                for size in 1..3 {
                    let in_pool = running.iter().filter(|grant| grant.demand.pool.as_ref().is_some_and(|pool| pool.size == size));
                    prop_assert!(in_pool.count() <= size as usize);
                }
                queue.release(running.swap_remove(ending.index(running.len())));
            }
            prop_assert!(running.is_empty() && !queue.can_start());
        }
    }
}
