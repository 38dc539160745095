//! The files of a zip or of a folder, read alike.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use flate2::read::MultiGzDecoder;
use walkdir::WalkDir;
use zip::ZipArchive;

use super::kinds::srtm_tile;

/// The most that one file of a zip may unpack to. The largest national tables have a few GiB.
pub const MAX_FILE_BYTES: u64 = 64 << 30;
/// The largest zip inside a zip.
pub const MAX_INNER_ZIP_BYTES: u64 = 4 << 30;
/// How many times its own size a packed file may unpack to. Timetables and maps reach about 30.
const MAX_EXPANSION: u64 = 250;
/// What any packed file may unpack to, such as a sheet with a million blank rows.
const HARMLESS_BYTES: u64 = 64 << 20;

/// A zip or a folder. Its files can be read from several threads at once.
#[derive(Clone)]
pub struct Archive {
    source: Source,
    files: Vec<Member>,
    /// The size of the outermost zip, and of all files in this one. A folder has neither.
    packed: u64,
    unpacked: u64,
}

#[derive(Clone)]
enum Source {
    Folder(PathBuf),
    Zip(ZipArchive<SharedFile>),
}

/// A file in an [`Archive`].
#[derive(Clone, Debug)]
pub struct Member {
    /// Its path below the archive's root, with `/` between folders.
    pub name: String,
    /// Its size when unpacked.
    pub size: u64,
    /// Its position in the zip.
    index: usize,
}

/// A file that has been opened.
pub struct Opened(OpenedSource);

enum OpenedSource {
    File(File),
    Zip(ZipArchive<SharedFile>, Member),
}

impl Archive {
    /// Lists a zip or a folder, without hidden files and what macOS adds.
    pub fn open(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Self::of_folder(path);
        }
        Self::of_zip(File::open(path).context("cannot open it")?, 0)
    }

    fn of_folder(path: &Path) -> Result<Self> {
        let mut files = Vec::new();
        let walk = WalkDir::new(path).min_depth(1).follow_links(true);
        let is_wanted =
            |entry: &walkdir::DirEntry| !is_litter(&entry.file_name().to_string_lossy());
        for entry in walk.into_iter().filter_entry(is_wanted) {
            let entry = entry?;
            if let (true, Some(name)) = (
                entry.file_type().is_file(),
                entry.path().strip_prefix(path)?.to_str(),
            ) {
                let (name, size, index) = (name.to_owned(), entry.metadata()?.len(), 0);
                files.push(Member { name, size, index });
            }
        }
        Ok(Self::sorted(Source::Folder(path.to_owned()), files))
    }

    /// `outer` is the size of the zip that this one came out of, or else 0.
    fn of_zip(file: File, outer: u64) -> Result<Self> {
        let file = SharedFile::new(file)?;
        let mut zip = ZipArchive::new(file.clone()).map_err(|error| file.why_no_zip(&error))?;
        let mut files = Vec::new();
        for index in 0..zip.len() {
            let name = zip.name_for_index(index).unwrap_or_default();
            let name = name.replace('\\', "/");
            let name = name.trim_start_matches("./").trim_start_matches('/');
            if name.is_empty() || name.ends_with('/') || name.split('/').any(is_litter) {
                continue;
            }
            let entry = zip.by_index_raw(index);
            let size = entry.with_context(|| format!("cannot read {name}"))?.size();
            let name = name.to_owned();
            files.push(Member { name, size, index });
        }
        // A tile of open sea is all zeros.
        let is_counted = |file: &&Member| srtm_tile(&file.name, file.size).is_err();
        let sizes = files.iter().filter(is_counted).map(|file| file.size);
        Ok(Self {
            packed: if outer > 0 { outer } else { file.size },
            unpacked: sizes.fold(0, u64::saturating_add),
            ..Self::sorted(Source::Zip(zip), files)
        })
    }

    fn sorted(source: Source, mut files: Vec<Member>) -> Self {
        files.sort_by(|a, b| a.name.cmp(&b.name));
        Self {
            source,
            files,
            packed: 0,
            unpacked: 0,
        }
    }

    /// Refuses a zip that unpacks to far more than real data does. None of its files can be opened.
    pub fn check_expansion(&self) -> Result<()> {
        ensure!(
            self.unpacked <= most_unpacked(self.packed),
            "the zip of {} unpacks to {}, {}",
            ByteSize(self.packed),
            ByteSize(self.unpacked),
            too_much()
        );
        Ok(())
    }

    /// All files, sorted by name.
    pub fn files(&self) -> &[Member] {
        &self.files
    }

    /// The file of this name, in any letter case. An exact match wins.
    pub fn find(&self, name: &str) -> Option<&Member> {
        let files = || self.files.iter();
        let exact = files().find(|file| file.name == name);
        exact.or_else(|| files().find(|file| file.name.eq_ignore_ascii_case(name)))
    }

    /// The part below `folder`, which is empty or ends in `/`.
    pub fn below(&self, folder: &str) -> Self {
        let inside = self.files.iter().filter_map(|file| {
            let name = file.name.strip_prefix(folder)?.to_owned();
            Some(Member { name, ..*file })
        });
        let source = match &self.source {
            Source::Folder(path) => Source::Folder(path.join(folder)),
            zip => zip.clone(),
        };
        let files = inside.collect();
        Self {
            source,
            files,
            ..*self
        }
    }

    /// Opens a file, which [`Opened::reader`] then reads.
    pub fn open_file(&self, file: &Member) -> Result<Opened> {
        self.check_expansion()?;
        Ok(Opened(match &self.source {
            Source::Folder(path) => {
                let opened = File::open(path.join(&file.name));
                OpenedSource::File(opened.with_context(|| format!("cannot read {}", file.name))?)
            }
            Source::Zip(zip) => OpenedSource::Zip(zip.clone(), file.clone()),
        }))
    }

    /// Opens a file that is a zip itself.
    pub fn open_inner_zip(&self, file: &Member) -> Result<Self> {
        let (name, limit) = (&file.name, MAX_INNER_ZIP_BYTES >> 30);
        let unpacked = match self.open_file(file)? {
            Opened(OpenedSource::File(file)) => file,
            mut opened => {
                ensure!(
                    file.size <= MAX_INNER_ZIP_BYTES,
                    "{name} is a zip of over {limit} GiB inside a zip; unpack it first"
                );
                let mut unpacked = tempfile::tempfile()?;
                io::copy(&mut opened.reader()?, &mut unpacked)
                    .with_context(|| format!("cannot read {name}"))?;
                unpacked
            }
        };
        Self::of_zip(unpacked, self.packed).with_context(|| name.clone())
    }
}

