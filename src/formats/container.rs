//! The versioned binary container that holds all built data: named arrays, read by memory map.
//!
//! ```text
//! header     "mimport\0", kind (20 bytes, zero-padded), format version (u32)
//! sections   raw arrays, each starting at a multiple of 64 bytes
//! directory  per section: name (48 bytes, zero-padded), offset (u64), bytes (u64)
//! footer     offset of the directory (u64), size of the file (u64), "mimport\0"
//! ```
//!
//! Numbers are little-endian. The directory comes last so that a writer never seeks and need not
//! know a section's size beforehand; the footer shows that the file is whole. Opening reads only
//! these few bytes. What is inside a section is not checked, so code that finds an index there
//! must use `get` or [`run`] on it.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, pod_read_unaligned, try_cast_slice};
use indexmap::IndexSet;
use memmap2::{Mmap, UncheckedAdvice};

const MAGIC: [u8; 8] = *b"mimport\0";
const ALIGNMENT: u64 = 64;
const _: () = assert!(cfg!(target_endian = "little"));

/// What a file holds, and in which layout.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// A word of at most 20 bytes, such as `streets`.
    pub kind: &'static str,
    /// Raised whenever the sections or their meaning change.
    pub version: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    kind: [u8; 20],
    version: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    name: [u8; 48],
    offset: u64,
    bytes: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Footer {
    directory: u64,
    size: u64,
    magic: [u8; 8],
}

fn padded<const N: usize>(name: &str) -> Result<[u8; N]> {
    ensure!(name.len() <= N, "`{name}` is longer than {N} bytes");
    let mut bytes = [0; N];
    bytes[..name.len()].copy_from_slice(name.as_bytes());
    Ok(bytes)
}

/// Writes a container from front to back. It can be opened only after [`Writer::finish`].
pub struct Writer {
    path: PathBuf,
    file: BufWriter<File>,
    position: u64,
    directory: Vec<Entry>,
}

impl Writer {
    pub fn create(path: &Path, format: Format) -> Result<Self> {
        let file =
            File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
        let mut writer = Self {
            path: path.to_owned(),
            file: BufWriter::with_capacity(1 << 16, file),
            position: 0,
            directory: Vec::new(),
        };
        writer.write(bytes_of(&Header {
            magic: MAGIC,
            kind: padded(format.kind)?,
            version: format.version,
        }))?;
        Ok(writer)
    }

    /// Starts a section with these items, which may be none. Names have at most 48 bytes.
    pub fn section<T: Pod>(&mut self, name: &str, items: &[T]) -> Result<()> {
        let padded = padded(name)?;
        let is_new = self.directory.iter().all(|entry| entry.name != padded);
        ensure!(is_new, "the section `{name}` is written twice");
        self.align()?;
        self.directory.push(Entry {
            name: padded,
            offset: self.position,
            bytes: 0,
        });
        self.append(items)
    }

    /// Adds items to the section that was started last.
    pub fn append<T: Pod>(&mut self, items: &[T]) -> Result<()> {
        let entry = self.directory.last_mut().context("no section is started")?;
        entry.bytes += size_of_val(items) as u64;
        self.write(cast_slice(items))
    }

    /// Writes a section from an iterator, without holding all of it.
    pub fn collect<T: Pod>(
        &mut self,
        name: &str,
        items: impl IntoIterator<Item = T>,
    ) -> Result<()> {
        self.section::<T>(name, &[])?;
        let (mut items, mut piece) = (items.into_iter(), Vec::new());
        loop {
            piece.clear();
            piece.extend(items.by_ref().take(1 << 14));
            if piece.is_empty() {
                return Ok(());
            }
            self.append(&piece)?;
        }
    }

    /// Writes a section that holds one value.
    pub fn value<T: Pod>(&mut self, name: &str, value: &T) -> Result<()> {
        self.section(name, std::slice::from_ref(value))
    }

    /// Writes a table of strings, which are later found by their position.
    pub fn strings<S: AsRef<str>>(
        &mut self,
        name: &str,
        strings: impl IntoIterator<Item = S>,
    ) -> Result<()> {
        let mut starts = vec![0u32];
        let mut end = 0;
        self.section::<u8>(name, &[])?;
        for string in strings {
            self.append(string.as_ref().as_bytes())?;
            end += string.as_ref().len();
            starts.push(u32::try_from(end).with_context(|| format!("`{name}` is over 4 GiB"))?);
        }
        self.section(&format!("{name}.starts"), &starts)
    }

