//! The small JSON files in which a download remembers things. Losing one costs only a transfer.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::version::Version;

/// A remote version, and the local file that holds it.
///
/// It is written before the build accepts that file, which may never happen. So it holds only for
/// a file of this size and time: otherwise "not modified" would keep an older one for ever.
#[derive(Clone, Serialize, Deserialize)]
pub struct Held {
    version: Version,
    file: (u64, i64, i64),
}

fn size_and_time(path: &Path) -> Option<(u64, i64, i64)> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.len(), metadata.mtime(), metadata.mtime_nsec()))
}

impl Held {
    /// None if `path` cannot be told from `other`, the version before it.
    pub fn new(version: Version, path: &Path, other: Option<&Path>) -> Option<Self> {
        let file =
            size_and_time(path).filter(|file| Some(*file) != other.and_then(size_and_time))?;
        Some(Self { version, file })
    }

    pub fn version_of(&self, path: &Path) -> Option<&Version> {
        (size_and_time(path)? == self.file).then_some(&self.version)
    }
}

/// None if it is missing, cut off or of another format.
pub fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

pub fn save(path: &Path, record: &impl Serialize) -> Result<()> {
    fs::write(path, serde_json::to_vec(record)?)
        .with_context(|| format!("cannot write {}", path.display()))
}
