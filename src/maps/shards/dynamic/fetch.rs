//! Where shards come from.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::maps::shards::{QuadTree, Shard};
use crate::remote::{Client, Location};

/// A source of shards, which must all come from one [`cut`](crate::maps::shards::cut).
/// Any closure of the same form is one.
pub trait Fetcher: Send + Sync {
    /// The bytes of the shard's file, or none if there is no such shard.
    fn fetch(&self, shard: Shard) -> Result<Option<Vec<u8>>>;
}

impl<F: Fn(Shard) -> Result<Option<Vec<u8>>> + Send + Sync> Fetcher for F {
    fn fetch(&self, shard: Shard) -> Result<Option<Vec<u8>>> {
        self(shard)
    }
}

/// The shards in a folder.
#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The sharding that they were cut by.
    pub fn sharding(&self) -> Result<QuadTree> {
        QuadTree::read(&self.0.join(QuadTree::FILE))
    }
}

impl Fetcher for Folder {
    fn fetch(&self, shard: Shard) -> Result<Option<Vec<u8>>> {
        let path = self.0.join(shard.file_name());
        match fs::read(&path) {
            // A dangling link or a folder that has gone is not the edge of the data.
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => {
                ensure!(self.0.is_dir(), "there is no folder {}", self.0.display());
                Ok(None)
            }
            read => (read.map(Some)).with_context(|| format!("cannot read {}", path.display())),
        }
    }
}

/// The shards in a folder on an HTTP server, or under an S3 prefix.
pub struct Remote {
    client: Client,
    folder: Location,
    cache: PathBuf,
}

impl Remote {
    /// Files are kept in the folder `cache`, which processes can share, and are used again as long
    /// as the server says that they are current.
    pub fn new(client: Client, folder: Location, cache: impl Into<PathBuf>) -> Self {
        Self {
            client,
            folder,
            cache: cache.into(),
        }
    }

    /// The sharding that they were cut by.
    pub fn sharding(&self) -> Result<QuadTree> {
        let tree = self.read(QuadTree::FILE)?.context("there is no such file");
        let tree = tree.and_then(|bytes| QuadTree::from_bytes(&bytes));
        tree.with_context(|| format!("{} in {}", QuadTree::FILE, self.folder))
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        (self.client).read_cached(&self.folder.join(name)?, &self.cache)
    }
}

impl Fetcher for Remote {
    fn fetch(&self, shard: Shard) -> Result<Option<Vec<u8>>> {
        self.read(&shard.file_name())
    }
}
