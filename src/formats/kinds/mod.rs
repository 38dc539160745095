//! Tells what a file or folder is, by its content.

mod osm;
pub(crate) mod probes;
#[cfg(test)]
mod tests;
pub mod timetable;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};

use super::archive::{self, Archive};

/// The inputs that discovery fills.
pub const INPUTS: &[&str] = &["osm", "timetables", "dem", "osrm_profiles", "probes"];
/// Raised whenever a file may get another verdict, since verdicts are cached.
pub const VERSION: u32 = 5;

/// How much of a file's beginning is looked at.
const START_BYTES: u64 = 4 << 10;
const MAX_LUA_BYTES: u64 = 1 << 20;
/// SRTM tiles at 3 and at 1 arc seconds.
const SRTM_BYTES: [u64; 2] = [2 * 1201 * 1201, 2 * 3601 * 3601];

/// A kind of raw data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Kind {
    OsmPbf,
    OsmXml,
    Gtfs,
    Hrd,
    Srtm,
    OsrmProfile,
    Probes,
}

impl Kind {
    /// The input that it joins: one of [`INPUTS`].
    pub fn input(&self) -> &'static str {
        match self {
            Self::OsmPbf | Self::OsmXml => "osm",
            Self::Gtfs | Self::Hrd => "timetables",
            Self::Srtm => "dem",
            Self::OsrmProfile => "osrm_profiles",
            Self::Probes => "probes",
        }
    }

    /// Its name in messages.
    pub fn label(&self) -> &'static str {
        match self {
            Self::OsmPbf => "OSM PBF",
            Self::OsmXml => "OSM XML",
            Self::Gtfs => "GTFS",
            Self::Hrd => "HRD",
            Self::Srtm => "SRTM tile",
            Self::OsrmProfile => "OSRM profile",
            Self::Probes => "probes",
        }
    }

    /// The bundled pack that uses it.
    pub fn pack(&self) -> &'static str {
        match self {
            Self::OsmPbf | Self::OsmXml => "mimport:streets",
            Self::Gtfs | Self::Hrd | Self::Srtm => "mimport:transit",
            Self::OsrmProfile => "mimport:osrm",
            Self::Probes => "mimport:traffic",
        }
    }
}

/// What a file or folder was taken for.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Verdict {
    Is(Kind),
    /// Of no use, and why.
    PassedOver(String),
    /// Looks like a [`Kind`] but cannot be used, and why.
    Damaged(String),
}

/// Identifies a file from a small part of it. Its name matters only where the content is of no
/// known kind, and for SRTM tiles and Lua, which have no signature.
pub fn identify_file(path: &Path) -> io::Result<Verdict> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Ok(Verdict::PassedOver("not a regular file".into()));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if archive::is_litter(&name) {
        return Ok(Verdict::PassedOver("a hidden file".into()));
    }
    let name = name.to_lowercase();
    let is_named = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    if is_named(&[".part", ".partial", ".crdownload", ".tmp", ".bak", "~"]) {
        return Ok(Verdict::PassedOver("a temporary file or backup".into()));
    }
    let (file, size) = (File::open(path)?, metadata.len());
    let mut start = Vec::new();
    (&file).take(START_BYTES).read_to_end(&mut start)?;

    if let Some(verdict) = osm::identify(&file, &start, size)? {
        return Ok(verdict);
    }
    let cause = archive::failed_download(&start, size);
    let cause = cause.map_or_else(String::new, |cause| format!(": {cause}"));
    Ok(if start.starts_with(b"PK\x03\x04") || is_named(&[".zip"]) {
        identify_zip(path)
    } else if is_named(&[".hgt"]) {
        identify_tile(&name, size)
    } else if is_named(&[".lua"]) && size <= MAX_LUA_BYTES {
        identify_lua(&String::from_utf8_lossy(&fs::read(path)?))
    } else if is_named(&[".osm.pbf", ".osm"]) || (is_named(&[".pbf"]) && !cause.is_empty()) {
        Verdict::Damaged(format!("not an OSM file{cause}"))
    } else if is_named(&[".osm.bz2", ".osm.gz", ".o5m"]) {
        Verdict::PassedOver("convert it first: osmium cat FILE -o map.osm.pbf".into())
    } else {
        let other = "not a map, timetable, elevation tile, OSRM profile or file of probes";
        probes::identify(File::open(path)?).unwrap_or_else(|| Verdict::PassedOver(other.into()))
    })
}

