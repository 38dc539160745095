//! Where tiles go, from a build and from a stream: a folder, an HTTP endpoint or S3.

use std::fmt;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::Tile;
use crate::formats::address::Address;
use crate::remote::{Client, Location, Patience};

/// How many tiles of a build are on their way at once.
const AT_ONCE: usize = 8;

pub struct Destination(Target);

enum Target {
    Folder(PathBuf),
    Remote(Box<Client>, Box<Location>),
}

impl Destination {
    /// Takes an `http://`, `https://` or `s3://` URL, or else a folder, which it creates. `secrets` gives
    /// the value of each `{secret.NAME}` in the URL and the headers.
    pub fn open(
        to: &str,
        headers: &[(String, String)],
        patience: Patience,
        secrets: &dyn Fn(&str) -> Result<String>,
    ) -> Result<Self> {
        ensure!(!to.is_empty(), "the destination is empty");
        if !to.contains("://") && !to.starts_with("{secret.") {
            fs::create_dir_all(to).with_context(|| format!("cannot create the folder {to}"))?;
            return Ok(Self::folder(to.as_ref()));
        }
        let mut location =
            Location::with_secrets(bucket_url(to).as_deref().unwrap_or(to), secrets)?;
        location.add_header("Content-Type", "text/plain; charset=utf-8", secrets)?;
        for (name, value) in headers {
            location.add_header(name, value, secrets)?;
        }
        let client = Client::new(patience);
        ensure!(
            !location.is_s3() || client.has_s3_keys(),
            "writing to {location} needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        );
        Ok(Self(Target::Remote(client.into(), location.into())))
    }

    pub(crate) fn folder(path: &Path) -> Self {
        Self(Target::Folder(path.to_owned()))
    }

    /// Once it returns, the tile is safe. It replaces an earlier one of its name.
    pub(crate) fn put(&self, tile: &Tile) -> Result<()> {
        match &self.0 {
            Target::Folder(folder) => {
                let path = folder.join(&tile.path);
                replace(&path, tile.text.as_bytes())
                    .with_context(|| format!("cannot write {}", path.display()))
            }
            Target::Remote(client, base) => match base.join(&tile.path)? {
                location if location.is_s3() => client.write(&location, tile.text.as_bytes()),
                location => client.post(&location, tile.text.as_bytes()),
            },
        }
    }

    /// Sends the tiles below `dir`. A server gets none that `receipts`, a folder that outlasts the call,
    /// says it has. Gives the number sent, and that of the tiles from earlier calls that `dir` lacks.
    pub fn send_all(&self, dir: &Path, receipts: Option<&Path>) -> Result<(usize, usize)> {
        let (identity, is_remote) = match &self.0 {
            Target::Remote(_, location) => (location.identity(), true),
            Target::Folder(_) => ("folder".into(), false),
        };
        let receipts = receipts.map(|folder| folder.join(identity));
        receipts.iter().try_for_each(fs::create_dir_all)?;
        let send = |(_, file): &(_, PathBuf)| {
            let parts = Vec::from_iter(file.iter().map(|part| part.to_string_lossy()));
            let tile = Tile {
                path: parts[parts.len().saturating_sub(4)..].join("/"),
                text: super::read::text_of(file)?,
            };
            let name = format!("{:016x}", xxh3_64(tile.path.as_bytes()));
            let receipt = receipts.as_ref().map(|folder| folder.join(name));
            let digest = xxh3_128(tile.text.as_bytes()).to_le_bytes();
            if is_remote
                && receipt
                    .as_ref()
                    .is_some_and(|it| fs::read(it).is_ok_and(|it| it == digest))
            {
                return Ok(0);
            }
            // A send that is cut off may still have replaced what the old receipt vouches for.
            receipt.iter().try_for_each(|it| fs::write(it, []))?;
            self.put(&tile)?;
            receipt.iter().try_for_each(|it| fs::write(it, digest))?;
            anyhow::Ok(1)
        };
        let files = super::read::files(dir)?;
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(AT_ONCE)
            .build()?;
        let sent = pool.install(|| files.par_iter().map(send).sum::<Result<usize>>())?;
        let known = receipts
            .map(fs::read_dir)
            .transpose()?
            .map_or(0, Iterator::count);
        Ok((sent, known.saturating_sub(files.len())))
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Target::Folder(folder) => folder.display().fmt(out),
            Target::Remote(_, location) => location.fmt(out),
        }
    }
}

/// The reporter names a bucket as `https://BUCKET.s3.amazonaws.com`, with or without a region.
fn bucket_url(url: &str) -> Option<String> {
    let Address { scheme, host, path } = Address::of(url)?;
    let host = host
        .strip_suffix("amazonaws.com")
        .filter(|_| scheme != "s3")?;
    let (bucket, _) = host.rsplit_once(".s3.").or(host.rsplit_once(".s3-"))?;
    Some(format!("s3://{bucket}/{path}"))
}

/// A reader sees the old file or the new one.
fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    let folder = path.parent().context("it is in no folder")?;
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    let mut file = builder
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(File::open(folder)?.sync_all()?)
}

#[cfg(test)]
mod tests {
    use super::bucket_url;

    #[test]
    fn only_a_buckets_host_means_s3() {
        for host in ["a.b.s3", "a.b.s3.eu-west-1", "a.b.s3-eu-west-1"] {
            let url = bucket_url(&format!("https://{host}.amazonaws.com/tiles"));
            assert_eq!(url.as_deref(), Some("s3://a.b/tiles"));
        }
        assert_eq!(
            bucket_url("https://a.execute-api.eu-west-1.amazonaws.com"),
            None
        );
        assert_eq!(bucket_url("https://a.s3.example.org"), None);
    }
}
