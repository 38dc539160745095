//! A download from its mirrors to a checked file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::client::Client;
use super::content::{self, Expect, Form, Sha256};
use super::location::Location;
use super::record::{self, Held};
use super::retry::{self, Failure};
use super::transfer::{Arrival, Meter, Partial};
use crate::formats::events::Transfer;

/// One file, or the objects under an S3 prefix, to be fetched and checked.
#[derive(Debug, Default)]
pub struct Download {
    /// In the order of preference.
    pub mirrors: Vec<Location>,
    /// The file to write; for a prefix, the folder.
    pub out: PathBuf,
    /// The last good `out`, which is only read.
    pub previous: Option<PathBuf>,
    /// A folder of its own, for partial files and for what it knows of `previous`.
    pub state: PathBuf,
    pub sha256: Option<Sha256>,
    /// Without this or `sha256`, a file is refused if it looks like an error page or is cut off.
    pub expect: Option<Expect>,
    /// For a prefix, the objects to take; none means all. A glob without a slash is for file names.
    pub patterns: Vec<glob::Pattern>,
}

/// How a [`Download`] ended.
#[derive(Debug)]
pub struct Fetched {
    /// If so, `previous` is still current, and `out` was not written.
    pub is_unchanged: bool,
    /// What went wrong at the mirrors that were passed over.
    pub problems: Vec<String>,
}

/// What is known of the last file that passed the checks.
#[derive(Serialize, Deserialize)]
struct Last {
    held: Option<Held>,
    extension: String,
    form: Form,
    size: u64,
}

impl Download {
    /// Writes `out` only once all of it has arrived and passed the checks.
    pub fn run(&self, client: &Client, progress: &(dyn Fn(Transfer) + Sync)) -> Result<Fetched> {
        let prefixes = self.mirrors.iter().filter(|it| it.is_prefix()).count();
        let meter = Meter::new(progress);
        create_folder(&self.state)?;
        // The download of a build that was just killed may still be adding to the partial file.
        // Not every file system can lock a folder, which is no reason to fail.
        let _lock = fs::File::open(&self.state).inspect(|folder| _ = folder.lock());
        let (is_unchanged, problems) = match self.mirrors.len() {
            0 => bail!("there is no URL to fetch"),
            _ if prefixes == 0 && !self.patterns.is_empty() => {
                bail!("`match` needs an S3 prefix, such as s3://bucket/folder/ with its last slash")
            }
            _ if prefixes == 0 => self.file(client, &meter)?,
            all if prefixes < all => bail!("mirrors must be all files or all S3 prefixes"),
            _ if self.sha256.is_some() => bail!("`sha256` is for one file, not an S3 prefix"),
            _ => super::prefix::fetch(self, client, &meter)?,
        };
        Ok(Fetched {
            is_unchanged,
            problems,
        })
    }

    fn file(&self, client: &Client, meter: &Meter) -> Result<(bool, Vec<String>)> {
        let extension = self
            .out
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let last_path = self.state.join("last.json");
        let last = record::load::<Last>(&last_path).filter(|last| last.extension == extension);
        let previous = self.previous.as_deref();
        let current = last
            .as_ref()
            .and_then(|last| last.held.as_ref()?.version_of(previous?));
        // SRTM tiles and Lua have no signature, and are known by their names.
        let name = match self.out.file_name() {
            Some(name) if ["hgt", "lua"].contains(&extension.as_str()) && self.expect.is_some() => {
                name
            }
            _ => "partial".as_ref(),
        };
        let mut partial = Partial::at(self.state.join(name));
        let mut doubted_size = None;
        let (arrival, problems) = retry::first_success(
            &self.mirrors,
            client.patience.tries,
            |mirror| {
                let current = current.filter(|version| version.is_from(mirror));
                let started = |bytes, total| meter.start_at(bytes, total);
                let Some(arrival) = partial.fetch(client, mirror, current, (meter, &started))?
                else {
                    return Ok(None);
                };
                let has_shrunk = last.as_ref().is_some_and(|last| arrival.size < last.size);
                // A connection is unlikely to break twice at the same byte.
                if !arrival.has_sure_end
                    && has_shrunk
                    && self.sha256.is_none()
                    && doubted_size.replace(arrival.size) != Some(arrival.size)
                {
                    return Err(Failure::passing(
                        "the answer may be cut off: it states no length, and is shorter than the last",
                    ));
                }
                let checked =
                    self.check(&partial.path, &extension, last.as_ref().map(|it| it.form));
                keep_if(checked, &partial, arrival).map(Some)
            },
        )?;
        let Some(Arrival { version, size, .. }) = arrival else {
            return Ok((true, problems));
        };
        partial.move_to(&self.out)?;
        let last = Last {
            held: Held::new(version, &self.out, previous),
            form: Form::of(&content::start_of(&self.out)?),
            extension,
            size,
        };
        record::save(&last_path, &last)?;
        Ok((false, problems))
    }

    fn check(&self, path: &Path, extension: &str, last: Option<Form>) -> Result<()> {
        self.sha256
            .iter()
            .try_for_each(|sha256| sha256.check(path))?;
        match (&self.expect, &self.sha256) {
            (Some(expect), _) => expect.check(path),
            (None, Some(_)) => Ok(()),
            (None, None) => content::check_plausible(path, extension, last),
        }
    }
}

/// Drops a file that failed its checks. If it came in pieces, the joint may be to blame.
pub(super) fn keep_if(
    checked: Result<()>,
    partial: &Partial,
    arrival: Arrival,
) -> Result<Arrival, Failure> {
    let Err(error) = checked else {
        return Ok(arrival);
    };
    partial.discard();
    Err(match arrival.was_resumed || !arrival.has_sure_end {
        true => Failure::passing(error),
        false => Failure::lasting(error),
    })
}

pub(super) fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))
}