/// Identifies a folder that is the root of a timetable, from names alone. For any other folder
/// there is no verdict, and its entries are worth a look.
pub fn identify_folder(path: &Path) -> io::Result<Option<Verdict>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if timetable::HRD_FOLDERS.contains(&name.as_str()) && entry.path().is_dir() {
            for inner in fs::read_dir(entry.path())? {
                let inner = inner?.file_name().to_string_lossy().to_lowercase();
                names.push(format!("{name}/{inner}"));
            }
        } else {
            names.push(name);
        }
    }
    Ok(timetable::identify(&names))
}

fn identify_zip(path: &Path) -> Verdict {
    let archive = match Archive::open(path) {
        Ok(archive) => archive,
        Err(error) => return Verdict::Damaged(format!("{error:#}")),
    };
    let found = match timetable::find_all(&archive) {
        Ok(found) => found,
        Err(error) => return Verdict::Damaged(format!("{error:#}")),
    };
    if let Some(error) = found
        .iter()
        .find_map(|it| it.archive.check_expansion().err())
    {
        return Verdict::Damaged(error.to_string());
    }
    // Of several timetables one can be chosen, so the loader is the one to refuse them.
    let is_whole = |verdict: &&Verdict| matches!(verdict, Verdict::Is(_));
    let mut verdicts = found.iter().map(|found| &found.verdict);
    if let Some(verdict) = verdicts.clone().find(is_whole).or(verdicts.next()) {
        return verdict.clone();
    }
    let mut files = archive.files().iter();
    match files.find(|file| file.name.to_lowercase().ends_with(".hgt")) {
        Some(tile) => identify_tile(&tile.name.to_lowercase(), tile.size),
        None => Verdict::PassedOver("a zip without a timetable or an elevation tile".into()),
    }
}

fn identify_tile(name: &str, size: u64) -> Verdict {
    srtm_tile(name, size).map_or_else(Verdict::Damaged, |_| Verdict::Is(Kind::Srtm))
}

/// The degrees of an SRTM tile's south and west edge and its samples per row, or what is wrong.
pub fn srtm_tile(name: &str, size: u64) -> Result<([i32; 2], usize), String> {
    if !SRTM_BYTES.contains(&size) {
        let [coarse, fine] = SRTM_BYTES;
        return Err(format!(
            "an SRTM tile has {coarse} or {fine} bytes, and this one has {size}"
        ));
    }
    let name = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    let degrees = |text: Option<&str>, [plus, minus]: [char; 2]| {
        let digits = text?.strip_prefix([plus, minus])?;
        let degrees = i32::from(digits.parse::<u8>().ok()?);
        Some(if text?.starts_with(minus) {
            -degrees
        } else {
            degrees
        })
    };
    match [
        degrees(name.get(..3), ['n', 's']),
        degrees(name.get(3..7), ['e', 'w']),
    ] {
        [Some(south), Some(west)] => Ok(([south, west], (size / 2).isqrt() as usize)),
        _ => Err("an SRTM tile must be named after its corner, like N47E008.hgt".into()),
    }
}

fn identify_lua(source: &str) -> Verdict {
    let code = || source.lines().filter_map(|line| line.split("--").next());
    let sets_version = code().any(|line| {
        let rest = line.trim_start().strip_prefix("api_version");
        rest.is_some_and(|rest| rest.trim_start().starts_with('='))
    });
    let has = |word: &str| code().any(|line| line.contains(word));
    // A profile that extends another one takes its version from there.
    let extends = ["car", "bicycle", "foot"].iter().any(|base| {
        let names_it = |line: &str| line.split(['"', '\'']).nth(1) == Some(base);
        code().any(|line| line.contains("require") && names_it(line))
    });
    if sets_version || (extends && has("return")) {
        Verdict::Is(Kind::OsrmProfile)
    } else {
        Verdict::PassedOver("a Lua module, not a profile: it sets no api_version".into())
    }
}
