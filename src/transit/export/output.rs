//! The zip that is being written, and how GTFS spells values.

use std::fmt::{self, Display, Write as _};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use anyhow::{Context, Result};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use crate::transit::model::Day;

/// Higher levels take longer, and save only a few percent on timetables.
const LEVEL: i64 = 3;
const CHUNK_BYTES: usize = 256 << 10;

enum Message {
    Start { name: String, is_large: bool },
    Bytes(Vec<u8>),
}

/// Takes files one after the other. Compressing them takes as long as making them, and so runs
/// beside it.
pub struct Output(SyncSender<Message>);

impl Output {
    pub fn write(path: &Path, fill: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let (sender, receiver) = sync_channel(8);
        let (compressed, filled) = std::thread::scope(|scope| {
            let compressor = scope.spawn(|| compress(path, receiver));
            let filled = fill(&Self(sender));
            (compressor.join(), filled)
        });
        let compressed = compressed.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        compressed.with_context(|| format!("cannot write {}", path.display()))?;
        filled
    }

    /// Begins a file of roughly `size` bytes.
    pub fn file(&self, name: &str, size: u64) -> Result<&Self> {
        // Old readers lack Zip64, so only what could pass 4 GiB gets it.
        let (name, is_large) = (name.to_owned(), size > 2 << 30);
        self.send(Message::Start { name, is_large })?;
        Ok(self)
    }

    /// Begins a table with these columns.
    pub fn table(&self, name: &str, size: u64, columns: &[&str]) -> Result<TableWriter<'_>> {
        let mut builder = csv::WriterBuilder::new();
        let builder = builder.buffer_capacity(CHUNK_BYTES);
        let mut table = TableWriter {
            csv: builder.from_writer(self.file(name, size)?),
            record: csv::ByteRecord::new(),
            cell: String::new(),
        };
        table.texts(columns.iter().copied())?;
        Ok(table)
    }

    fn send(&self, message: Message) -> io::Result<()> {
        let sent = self.0.send(message);
        sent.map_err(|_| io::Error::other("the zip could not be written"))
    }
}

impl Write for &Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(Message::Bytes(bytes.to_vec()))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn compress(path: &Path, messages: Receiver<Message>) -> Result<()> {
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .compression_level(Some(LEVEL))
        .last_modified_time(DateTime::default())
        .unix_permissions(0o644);
    let mut zip = ZipWriter::new(BufWriter::with_capacity(CHUNK_BYTES, File::create(path)?));
    for message in messages {
        match message {
            Message::Start { name, is_large } => {
                zip.start_file(name, options.large_file(is_large))?
            }
            Message::Bytes(bytes) => zip.write_all(&bytes)?,
        }
    }
    Ok(zip.finish()?.flush()?)
}

/// The rows of one table. Dropping it writes the last ones.
pub struct TableWriter<'a> {
    csv: csv::Writer<&'a Output>,
    record: csv::ByteRecord,
    cell: String,
}

impl TableWriter<'_> {
    #[inline]
    pub fn texts<'a>(&mut self, cells: impl Iterator<Item = &'a str>) -> Result<()> {
        self.record.clear();
        cells.for_each(|cell| self.record.push_field(cell.as_bytes()));
        Ok(self.csv.write_byte_record(&self.record)?)
    }

    pub fn values(&mut self, cells: &[&dyn Display]) -> Result<()> {
        self.record.clear();
        for cell in cells {
            self.cell.clear();
            write!(self.cell, "{cell}")?;
            self.record.push_field(self.cell.as_bytes());
        }
        Ok(self.csv.write_byte_record(&self.record)?)
    }
}

/// Seconds as `HH:MM:SS`.
pub struct Clock(pub i32);

impl Display for Clock {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (hours, minutes, seconds) = (self.0 / 3600, self.0 / 60 % 60, self.0 % 60);
        write!(out, "{hours:02}:{minutes:02}:{seconds:02}")
    }
}

/// A day as `YYYYMMDD`.
pub struct Compact(pub Day);

impl Display for Compact {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let date = self.0.date();
        write!(
            out,
            "{:04}{:02}{:02}",
            date.year(),
            date.month(),
            date.day()
        )
    }
}

/// A value, or an empty cell.
pub struct OrEmpty<T>(pub Option<T>);

impl<T: Display> Display for OrEmpty<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.as_ref().map_or(Ok(()), |value| value.fmt(out))
    }
}
