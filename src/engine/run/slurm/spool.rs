//! The folder through which one build and its jobs talk. Each attempt has a number of its own.
//!
//! A job first makes `N.started`, which only one process can; a build that makes it first has
//! withdrawn the job. A job stops once its order is gone, so even one that Slurm has lost, or that
//! nobody could cancel, soon ends.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::client::Client;
use super::visibility;
use crate::engine::store::fingerprint::Hash;

/// The folder of all spools, among mimport's own files.
pub const FOLDER: &str = "jobs";
/// What jobs write for the build is apart, so that one listing shows the news of all.
const MAIL: &str = "mail";

/// What a build writes in place of a job's number.
const WITHDRAWN: &str = "withdrawn";

/// How long cancelled jobs are waited for, and `scancel`.
const RECALL_TIME: Duration = Duration::from_secs(6);

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Order,
    Log,
    Events,
    Overflow,
    /// What mimport itself printed in the job.
    Errors,
    /// The node's `{state}` while the job has it, and a file that says where it belongs.
    State,
    Home,
    Started,
    Progress,
    /// The report, under one name or the other.
    Made,
    Failed,
}

/// What a job has written.
#[derive(Clone, Copy, Default)]
pub struct Mail {
    pub has_started: bool,
    pub has_progress: bool,
    pub report: Option<Part>,
}

pub struct Spool {
    pub folder: PathBuf,
}

impl Part {
    fn ending(self) -> &'static str {
        match self {
            Self::Order => "order",
            Self::Log => "log",
            Self::Events => "events",
            Self::Overflow => "command",
            Self::Errors => "errors",
            Self::State => "state",
            Self::Home => "home",
            Self::Started => "started",
            Self::Progress => "progress",
            Self::Made => "made",
            Self::Failed => "failed",
        }
    }

    pub fn name(self, number: u64) -> String {
        match self {
            Self::Started | Self::Progress | Self::Made | Self::Failed => {
                format!("{MAIL}/{number}.{}", self.ending())
            }
            _ => format!("{number}.{}", self.ending()),
        }
    }
}

/// The number and the ending of each file in `folder`.
fn numbered(folder: &Path) -> impl Iterator<Item = (u64, String)> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| {
            let name = entry.file_name();
            let (number, ending) = name.to_str()?.split_once('.')?;
            Some((number.parse().ok()?, ending.to_owned()))
        })
}

/// Ends the jobs of the builds that were cut off. `own` is the folder of mimport's own files.
pub fn recall_all(own: &Path) {
    for entry in fs::read_dir(own.join(FOLDER))
        .into_iter()
        .flatten()
        .flatten()
    {
        let spool = Spool {
            folder: entry.path(),
        };
        // A build that was cut off while it recalled its jobs has removed their orders.
        let signs = [Part::Order, Part::Home].map(Part::ending);
        let open = numbered(&spool.folder).filter(|(_, ending)| signs.contains(&ending.as_str()));
        let open = BTreeSet::from_iter(open.map(|(number, _)| number));
        for (number, is_over) in spool.recall(open.into_iter().collect()) {
            if is_over {
                spool.give_back_state(number);
            }
        }
        spool.delete();
    }
}

impl Spool {
    /// Only its owner can look inside.
    pub fn create(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(folder.parent().unwrap_or(&folder))?;
        DirBuilder::new().mode(0o700).create(&folder)?;
        fs::create_dir(folder.join(MAIL))?;
        Ok(Self { folder })
    }

    /// The name of all its jobs. It comes from the path, so a copy of the project cancels none.
    pub fn job_name(&self) -> String {
        format!(
            "mimport-{:.12}",
            Hash::of(self.folder.as_os_str().as_bytes()).to_string()
        )
    }

    pub fn path(&self, number: u64, part: Part) -> PathBuf {
        self.folder.join(part.name(number))
    }

    /// No reader sees a part of it. It never makes the folder again.
    pub fn write(&self, number: u64, part: Part, content: &impl Serialize) -> io::Result<()> {
        let path = self.path(number, part);
        let draft = path.with_added_extension("new");
        fs::write(&draft, serde_json::to_vec(content)?)?;
        fs::rename(draft, path)
    }

