//! Slurm's own programs: what they are asked, and what their answers mean.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::engine::error::Error;

/// Variables that act as options. Any but those below could change what is asked or answered.
const OPTION_PREFIXES: &[&str] = &[
    "SBATCH_",
    "SCANCEL_",
    "SCONTROL_",
    "SINFO_",
    "SQUEUE_",
    "SLURM_",
];
const HEEDED: &[&str] = &[
    "SBATCH_ACCOUNT",
    "SBATCH_CONSTRAINT",
    "SBATCH_PARTITION",
    "SBATCH_QOS",
    "SBATCH_RESERVATION",
    "SBATCH_TIMELIMIT",
    "SBATCH_WCKEY",
    "SLURM_CLUSTERS",
    "SLURM_CONF",
    "SLURM_CONF_SERVER",
    "SLURM_JWT",
];

/// What the programs say, in lower case, when the controller does not answer.
const AWAY: &[&str] = &[
    "unable to contact",
    "timed out",
    "zero bytes",
    "connection re",
    "communication",
    "standby mode",
    "transport endpoint",
    "protocol authentication",
    "unexpected message",
    "try again",
];
/// ... and when it has as many jobs as it takes, of all users or of this one.
const FULL: &[&str] = &[
    "submitjob",
    "maxsubmit",
    "temporarily unable",
    "temporarily unavailable",
    "queue full",
    "maxjobcount",
];
/// `sbatch` would go on so for minutes with a batch that may never fit.
const RETRYING: &str = "sleeping and retrying";

const LONGEST_CALL: Duration = Duration::from_secs(300);

/// The states after which a job never runs again.
const FINAL: &[&str] = &[
    "COMPLETED",
    "FAILED",
    "CANCELLED",
    "TIMEOUT",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "BOOT_FAIL",
    "DEADLINE",
];

/// Asks about the jobs of one build, which all have one name.
pub struct Client<'a> {
    pub name: &'a str,
    pub must_stop: &'a dyn Fn() -> bool,
}

pub enum Trouble {
    Away(String),
    Full(String),
    ArrayTooLarge,
    Refused(Error),
    Stopped,
}

/// A job as `squeue` lists it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub id: String,
    pub state: String,
    pub code: i32,
    pub signal: i32,
    pub machine: String,
    pub mebibytes: Option<u64>,
    pub reason: String,
}

/// Machines of one size in one partition.
#[derive(Clone, Debug)]
pub struct Machines {
    pub partition: String,
    pub is_default: bool,
    /// Those that the partition's jobs may use.
    pub cores: u32,
    pub mebibytes: u64,
    pub count: u32,
    /// The partition's limits for a job, which a quality of service may lift.
    pub max_minutes: Option<u64>,
    pub max_mebibytes: Option<u64>,
}

