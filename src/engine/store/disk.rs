//! The file system, by paths that are relative to the project's root.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;
use walkdir::WalkDir;

use super::layout;
use super::trail::{Interest, Trail};
use crate::engine::error::{Attempted, Error, Result};

#[derive(Debug)]
pub struct Disk {
    root: PathBuf,
    descriptor: OwnedFd,
    /// The folder that globs and walks pass over.
    output: Option<String>,
    trail: Option<Trail>,
}

/// What the file system says of a path, with links followed.
#[derive(Clone, Copy, Debug)]
pub struct Stat {
    pub kind: FileType,
    pub is_executable: bool,
    pub device: u64,
    pub inode: u64,
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: i64,
    pub changed: i64,
}

/// A name in a folder.
pub struct Entry {
    pub name: String,
    /// Whether the folder itself says that it is a plain file, which spares a look at it.
    pub is_file: bool,
}

/// Everything below a folder, by sorted paths relative to it.
#[derive(Default)]
pub struct Tree {
    pub files: Vec<String>,
    pub folders: Vec<String>,
    /// The links among them, and those that lead nowhere.
    pub links: Vec<String>,
}

impl Stat {
    /// None if there is nothing at `path`.
    // The types of these fields differ between systems.
    #[allow(clippy::unnecessary_cast)]
    pub fn at(folder: BorrowedFd, path: &str) -> Result<Option<Self>> {
        let stat = match rustix::fs::statat(folder, path, AtFlags::empty()) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::NAMETOOLONG | Errno::INVAL) => {
                return Ok(None);
            }
            other => other.cannot("look at", path)?,
        };
        let nanoseconds =
            |seconds: i64, rest: i64| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
        Ok(Some(Self {
            kind: FileType::from_raw_mode(stat.st_mode),
            is_executable: stat.st_mode & 0o111 != 0,
            device: stat.st_dev as u64,
            inode: stat.st_ino as u64,
            size: stat.st_size as u64,
            modified: nanoseconds(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: nanoseconds(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        }))
    }

    pub fn is_file(&self) -> bool {
        self.kind == FileType::RegularFile
    }

    pub fn is_folder(&self) -> bool {
        self.kind == FileType::Directory
    }
}

impl Disk {
    pub fn open(root: &Path, trail: Option<Trail>) -> Result<Self> {
        let unusable =
            |cause: io::Error| Error::config(format!("cannot open {}: {cause}", root.display()));
        let root = root.canonicalize().map_err(unusable)?;
        Ok(Self {
            descriptor: File::open(&root).map_err(unusable)?.into(),
            root,
            output: None,
            trail,
        })
    }

    pub fn pass_over(&mut self, output: &str) {
        self.output = Some(output.to_owned());
    }

