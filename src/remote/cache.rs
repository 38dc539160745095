//! Small reads through a folder of earlier answers, which processes can share.
//!
//! An entry is the XXH3-128 of its rest, a line of JSON with the version, and the file.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use ureq::http::StatusCode;
use xxhash_rust::xxh3::xxh3_128;

use super::client::Client;
use super::download::create_folder;
use super::location::Location;
use super::retry::Outlook;
use super::version::Version;

impl Client {
    /// As [`Self::read`], but a copy in `folder` is used if the server says that it is current.
    pub fn read_cached(&self, location: &Location, folder: &Path) -> Result<Option<Vec<u8>>> {
        let path = folder.join(location.identity());
        let (version, held) = load(&path).unzip();
        let answer = self.persist(location, || {
            let ask = |version: Option<&Version>| {
                let conditions = |url: &_| version.map(|it| it.unless_current(url));
                self.get(location, &|url| conditions(url).unwrap_or_default())
            };
            let mut answer = ask(version.as_ref());
            if let (Ok((response, _)), Some(version)) = (&answer, &version)
                && response.status() != StatusCode::OK
            {
                let is_current = response.status() == StatusCode::NOT_MODIFIED
                    && !version.is_contradicted_by(response.headers());
                if is_current {
                    return Ok(Answer::Current);
                }
                answer = ask(None);
            }
            match answer {
                Ok((response, url)) => {
                    let version = Version::of(location, &url, response.headers());
                    Ok(Answer::New(version, self.whole_body(response)?))
                }
                Err(failure) if failure.outlook == Outlook::Absent => Ok(Answer::Absent),
                Err(failure) => Err(failure),
            }
        })?;
        Ok(match answer {
            Answer::Absent => None,
            Answer::Current => held,
            Answer::New(version, bytes) => {
                let saved = save(folder, &path, &version, &bytes);
                saved.with_context(|| format!("cannot write {}", path.display()))?;
                Some(bytes)
            }
        })
    }
}

enum Answer {
    Absent,
    Current,
    New(Version, Vec<u8>),
}

/// None if the entry is missing or damaged.
fn load(path: &Path) -> Option<(Version, Vec<u8>)> {
    let entry = fs::read(path).ok()?;
    let (hash, rest) = entry.split_first_chunk()?;
    let end = memchr::memchr(b'\n', rest).filter(|_| xxh3_128(rest).to_le_bytes() == *hash)?;
    let version = serde_json::from_slice(&rest[..end]).ok()?;
    Some((version, rest[end + 1..].to_vec()))
}

fn save(folder: &Path, path: &Path, version: &Version, bytes: &[u8]) -> Result<()> {
    create_folder(folder)?;
    let rest = [&serde_json::to_vec(version)?[..], b"\n", bytes].concat();
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&xxh3_128(&rest).to_le_bytes())?;
    file.write_all(&rest)?;
    file.persist(path)?;
    Ok(())
}
