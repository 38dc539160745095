//! What a node asks of Slurm. Nodes that ask for the same are submitted as one job array.

use std::time::Duration;

use super::client::Machines;
use crate::engine::config::Project;
use crate::engine::config::setting::{Setting, Threads};
use crate::engine::config::template::Values;
use crate::engine::error::{Error, Result};
use crate::engine::plan::node::NodeRef;
use crate::engine::run::turn::Turn;

/// A wider job waits longer for its machine than most nodes would gain.
const MAX_AUTO_CORES: u32 = 8;
/// A node that needed no more mebibytes than this is left to the cluster's default.
const MODEST_MEMORY: u64 = 256;
const MEMORY_GROWTH: u64 = 4;
/// A job also waits for its inputs, copies and hashes. It gets these minutes and a tenth more.
const TIME_MARGIN: u64 = 5;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Request {
    rule: String,
    pub cores: u32,
    mebibytes: Option<u64>,
    /// Unless the user has said how much memory it needs, the most that it can be given.
    memory_ceiling: Option<u64>,
    pub timeout: Option<Duration>,
    minutes: Option<u64>,
    /// Whether it asks for memory or time that the node may do without.
    pub is_padded: bool,
    /// Whether it asks for more memory because less was not enough.
    pub has_grown: bool,
    /// Whether what Slurm says of one of its partitions holds for all.
    pub trusts_partition: bool,
    partition: Option<String>,
    account: Option<String>,
    args: Vec<String>,
}

impl Request {
    pub fn of(project: &Project, node: NodeRef, turn: Turn, all: &[Machines]) -> Result<Self> {
        let (spec, values) = (node.spec(), node.values());
        let general = &project.settings.slurm.placement;
        let chosen = |own: &Setting<String>, general: &Setting<String>, variable: &str| {
            let inherited = || Some(project.variable(variable)?.to_str()?.to_owned());
            let text = own
                .get(values)?
                .or(general.get(Values::NONE)?)
                .or_else(inherited);
            Result::Ok(text.filter(|text| !text.is_empty()))
        };
        let partition = chosen(
            &spec.slurm.partition,
            &general.partition,
            "SBATCH_PARTITION",
        )?;
        let args = [
            general.args.get(Values::NONE)?,
            spec.slurm.args.get(values)?,
        ];
        let args: Vec<String> = args.into_iter().flatten().flat_map(|args| args.0).collect();

        let is_named =
            |kind: &Machines, names: &str| names.split(',').any(|name| name == kind.partition);
        // A site may send a job that names no partition to any.
        let possible: Vec<&Machines> = all
            .iter()
            .filter(|kind| partition.as_ref().is_none_or(|names| is_named(kind, names)))
            .collect();
        let has_default = partition.is_none() && all.iter().any(|kind| kind.is_default);
        let likely: Vec<&Machines> = possible
            .iter()
            .copied()
            .filter(|kind| kind.is_default || !has_default)
            .collect();

        let declared = spec
            .memory
            .get(values)?
            .map(|size| size.0.div_ceil(1 << 20))
            .filter(|size| *size > 0);
        let threads = spec.threads.get(values)?.unwrap_or(Threads::Count(1));
        let cores = cores(
            threads,
            declared.or(turn.past.memory).unwrap_or(0),
            turn.share,
            &likely,
        );
        let fits =
            |kind: &&Machines| kind.cores >= cores && kind.mebibytes >= declared.unwrap_or(0);
        if !possible.iter().any(fits)
            && let Some(largest) = possible
                .iter()
                .max_by_key(|kind| (kind.cores, kind.mebibytes))
        {
            let memory = declared
                .map(|size| format!(" and {size} MiB"))
                .unwrap_or_default();
            let place = partition.map_or("the cluster".to_owned(), |names| {
                format!("the partition {names}")
            });
            let cores = count_of_cores(cores);
            let error = Error::failure(format!(
                "it asks for {cores}{memory}, which no machine of {place} has"
            ));
            return Err(error.hint(format!(
                "lower `threads` or `memory`; the one with the most cores has {} and {} MiB",
                largest.cores, largest.mebibytes
            )));
        }
        let is_free = declared.is_none()
            && !args.iter().any(|arg| {
                ["--mem=", "--mem-per-"]
                    .iter()
                    .any(|start| arg.starts_with(start))
            });
        let likely: Vec<&Machines> = likely.into_iter().filter(fits).collect();
        let memory_ceiling = memory_ceiling(&likely).filter(|_| is_free);
        let measured = turn
            .cost
            .map(|(_, peak)| u64::from(peak))
            .filter(|peak| *peak > MODEST_MEMORY && !turn.past.is_frugal);
        // Rounded, so that similar nodes share an array.
        let guess = turn
            .past
            .memory
            .or(measured.map(|peak| (peak + peak / 4).next_power_of_two()));
        let guess = guess
            .zip(memory_ceiling)
            .map(|(guess, most)| guess.min(most));
        let mebibytes = declared.or(guess);
        let timeout = spec.timeout.get(values)?;
        let needed = timeout.map(|timeout| timeout.as_secs().div_ceil(60).max(1));
        let minutes = needed.map(|needed| match turn.past.is_frugal {
            true => needed,
            false => with_margin(needed, &likely),
        });
        let has_grown = turn.past.memory.is_some();
        let has_several = partition.as_ref().is_some_and(|names| names.contains(','));
        Ok(Self {
            rule: node.rule.name.clone(),
            cores,
            mebibytes,
            memory_ceiling,
            timeout,
            minutes,
            is_padded: minutes != needed || (guess.is_some() && !has_grown),
            has_grown,
            trusts_partition: !has_several || !is_allowed(minutes, mebibytes, &likely),
            account: chosen(&spec.slurm.account, &general.account, "SBATCH_ACCOUNT")?,
            partition,
            args,
        })
    }