impl Opened {
    /// The file's bytes. A wrong checksum is an error at their end.
    pub fn reader(&mut self) -> Result<Box<dyn Read + Send + '_>> {
        match &mut self.0 {
            OpenedSource::File(file) => Ok(Box::new(&*file)),
            OpenedSource::Zip(zip, Member { name, size, index }) => {
                if *size > MAX_FILE_BYTES {
                    bail!("{name} unpacks to over {} GiB", MAX_FILE_BYTES >> 30);
                }
                let file = zip.by_index(*index);
                let file = file.with_context(|| format!("cannot read {name}"))?;
                // One byte more, so that the reader reaches the end and tests the checksum.
                let limited = Bounded(file.take(*size + 1), || {
                    "it is longer than the zip says".into()
                });
                Ok(Box::new(BufReader::with_capacity(64 << 10, limited)))
            }
        }
    }
}

fn most_unpacked(packed: u64) -> u64 {
    packed.saturating_mul(MAX_EXPANSION).max(HARMLESS_BYTES)
}

fn too_much() -> String {
    format!("over {MAX_EXPANSION} times its size; if that is right, unpack it first")
}

/// The content of a gzip file of `size` bytes. It fails past what real data unpacks to.
pub fn gunzip(bytes: impl Read, size: u64) -> impl Read {
    let content = MultiGzDecoder::new(bytes).take(most_unpacked(size));
    Bounded(content, || format!("it unpacks to {}", too_much()))
}

/// Fails with this message where the bytes reach their limit.
struct Bounded<R>(io::Take<R>, fn() -> String);

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.limit() {
            0 => Err(io::Error::other(self.1())),
            _ => self.0.read(buffer),
        }
    }
}

/// Whether a file or folder is hidden, or is what an operating system leaves behind.
pub fn is_litter(name: &str) -> bool {
    name.starts_with('.') || ["__MACOSX", "Thumbs.db", "desktop.ini"].contains(&name)
}

/// What a failed download that begins with these bytes looks like.
pub fn failed_download(start: &[u8], size: u64) -> Option<String> {
    if size == 0 {
        return Some("it is empty (0 bytes); the download probably failed".into());
    }
    let text = String::from_utf8_lossy(start);
    let text = text.trim_start_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
    let kind = match text.chars().next()? {
        '<' if text.starts_with("<?xml") && !text.contains("html") => "an XML message",
        '<' => "an HTML page",
        '{' | '[' => "JSON",
        _ if text.starts_with("version https://git-lfs") => {
            return Some("it is a Git LFS pointer; run `git lfs pull`".into());
        }
        _ => return None,
    };
    let word = text.chars().take_while(|it| !it.is_whitespace());
    let word: String = word.take(16).collect();
    Some(format!(
        "it looks like {kind} (starts {word:?}, {size} bytes); the download probably failed"
    ))
}

/// An open file with a position of its own.
#[derive(Clone)]
struct SharedFile {
    file: Arc<File>,
    size: u64,
    position: u64,
}

impl SharedFile {
    fn new(file: File) -> io::Result<Self> {
        Ok(Self {
            size: file.metadata()?.len(),
            file: Arc::new(file),
            position: 0,
        })
    }

    fn why_no_zip(&self, error: &zip::result::ZipError) -> anyhow::Error {
        let mut start = [0; 256];
        let read = self.file.read_at(&mut start, 0).unwrap_or(0);
        match failed_download(&start[..read], self.size) {
            Some(cause) => anyhow!("not a zip archive: {cause}"),
            None if start.starts_with(b"PK") => {
                anyhow!("the zip is cut off or damaged ({error}); fetch it again")
            }
            None => anyhow!("not a zip archive"),
        }
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read_at(buffer, self.position)?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for SharedFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