    pub fn read<T: DeserializeOwned>(&self, number: u64, part: Part) -> io::Result<T> {
        Ok(serde_json::from_slice(&fs::read(self.path(number, part))?)?)
    }

    pub fn remove(&self, number: u64, parts: &[Part]) {
        parts
            .iter()
            .for_each(|&part| _ = fs::remove_file(self.path(number, part)));
    }

    /// Unlike a look for one name, a listing makes a network file system ask its server.
    pub fn mail(&self) -> HashMap<u64, Mail> {
        let mut all: HashMap<u64, Mail> = HashMap::new();
        for (number, ending) in numbered(&self.folder.join(MAIL)) {
            let mail = all.entry(number).or_default();
            mail.has_started |= ending == Part::Started.ending();
            mail.has_progress |= ending == Part::Progress.ending();
            mail.report = mail.report.or([Part::Made, Part::Failed]
                .into_iter()
                .find(|part| part.ending() == ending));
        }
        all
    }

    /// Takes the sole right to carry out an order, for the job `id`.
    pub fn claim(&self, number: u64, id: &str) -> io::Result<()> {
        File::create_new(self.path(number, Part::Started))?.write_all(id.as_bytes())
    }

    pub fn claimant(&self, number: u64) -> Option<String> {
        fs::read_to_string(self.path(number, Part::Started))
            .ok()
            .filter(|id| !id.is_empty() && id != WITHDRAWN)
    }

    /// Whether the job had not started, and now never will.
    pub fn withdraw(&self, number: u64) -> bool {
        self.claim(number, WITHDRAWN).is_ok()
            || fs::read_to_string(self.path(number, Part::Started)).is_ok_and(|id| id == WITHDRAWN)
    }

    pub fn is_revoked(&self, number: u64) -> bool {
        let is_gone = |cause: io::Error| {
            [ErrorKind::NotFound, ErrorKind::StaleNetworkFileHandle].contains(&cause.kind())
        };
        File::open(self.path(number, Part::Order)).is_err_and(is_gone)
    }

    /// Cancels all jobs, and says of these whether they are known to be over.
    pub fn recall(&self, numbers: Vec<u64>) -> Vec<(u64, bool)> {
        let mut jobs: Vec<_> = numbers
            .into_iter()
            .map(|number| (number, self.withdraw(number)))
            .collect();
        jobs.iter()
            .for_each(|&(number, _)| self.remove(number, &[Part::Order]));
        self.cancel_all();
        visibility::wait_until(RECALL_TIME, &|| false, || {
            let mail = self.mail();
            for (number, is_over) in &mut jobs {
                *is_over |= mail.get(number).is_some_and(|mail| mail.report.is_some());
            }
            jobs.iter().all(|(_, is_over)| *is_over)
        });
        jobs
    }

    pub fn cancel_all(&self) {
        let start = Instant::now();
        let client = Client {
            name: &self.job_name(),
            must_stop: &|| start.elapsed() > RECALL_TIME,
        };
        client.cancel(&[]);
    }

    /// The folder of mimport's own files.
    fn own(&self) -> &Path {
        self.folder.ancestors().nth(2).unwrap_or(&self.folder)
    }

    /// Moves a node's `{state}` here, so that no two jobs ever have it. `home` is below `own`.
    pub fn lend_state(&self, number: u64, home: &str) -> io::Result<()> {
        self.write(number, Part::Home, &home)?;
        fs::rename(self.own().join(home), self.path(number, Part::State))
    }

    /// Only for a job that is known to be over.
    pub fn give_back_state(&self, number: u64) {
        if let Ok(home) = self.read::<String>(number, Part::Home) {
            let _ = fs::rename(self.path(number, Part::State), self.own().join(home));
            self.remove(number, &[Part::Home]);
        }
    }

    /// What a file system keeps for a job that is still ending goes with a later build.
    pub fn delete(&self) {
        let _ = fs::remove_dir_all(&self.folder);
        let _ = fs::remove_dir(self.own().join(FOLDER));
    }
}