    /// The options for `sbatch`, of which a later one wins.
    pub fn options(&self) -> Vec<String> {
        let defaults = [
            format!("--comment={}", self.rule),
            "--output=/dev/null".to_owned(),
            "--chdir=/".to_owned(),
        ];
        let own = [
            Some("--nodes=1".to_owned()),
            Some("--ntasks=1".to_owned()),
            Some(format!("--cpus-per-task={}", self.cores)),
            self.mebibytes.map(|size| format!("--mem={size}M")),
            self.minutes.map(|minutes| format!("--time={minutes}")),
            self.partition
                .as_ref()
                .map(|name| format!("--partition={name}")),
            self.account
                .as_ref()
                .map(|name| format!("--account={name}")),
        ];
        // `sbatch` refuses two kinds of memory request.
        let args = self
            .args
            .iter()
            .filter(|arg| self.mebibytes.is_none() || !arg.starts_with("--mem-per-"));
        defaults
            .into_iter()
            .chain(args.cloned())
            .chain(own.into_iter().flatten())
            .collect()
    }

    /// For messages.
    pub fn summary(&self) -> String {
        let parts = [
            Some(count_of_cores(self.cores)),
            self.mebibytes.map(|size| format!("{size} MiB")),
            self.minutes.map(|minutes| format!("{minutes} min")),
            self.partition
                .as_ref()
                .map(|names| format!("partition {names}")),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    }

    /// The mebibytes to try after `granted` were too few.
    pub fn more_memory(&self, granted: Option<u64>) -> Option<u64> {
        let had = granted.max(self.mebibytes)?;
        Some(had.saturating_mul(MEMORY_GROWTH).min(self.memory_ceiling?)).filter(|more| *more > had)
    }
}

fn count_of_cores(cores: u32) -> String {
    match cores {
        1 => "1 core".to_owned(),
        _ => format!("{cores} cores"),
    }
}

fn memory_ceiling(kinds: &[&Machines]) -> Option<u64> {
    // A machine may keep some of its memory for itself.
    let most = |kind: &&Machines| {
        (kind.mebibytes - kind.mebibytes / 20).min(kind.max_mebibytes.unwrap_or(u64::MAX))
    };
    kinds.iter().map(most).max()
}

/// The margin shuts the job out of no partition.
fn with_margin(minutes: u64, kinds: &[&Machines]) -> u64 {
    let limits = kinds.iter().filter_map(|kind| kind.max_minutes);
    limits
        .filter(|limit| *limit >= minutes)
        .fold(minutes + minutes / 10 + TIME_MARGIN, u64::min)
}

/// Whether the limits of some partition allow this much.
fn is_allowed(minutes: Option<u64>, mebibytes: Option<u64>, kinds: &[&Machines]) -> bool {
    let is_within = |asked: Option<u64>, limit: Option<u64>| limit.is_none() || asked <= limit;
    kinds.iter().any(|kind| {
        is_within(minutes, kind.max_minutes) && is_within(mebibytes, kind.max_mebibytes)
    })
}

/// `sharing` nodes want the cluster now.
fn cores(threads: Threads, mebibytes: u64, sharing: u32, kinds: &[&Machines]) -> u32 {
    // With the commonest size, a job need not wait for the few largest machines.
    let count = |cores: u32| {
        kinds
            .iter()
            .filter(|kind| kind.cores == cores)
            .map(|kind| u64::from(kind.count))
            .sum::<u64>()
    };
    let roomy = kinds.iter().filter(|kind| kind.mebibytes >= mebibytes);
    let whole = roomy
        .map(|kind| kind.cores)
        .max_by_key(|&cores| (count(cores), cores))
        .unwrap_or(1);
    match threads {
        Threads::Count(u32::MAX) => whole,
        Threads::Count(count) => count.max(1),
        Threads::Auto => {
            let total = kinds
                .iter()
                .map(|kind| kind.cores.saturating_mul(kind.count))
                .fold(0, u32::saturating_add);
            1 << (total / sharing.max(1))
                .clamp(1, whole.min(MAX_AUTO_CORES))
                .ilog2()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_keeps_to_the_limits_of_its_partitions() {
        let shown = "PartitionName=small2 MaxMemPerNode=UNLIMITED\nPartitionName=small MaxMemPerNode=500 TRES=cpu=8";
        let [small, large] = [
            "small|8|2000|2|1:00:00|3",
            "small2*|8|2000|2|infinite|UNLIMITED",
        ]
        .map(|line| Machines::parse(line, shown).unwrap());
        let (both, small, large) = (&[&small, &large], &[&small], &[&large]);
        assert_eq!(memory_ceiling(small), Some(500));
        assert_eq!(memory_ceiling(both), Some(1900));
        assert_eq!(cores(Threads::Count(u32::MAX), 0, 1, small), 3);
        assert_eq!(cores(Threads::Count(u32::MAX), 0, 1, large), 8);
        assert_eq!(
            [1, 58, 60, 100].map(|it| with_margin(it, both)),
            [6, 60, 60, 115]
        );
        assert!(is_allowed(Some(60), None, small) && is_allowed(Some(61), Some(501), both));
        assert!(!is_allowed(Some(61), None, small) && !is_allowed(None, Some(501), small));
    }
}