impl Client<'_> {
    /// Gives the job's number, if `sbatch` tells it. The job gets no other variables than
    /// `environment`, which reaches `sbatch` through a pipe.
    pub fn submit(
        &self,
        arguments: &[OsString],
        environment: &[u8],
    ) -> Result<Option<u64>, Trouble> {
        let name = format!("--job-name={}", self.name);
        let own = [
            "--parsable",
            "--no-requeue",
            "--export-file=/dev/stdin",
            &name,
        ]
        .map(OsStr::new);
        let answer = self.call(
            "sbatch",
            own.into_iter().chain(arguments.iter().map(AsRef::as_ref)),
            environment,
        )?;
        let number = answer
            .lines()
            .rev()
            .find_map(|line| line.split(';').next()?.trim().parse().ok());
        Ok(number)
    }

    pub fn jobs(&self) -> Result<Vec<Row>, Trouble> {
        let format = "--Format=ArrayJobID:|,ArrayTaskID:|,State:|,exit_code:|,NodeList:|,tres-alloc:|,Reason:";
        let fixed = ["--noheader", "--all", "--array", "--states=all", format].map(String::from);
        let answer = self.call("squeue", fixed.into_iter().chain(self.filter()), &[])?;
        Ok(answer.lines().filter_map(Row::parse).collect())
    }

    /// Cancels these jobs, or with none all of the build's.
    pub fn cancel(&self, ids: &[String]) {
        // Those that it misses find their orders gone.
        let _ = self.call("scancel", self.filter().iter().chain(ids), &[]);
    }

    pub fn machines(&self) -> Result<Vec<Machines>, Trouble> {
        let answer = self.call(
            "sinfo",
            [
                "--noheader",
                "--all",
                "--exact",
                "--format=%P|%c|%m|%D|%l|%B",
            ],
            &[],
        )?;
        // `sinfo` does not tell the limit on memory. Without it, a guess may be refused once.
        let partitions = self.call(
            "scontrol",
            ["--all", "--oneliner", "show", "partition"],
            &[],
        );
        let partitions = partitions.unwrap_or_default();
        let parse = |line| Machines::parse(line, &partitions);
        Ok(answer.lines().filter_map(parse).collect())
    }

    fn filter(&self) -> [String; 2] {
        let user = rustix::process::getuid().as_raw();
        [format!("--name={}", self.name), format!("--user={user}")]
    }

    fn call(
        &self,
        program: &str,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
        input: &[u8],
    ) -> Result<String, Trouble> {
        let mut command = Command::new(program);
        // Ctrl-C is for mimport, which still needs answers then.
        command.args(arguments).process_group(0).env("LC_ALL", "C");
        for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
            if OPTION_PREFIXES
                .iter()
                .any(|prefix| name.starts_with(prefix))
                && !HEEDED.contains(&name.as_str())
            {
                command.env_remove(name);
            }
        }
        match self.run(command, input) {
            Ok((true, answer, _)) => Ok(answer),
            Ok(_) if (self.must_stop)() => Err(Trouble::Stopped),
            Ok((_, _, complaint)) => Err(Trouble::of(program, &complaint)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Err(Trouble::Refused(
                Error::failure(format!("`{program}` is not installed"))
                    .hint("build on a machine that can submit to Slurm, or with `--runner local`"),
            )),
            Err(cause) => Err(Trouble::Away(format!("cannot run {program}: {cause}"))),
        }
    }

    /// Whether it succeeded, its output and its errors.
    fn run(&self, mut command: Command, input: &[u8]) -> io::Result<(bool, String, String)> {
        let (output, errors) = (tempfile::tempfile()?, tempfile::NamedTempFile::new()?);
        command
            .stdin(Stdio::piped())
            .stdout(output.try_clone()?)
            .stderr(errors.reopen()?);
        let (mut child, start) = (command.spawn()?, Instant::now());
        // If it does not read this, it says why.
        let _ = child.stdin.take().map(|mut pipe| pipe.write_all(input));
        let read = |mut file: &std::fs::File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
            io::Result::Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if (self.must_stop)()
                || start.elapsed() > LONGEST_CALL
                || read(errors.as_file())?.contains(RETRYING)
            {
                child.kill()?;
            }
            std::thread::sleep(
                (start.elapsed() / 8).clamp(Duration::from_millis(2), Duration::from_millis(50)),
            );
        };
        Ok((status.success(), read(&output)?, read(errors.as_file())?))
    }
}

impl Machines {
    /// From a line of `sinfo`, and what `scontrol` shows of all partitions.
    pub fn parse(line: &str, partitions: &str) -> Option<Self> {
        let fields = line
            .split('|')
            .map(|field| field.trim().trim_end_matches('+'));
        let [partition, cores, mebibytes, count, time, max_cores] = Vec::from_iter(fields)[..]
        else {
            return None;
        };
        let name = partition.trim_end_matches('*');
        let start = format!("PartitionName={name} ");
        let settings = partitions.lines().find(|line| line.starts_with(&start));
        let max_mebibytes = (settings.unwrap_or_default().split(' '))
            .find_map(|setting| setting.strip_prefix("MaxMemPerNode=")?.parse().ok());
        let cores: u32 = cores.parse().ok()?;
        let cores = cores.min(max_cores.parse().unwrap_or(cores));
        (cores > 0).then_some(Self {
            partition: name.to_owned(),
            is_default: partition.ends_with('*'),
            cores,
            mebibytes: mebibytes.parse().ok()?,
            count: count.parse().ok()?,
            max_minutes: minutes(time),
            max_mebibytes: max_mebibytes.filter(|size| *size > 0),
        })
    }
}

/// Of `[DAYS-][HOURS:]MINUTES:SECONDS`; none for `infinite`.
fn minutes(time: &str) -> Option<u64> {
    let parts = time.rsplit([':', '-']).zip([0, 1, 60, 24 * 60]);
    parts
        .map(|(part, unit)| Some(u64::from(part.parse::<u32>().ok()?) * unit))
        .sum()
}

