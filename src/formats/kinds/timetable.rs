//! Finds timetables among file names.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::{Kind, Verdict};
use crate::formats::archive::Archive;

/// The folders in which German HRD sets keep master data and trips.
pub(super) const HRD_FOLDERS: [&str; 2] = ["stamm", "fahrten"];
/// The most zips that are opened inside one.
const MAX_INNER_ZIPS: usize = 100;

/// A timetable in a zip or folder.
pub struct Found {
    /// A folder such as `gtfs/`, an inner zip such as `2/feed.zip`, or nothing for the top.
    pub location: String,
    pub is_inner_zip: bool,
    pub verdict: Verdict,
    /// Its files, named from its own root.
    pub archive: Archive,
}

/// All timetables, whole or not, at any depth. Zips inside are opened, one level deep, if there is
/// none outside them.
pub fn find_all(archive: &Archive) -> Result<Vec<Found>> {
    let mut found = in_folders(archive);
    if !found.is_empty() {
        return Ok(found);
    }
    let files = archive.files().iter();
    let zips = files.filter(|file| file.name.to_lowercase().ends_with(".zip"));
    for (index, zip) in zips.enumerate() {
        ensure!(
            index < MAX_INNER_ZIPS,
            "it holds over {MAX_INNER_ZIPS} zips; unpack it first"
        );
        for mut inner in in_folders(&archive.open_inner_zip(zip)?) {
            let location = format!("{}/{}", zip.name, inner.location);
            inner.location = location.trim_end_matches('/').to_owned();
            inner.is_inner_zip = true;
            found.push(inner);
        }
    }
    Ok(found)
}

fn in_folders(archive: &Archive) -> Vec<Found> {
    let mut folders: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for file in archive.files() {
        let folder_of = |path: &str| path.rfind('/').map_or(0, |slash| slash + 1);
        let mut add = |end: usize| {
            let (folder, name) = file.name.split_at(end);
            folders.entry(folder).or_default().push(name.to_lowercase());
        };
        let end = folder_of(&file.name);
        let folder = file.name[..end].trim_end_matches('/');
        let parent = folder_of(folder);
        let is_part = HRD_FOLDERS.contains(&folder[parent..].to_lowercase().as_str());
        add(if is_part { parent } else { end });
    }
    let found = folders.into_iter().filter_map(|(folder, names)| {
        Some(Found {
            verdict: identify(&names)?,
            location: folder.to_owned(),
            is_inner_zip: false,
            archive: archive.below(folder),
        })
    });
    found.collect()
}

/// The verdict on a folder with these lower-case names. One familiar name alone is chance.
pub(super) fn identify(names: &[String]) -> Option<Verdict> {
    let has = |name: &str| names.iter().any(|it| it == name);
    let gtfs = [
        ("agency.txt", has("agency.txt")),
        ("stops.txt", has("stops.txt") || has("locations.geojson")),
        ("routes.txt", has("routes.txt")),
        ("trips.txt", has("trips.txt")),
        ("stop_times.txt", has("stop_times.txt")),
        (
            "calendar.txt or calendar_dates.txt",
            has("calendar.txt") || has("calendar_dates.txt"),
        ),
    ];
    let has_stem = |starts: &[&str]| {
        let mut names = names.iter().map(|it| it.trim_start_matches("stamm/"));
        names.any(|name| {
            let stem = name.split(['.', '_']).next().unwrap_or(name);
            starts.contains(&stem)
        })
    };
    let is_trips = |name: &String| name.starts_with("fahrten/") || name.ends_with(".lin");
    let hrd = [
        ("ECKDATEN (the period)", has_stem(&["eckdaten"])),
        ("BAHNHOF (the stops)", has_stem(&["bahnhof"])),
        (
            "BFKOORD (the coordinates)",
            has_stem(&["bfkoord", "dbkoord"]),
        ),
        (
            "FPLAN (the trips)",
            has_stem(&["fplan"]) || names.iter().any(is_trips),
        ),
    ];
    judge(Kind::Gtfs, &gtfs).or_else(|| judge(Kind::Hrd, &hrd))
}

fn judge(kind: Kind, required: &[(&str, bool)]) -> Option<Verdict> {
    let missing = required.iter().filter(|(_, is_there)| !is_there);
    let missing: Vec<&str> = missing.map(|(name, _)| *name).collect();
    if missing.is_empty() {
        return Some(Verdict::Is(kind));
    }
    let (label, names) = (kind.label(), missing.join(", "));
    let cause = format!("the {label} timetable is incomplete: it has no {names}");
    (required.len() - missing.len() >= 2).then_some(Verdict::Damaged(cause))
}