    pub fn finish(mut self) -> Result<()> {
        self.align()?;
        let directory = self.position;
        let entries = std::mem::take(&mut self.directory);
        self.write(cast_slice(&entries))?;
        self.write(bytes_of(&Footer {
            directory,
            size: self.position + size_of::<Footer>() as u64,
            magic: MAGIC,
        }))?;
        let flushed = self.file.flush();
        flushed.with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn align(&mut self) -> Result<()> {
        let gap = self.position.next_multiple_of(ALIGNMENT) - self.position;
        self.write(&[0; ALIGNMENT as usize][..gap as usize])
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.position += bytes.len() as u64;
        let written = self.file.write_all(bytes);
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// Maps a file into memory, for reading.
pub fn map_file(path: &Path) -> Result<Mmap> {
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    ensure!(!path.is_dir(), "{} is a folder", path.display());
    // SAFETY: the file must not change while it is mapped. A build replaces outputs by renaming,
    // never in place, and it discards the result of a node whose input changed meanwhile.
    unsafe { Mmap::map(&file) }.with_context(|| format!("cannot read {}", path.display()))
}

/// An open container. Its sections stay valid after it is dropped.
pub struct Reader {
    path: PathBuf,
    map: Arc<Mmap>,
    directory: Vec<Entry>,
}

impl Reader {
    pub fn open(path: &Path, format: Format) -> Result<Self> {
        let map = map_file(path)?;
        let (shown, Format { kind, version }) = (path.display(), format);
        let cut_off = || format!("{shown} is cut off; build it again");
        let starts_well = map.iter().zip(MAGIC).all(|(&found, magic)| found == magic);
        ensure!(starts_well, "{shown} is not a file that mimport built");
        let header = map.get(..size_of::<Header>()).with_context(cut_off)?;
        let header: Header = pod_read_unaligned(header);
        ensure!(
            header.kind == padded(kind)?,
            "{shown} holds `{}`, not `{kind}`",
            String::from_utf8_lossy(&header.kind).trim_end_matches('\0')
        );
        ensure!(
            header.version == version,
            "{shown} has format version {}, and this mimport reads {version}; build it again",
            header.version
        );
        let (body, footer) = map.split_at(map.len() - size_of::<Footer>());
        let footer: Footer = pod_read_unaligned(footer);
        let is_whole = footer.magic == MAGIC && footer.size == map.len() as u64;
        let directory = body.get(footer.directory as usize..).filter(|_| is_whole);
        let directory = directory.and_then(|bytes| try_cast_slice(bytes).ok());
        Ok(Self {
            directory: directory.with_context(cut_off)?.to_vec(),
            path: path.to_owned(),
            map: Arc::new(map),
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.entry(name).is_some()
    }

    pub fn section<T: Pod>(&self, name: &str) -> Result<Section<T>> {
        let items = self.entry(name).and_then(|entry| {
            let bytes = self.map.get(entry.offset as usize..)?;
            try_cast_slice::<u8, T>(bytes.get(..entry.bytes as usize)?).ok()
        });
        let items = items.ok_or_else(|| self.damaged(name))?;
        Ok(Section {
            start: items.as_ptr().expose_provenance(),
            len: items.len(),
            map: Arc::clone(&self.map),
            _items: PhantomData,
        })
    }

    /// The value in a section that holds exactly one.
    pub fn value<T: Pod>(&self, name: &str) -> Result<T> {
        match *self.section::<T>(name)? {
            [value] => Ok(value),
            _ => Err(self.damaged(name)),
        }
    }

    pub fn strings(&self, name: &str) -> Result<Strings> {
        Ok(Strings {
            text: self.section(name)?,
            starts: self.section(&format!("{name}.starts"))?,
        })
    }

    /// The error for a section whose content makes no sense.
    pub fn damaged(&self, section: &str) -> anyhow::Error {
        let shown = self.path.display();
        anyhow!("{shown} is damaged in its section `{section}`; build it again")
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        let name = padded(name).ok()?;
        self.directory.iter().find(|entry| entry.name == name)
    }
}

/// An array inside a container. It is used like a slice, and keeps the file mapped.
#[derive(Clone)]
pub struct Section<T> {
    start: usize,
    len: usize,
    map: Arc<Mmap>,
    _items: PhantomData<T>,
}

impl<T> Section<T> {
    /// Lets the process drop the pages of these items, so that reading a large file from end to end
    /// does not count as using that much memory. They can still be read.
    pub fn release(&self, items: Range<usize>) {
        // The kernel maps the pages around each one that is touched.
        const AROUND: usize = 64 << 10;
        let offset = |item: usize| {
            self.start - self.map.as_ptr().addr() + item.min(self.len) * size_of::<T>()
        };
        let start = offset(items.start).saturating_sub(AROUND);
        let length = offset(items.end).saturating_sub(start);
        // SAFETY: the map is a read-only one of a file, so the pages come back with the same bytes.
        let _ = unsafe {
            self.map
                .unchecked_advise_range(UncheckedAdvice::DontNeed, start, length)
        };
    }
}

impl<T> Deref for Section<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let start = std::ptr::with_exposed_provenance(self.start);
        // SAFETY: `Reader::section` took these from a checked slice of the map, which `map` keeps
        // alive and in place. Casting anew on each access would slow every search loop.
        unsafe { std::slice::from_raw_parts(start, self.len) }
    }
}

/// The positions `starts[index]..starts[index + 1]`; none if `index` is out of range.
#[inline]
pub fn span(starts: &[u32], index: usize) -> Range<usize> {
    match starts.get(index..) {
        Some(&[start, end, ..]) => start as usize..end as usize,
        _ => 0..0,
    }
}

/// The items that belong to `index`, where `starts` holds each run's start and the last one's end.
/// Empty if anything is out of range, so that a damaged file causes no panic.
#[inline]
pub fn run<'a, T>(items: &'a [T], starts: &[u32], index: usize) -> &'a [T] {
    items.get(span(starts, index)).unwrap_or_default()
}

/// A table of strings inside a container.
#[derive(Clone)]
pub struct Strings {
    text: Section<u8>,
    starts: Section<u32>,
}

impl Strings {
    pub fn len(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The string at `index`; empty if there is none.
    pub fn get(&self, index: u32) -> &str {
        str::from_utf8(run(&self.text, &self.starts, index as usize)).unwrap_or_default()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len() as u32).map(|index| self.get(index))
    }
}

/// Numbers distinct strings in the order of their first use, for [`Writer::strings`].
#[derive(Default)]
pub struct Interner(IndexSet<Box<str>, foldhash::fast::RandomState>);

impl Interner {
    pub fn intern(&mut self, string: &str) -> u32 {
        let known = self.0.get_index_of(string);
        known.unwrap_or_else(|| self.0.insert_full(string.into()).0) as u32
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.iter().map(|string| &**string)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::NamedTempFile;

    use super::*;

    const FORMAT: Format = Format {
        kind: "sample",
        version: 3,
    };

    fn sample() -> NamedTempFile {
        let file = NamedTempFile::new().unwrap();
        let mut names = Interner::default();
        let ids = ["Zürich", "", "Zürich"].map(|name| names.intern(name));
        let mut writer = Writer::create(file.path(), FORMAT).unwrap();
        writer.strings("names", names.iter()).unwrap();
        writer.section("ids", &ids).unwrap();
        writer.section("pieces", &[1i64, 2]).unwrap();
        writer.append(&[3i64]).unwrap();
        writer.section::<u64>("empty", &[]).unwrap();
        writer.value("answer", &42u16).unwrap();
        writer.finish().unwrap();
        file
    }

    fn error(path: &Path, format: Format) -> String {
        Reader::open(path, format).err().unwrap().to_string()
    }

    #[test]
    fn reads_back_what_was_written() {
        let reader = Reader::open(sample().path(), FORMAT).unwrap();
        assert_eq!(*reader.section::<u32>("ids").unwrap(), [0, 1, 0]);
        assert!(reader.section::<u64>("empty").unwrap().is_empty());
        assert_eq!(reader.value::<u16>("answer").unwrap(), 42);
        assert!(reader.section::<u64>("ids").is_err() && !reader.has("other"));
        let names = reader.strings("names").unwrap();
        let pieces = reader.section::<i64>("pieces").unwrap();
        drop(reader);
        assert_eq!(*pieces, [1, 2, 3]);
        assert_eq!(names.iter().collect::<Vec<_>>(), ["Zürich", ""]);
    }

    #[test]
    fn names_a_wrong_kind_or_version() {
        let (file, kind, version) = (sample(), "other", 4);
        let path = file.path();
        assert!(error(path, Format { kind, ..FORMAT }).contains("holds `sample`, not `other`"));
        assert!(error(path, Format { version, ..FORMAT }).contains("format version 3"));
        fs::write(path, "some text").unwrap();
        assert!(error(path, FORMAT).contains("not a file that mimport built"));
    }

    #[test]
    fn every_truncation_is_an_error_and_no_damage_a_panic() {
        let file = sample();
        let whole = fs::read(&file).unwrap();
        for position in 0..whole.len() {
            fs::write(&file, &whole[..position]).unwrap();
            assert!(error(file.path(), FORMAT).contains("cut off"));
            let mut damaged = whole.clone();
            damaged[position] ^= 0xff;
            fs::write(&file, damaged).unwrap();
            let names = Reader::open(file.path(), FORMAT).and_then(|file| file.strings("names"));
            assert!(names.map_or(0, |names| names.iter().count()) < whole.len());
        }
    }
}
