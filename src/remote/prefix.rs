//! The objects under an S3 prefix as a folder, of which only the changed ones are fetched.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use glob::{MatchOptions, Pattern};
use rayon::prelude::*;

use super::client::Client;
use super::download::{self, Download, create_folder};
use super::location::{self, Location, Target};
use super::record::{self, Held};
use super::retry::{self, Failure};
use super::s3::Object;
use super::transfer::{Meter, Partial};
use super::version::Version;

/// How many objects are fetched at a time.
pub const AT_ONCE: usize = 8;

/// What is known of each file of the last folder, by its path in there.
type Known = BTreeMap<String, Held>;

struct Entry<'a> {
    path: &'a str,
    location: Location,
    size: u64,
    /// The version of the previous file, if that is the listed one.
    kept: Option<Version>,
}

/// Whether nothing has changed, and the problems of other mirrors.
pub fn fetch(download: &Download, client: &Client, meter: &Meter) -> Result<(bool, Vec<String>)> {
    retry::first_success(&download.mirrors, client.patience.tries, |mirror| {
        let Target::S3 { bucket, key } = &mirror.target else {
            return Err(Failure::lasting("it is no S3 prefix"));
        };
        let objects = client.s3.list(client, mirror, bucket, key)?;
        // Keys that end in a slash are what consoles make for empty folders.
        let files = objects.iter().filter(|object| !object.key.ends_with('/'));
        let chosen = files.filter_map(|object| {
            let path = object.key.strip_prefix(key)?;
            is_chosen(path, &download.patterns).then_some((path, object))
        });
        match Vec::from_iter(chosen).as_slice() {
            [] if objects.is_empty() => {
                Err(Failure::lasting("there is no object under this prefix"))
            }
            [] => Err(Failure::lasting(format!(
                "none of its {} objects is a file that fits `match`",
                objects.len()
            ))),
            chosen => Ok(mirror_folder(download, client, meter, mirror, chosen)?),
        }
    })
}

fn is_chosen(path: &str, patterns: &[Pattern]) -> bool {
    let options = MatchOptions {
        require_literal_separator: true,
        ..MatchOptions::new()
    };
    let fits = |pattern: &Pattern| match pattern.as_str().contains('/') {
        true => pattern.matches_with(path, options),
        false => pattern.matches(path.rsplit('/').next().unwrap_or(path)),
    };
    patterns.is_empty() || patterns.iter().any(fits)
}

fn mirror_folder(
    download: &Download,
    client: &Client,
    meter: &Meter,
    prefix: &Location,
    objects: &[(&str, &Object)],
) -> Result<bool> {
    let (known_path, waiting) = (
        download.state.join("objects.json"),
        download.state.join("objects"),
    );
    let known: Known = record::load(&known_path).unwrap_or_default();
    let previous = |path: &str| Some(download.previous.as_ref()?.join(path));
    let entries = objects.iter().map(|&(path, object)| {
        let location = prefix
            .join(path)
            .map_err(|error| anyhow!("{error}; leave it out with `match`"))?;
        let held = known
            .get(path)
            .and_then(|held| held.version_of(&previous(path)?));
        let kept =
            held.filter(|it| it.is_from(&location) && it.etag.is_some() && it.etag == object.etag);
        Ok(Entry {
            path,
            size: object.size,
            kept: kept.cloned(),
            location,
        })
    });
    let entries = entries.collect::<Result<Vec<_>>>()?;
    let wanted = || entries.iter().filter(|entry| entry.kept.is_none());
    if wanted().next().is_none()
        && download.previous.as_deref().map(count_files) == Some(entries.len())
    {
        return Ok(true);
    }

    // All wait in the state until the last has arrived, so that a failure loses none of them.
    create_folder(&waiting)?;
    let partial_of = |entry: &Entry| {
        let name = entry.path.rsplit('/').next().unwrap_or_default();
        match download.expect {
            // Some kinds are known by their names, so each gets a folder in which to keep it.
            Some(_) => Partial::at(waiting.join(location::digest(entry.path)).join(name)),
            None => Partial::at(waiting.join(location::digest(entry.path))),
        }
    };
    meter.start_at(
        0,
        Some(wanted().fold(0, |sum, entry| entry.size.saturating_add(sum))),
    );
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(AT_ONCE)
        .build()?;
    let version_of = |entry: &Entry| match &entry.kept {
        Some(version) => Ok(version.clone()),
        None => fetch_object(download, client, meter, entry, partial_of(entry)),
    };
    let versions: Vec<Version> = pool.install(|| {
        entries
            .par_iter()
            .with_max_len(1)
            .map(version_of)
            .collect::<Result<_>>()
    })?;

    let mut known = Known::new();
    for (entry, version) in entries.iter().zip(versions) {
        let (path, old) = (download.out.join(entry.path), previous(entry.path));
        path.parent().map(create_folder).transpose()?;
        let other = match (&entry.kept, &old) {
            (Some(_), Some(old)) => {
                let linked = fs::hard_link(old, &path).or_else(|_| fs::copy(old, &path).map(drop));
                linked.with_context(|| format!("cannot write {}", path.display()))?;
                None
            }
            _ => partial_of(entry).move_to(&path).map(|()| old.as_deref())?,
        };
        known.extend(Held::new(version, &path, other).map(|held| (entry.path.to_owned(), held)));
    }
    record::save(&known_path, &known)?;
    let _ = fs::remove_dir_all(&waiting);
    Ok(false)
}

fn fetch_object(
    download: &Download,
    client: &Client,
    meter: &Meter,
    entry: &Entry,
    mut partial: Partial,
) -> Result<Version> {
    partial.path.parent().map(create_folder).transpose()?;
    let mirrors = std::slice::from_ref(&entry.location);
    let (arrival, _) = retry::first_success(mirrors, client.patience.tries, |location| {
        let arrival = partial.fetch(client, location, None, (meter, &|_, _| ()))?;
        let arrival = arrival.ok_or_else(|| Failure::passing("the server sent nothing"))?;
        let checked = download
            .expect
            .iter()
            .try_for_each(|it| it.check(&partial.path));
        download::keep_if(checked, &partial, arrival)
    })?;
    Ok(arrival.version)
}

fn count_files(folder: &Path) -> usize {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).count()
}