impl Trouble {
    fn of(program: &str, complaint: &str) -> Self {
        let lines = complaint
            .lines()
            .map(|line| line.rsplit("error: ").next().unwrap_or(line).trim());
        let text = Vec::from_iter(lines.filter(|line| !line.is_empty())).join("; ");
        let lower = text.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        match () {
            () if text.is_empty() => Self::Away(format!("{program} gave no answer")),
            () if says(FULL) || says(&[RETRYING]) => Self::Full(text),
            () if says(AWAY) && !says(&["configuration source"]) => Self::Away(text),
            () if says(&["invalid job array"]) => Self::ArrayTooLarge,
            () => Self::Refused(Error::failure(format!("{program} refused: {text}"))),
        }
    }
}

impl Row {
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line.splitn(7, '|').map(str::trim).collect();
        let [job, task, state, exit, machine, resources, reason] = fields[..] else {
            return None;
        };
        // Some versions print a wait status, and others `code:signal`.
        let (code, signal) = match exit.split_once(':') {
            Some((code, signal)) => (code.parse().unwrap_or(0), signal.parse().unwrap_or(0)),
            None => exit
                .parse::<i32>()
                .map_or((0, 0), |status| (status >> 8, status & 0x7f)),
        };
        let memory = resources
            .split(',')
            .find_map(|part| part.strip_prefix("mem="));
        let memory = memory.and_then(|size| format!("{size}iB").parse::<bytesize::ByteSize>().ok());
        Some(Self {
            id: task
                .parse::<u32>()
                .map_or_else(|_| job.to_owned(), |task| format!("{job}_{task}")),
            state: state.to_owned(),
            code,
            signal,
            machine: machine.to_owned(),
            mebibytes: memory.map(|size| size.0 >> 20),
            reason: if reason == "None" { "" } else { reason }.to_owned(),
        })
    }

    pub fn is_final(&self) -> bool {
        FINAL.contains(&self.state.as_str())
    }

    /// Whether it waits for something that no other job's end will bring.
    pub fn is_hopeless(&self, trusts_partition: bool) -> bool {
        const OF_PARTITION: &[&str] = &[
            "PartitionConfig",
            "PartitionNodeLimit",
            "PartitionTimeLimit",
            "MaxMemPerLimit",
            "NotAllowed",
        ];
        const OF_JOB: &[&str] = &[
            "BadConstraints",
            "InvalidAccount",
            "InvalidQOS",
            "NeverSatisfied",
            "PerJob",
            "PerNode",
            "QOSMin",
            "launch failed",
        ];
        let says = |words: &[&str]| words.iter().any(|word| self.reason.contains(word));
        // With several partitions, the reason tells of only one.
        self.state == "PENDING" && (says(OF_JOB) || (trusts_partition && says(OF_PARTITION)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_both_forms_of_an_exit_code_and_passes_over_other_lines() {
        let row = Row::parse("7|3|FAILED|768|n1|cpu=1,mem=1.50G,node=1|NonZeroExitCode").unwrap();
        assert_eq!(
            (row.id.as_str(), row.code, row.signal, row.mebibytes),
            ("7_3", 3, 0, Some(1536))
        );
        let row = Row::parse("8|N/A|FAILED|0:9|n1|cpu=1,mem=500M|None").unwrap();
        assert_eq!(
            (row.id.as_str(), row.code, row.signal, row.mebibytes),
            ("8", 0, 9, Some(500))
        );
        assert_eq!(Row::parse("CLUSTER: north"), None);
    }

    #[test]
    fn reads_a_partitions_time_limit() {
        assert_eq!(
            ["1:00", "1:30:00", "2-01:00:00", "infinite"].map(minutes),
            [Some(1), Some(90), Some(2940), None]
        );
    }

    #[test]
    fn a_limit_on_submissions_passes_but_one_on_a_job_does_not() {
        let policy = "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)";
        let trouble =
            |cause: &str| Trouble::of("sbatch", &format!("sbatch: error: {cause}\n{policy}\n"));
        assert!(matches!(
            trouble("QOSMaxSubmitJobPerUserLimit"),
            Trouble::Full(_)
        ));
        assert!(matches!(
            trouble("QOSMaxWallDurationPerJobLimit"),
            Trouble::Refused(_)
        ));
    }
}