    fn note(&self, path: &str, interest: Interest) {
        if let Some(trail) = &self.trail
            && self
                .output
                .as_ref()
                .is_none_or(|output| layout::below(path, output).is_none())
        {
            trail.note(self.absolute(path), interest);
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn absolute(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    /// `path` tidied, and relative if it lies below the root.
    pub fn relative(&self, path: &str) -> String {
        let path = layout::tidy(path);
        let below = self
            .root
            .to_str()
            .and_then(|root| layout::below(&path, root));
        layout::tidy(below.unwrap_or(&path)).into_owned()
    }

    pub fn stat(&self, path: &str) -> Result<Option<Stat>> {
        self.note(path, Interest::Itself);
        Stat::at(self.descriptor.as_fd(), path)
    }

    /// Whether anything is at `path`, even a link that leads nowhere.
    pub fn exists(&self, path: &str) -> bool {
        rustix::fs::statat(&self.descriptor, path, AtFlags::SYMLINK_NOFOLLOW).is_ok()
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.stat(path)
            .is_ok_and(|stat| stat.is_some_and(|stat| stat.is_folder()))
    }

    pub fn open_file(&self, path: &str) -> io::Result<File> {
        // A named pipe in a file's place must not block.
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
        Ok(rustix::fs::openat(&self.descriptor, path, flags, Mode::empty())?.into())
    }

    /// Creates a file, and the folders above it if need be.
    pub fn create_file(&self, path: &str) -> io::Result<File> {
        let file = self.absolute(path);
        File::create(&file).or_else(|cause| match (cause.kind(), file.parent()) {
            (ErrorKind::NotFound, Some(folder)) => {
                fs::create_dir_all(folder).and_then(|()| File::create(&file))
            }
            _ => Err(cause),
        })
    }

    pub fn create_folder(&self, path: &str) -> Result<()> {
        fs::create_dir_all(self.absolute(path)).cannot("create", path)
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<()> {
        rustix::fs::renameat(&self.descriptor, from, &self.descriptor, to)
            .cannot("move a file to", to)
    }

    /// Swaps two paths in one step. False if the system cannot.
    pub fn exchange(&self, one: &str, other: &str) -> bool {
        #[cfg(any(target_os = "linux", target_vendor = "apple"))]
        {
            let flags = rustix::fs::RenameFlags::EXCHANGE;
            rustix::fs::renameat_with(&self.descriptor, one, &self.descriptor, other, flags).is_ok()
        }
        #[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
        false
    }

    /// Deletes a file, a link or a whole folder, if it is there.
    pub fn remove(&self, path: &str) -> Result<()> {
        match rustix::fs::unlinkat(&self.descriptor, path, AtFlags::empty()) {
            Ok(()) | Err(Errno::NOENT | Errno::NOTDIR) => return Ok(()),
            Err(_) if self.is_folder(path) => {}
            Err(cause) => return Err(cause).cannot("delete", path),
        }
        let folder = self.absolute(path);
        let removed = fs::remove_dir_all(&folder).or_else(|_| {
            // Commands may leave folders read-only.
            let folders = WalkDir::new(&folder)
                .into_iter()
                .flatten()
                .filter(|entry| entry.file_type().is_dir());
            folders.for_each(|entry| {
                _ = fs::set_permissions(entry.path(), fs::Permissions::from_mode(0o700))
            });
            fs::remove_dir_all(&folder)
        });
        removed.cannot("delete", path)
    }

    /// What is in a folder, sorted; nothing if it is no folder. A name that is not UTF-8 comes with
    /// U+FFFD in it, so that only those who ask for that very file stumble.
    pub fn entries(&self, folder: &str) -> Result<Vec<Entry>> {
        self.note(folder, Interest::Entries);
        let entries = match fs::read_dir(self.absolute(folder)) {
            Err(cause)
                if [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&cause.kind()) =>
            {
                return Ok(Vec::new());
            }
            other => other.cannot("list", folder)?,
        };
        let entries = entries.map(|entry| {
            let entry = entry?;
            let name = entry.file_name().into_string();
            Ok(Entry {
                is_file: name.is_ok() && entry.file_type().is_ok_and(|kind| kind.is_file()),
                name: name.unwrap_or_else(|name| name.to_string_lossy().into_owned()),
            })
        });
        let mut entries = entries
            .collect::<io::Result<Vec<_>>>()
            .cannot("list", folder)?;
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// The names of [`Self::entries`].
    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        Ok(self
            .entries(folder)?
            .into_iter()
            .map(|it| it.name)
            .collect())
    }

    /// Whether `path` is the output folder, under whatever name.
    pub fn is_output(&self, path: &str) -> bool {
        let identity = |path: &str| {
            self.stat(path)
                .ok()
                .flatten()
                .map(|stat| (stat.device, stat.inode))
        };
        self.output
            .as_deref()
            .and_then(identity)
            .is_some_and(|output| identity(path) == Some(output))
    }

    /// Everything below `folder`, with links followed and the output folder passed over.
    pub fn walk(&self, folder: &str) -> Result<Tree> {
        self.note(folder, Interest::Entries);
        let top = self.absolute(folder);
        let name_of = |path: &Path| {
            let name = path.strip_prefix(&top).ok().and_then(Path::to_str);
            name.map(String::from)
                .ok_or_else(|| not_utf8(&path.to_string_lossy()))
        };
        let mut tree = Tree::default();
        let mut entries = WalkDir::new(&top)
            .follow_links(true)
            .min_depth(1)
            .into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(cause) => {
                    let is_gone = cause
                        .io_error()
                        .is_some_and(|cause| cause.kind() == ErrorKind::NotFound);
                    match cause
                        .path()
                        .filter(|_| is_gone || cause.loop_ancestor().is_some())
                    {
                        Some(path) if path.is_symlink() => tree.links.push(name_of(path)?),
                        Some(_) => {}
                        None => return Err(cause).cannot("list", folder),
                    }
                    continue;
                }
            };
            let name = name_of(entry.path())?;
            if entry.path_is_symlink() {
                tree.links.push(name.clone());
            }
            if entry.file_type().is_file() {
                tree.files.push(name);
            } else if entry.file_type().is_dir() {
                let path = layout::join(folder, &name);
                self.note(&path, Interest::Entries);
                match self.is_output(&path) {
                    true => entries.skip_current_dir(),
                    false => tree.folders.push(name),
                }
            }
        }
        tree.files.sort_unstable();
        tree.folders.sort_unstable();
        Ok(tree)
    }
}

pub fn not_utf8(path: &str) -> Error {
    Error::failure(format!("the name of {path} is not UTF-8")).hint("rename it")
}
