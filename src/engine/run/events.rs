//! Reads a node's events file as it grows.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;

use serde::{Deserialize, Serialize};

use super::log::Redactor;
use crate::engine::error::{Error, Result};
use crate::engine::store::disk::Disk;
use crate::engine::store::stamp::DatedNote;
use crate::formats::events::{Event, Transfer};

pub struct Inbox<'a> {
    disk: &'a Disk,
    path: &'a str,
    redactor: &'a Redactor,
    /// The command creates it, if it has anything to say.
    file: Option<File>,
    partial_line: Vec<u8>,
    told: Told,
    /// The latest that has not been shown.
    pub transfer: Option<Transfer>,
    problem: Option<Error>,
}

/// What a command said of itself.
#[derive(Default, Serialize, Deserialize)]
pub struct Told {
    pub notes: Vec<String>,
    pub dated_notes: Vec<DatedNote>,
    pub reads: BTreeSet<String>,
    pub is_unchanged: bool,
    pub warnings: Vec<String>,
}

impl<'a> Inbox<'a> {
    pub fn new(disk: &'a Disk, path: &'a str, redactor: &'a Redactor) -> Self {
        Self {
            disk,
            path,
            redactor,
            file: None,
            partial_line: Vec::new(),
            told: Told::default(),
            transfer: None,
            problem: None,
        }
    }

    /// Takes in the new lines, and gives the latest progress among them.
    pub fn poll(&mut self) -> Option<f64> {
        self.file = self
            .file
            .take()
            .or_else(|| self.disk.open_file(self.path).ok());
        if let Err(cause) = self.file.as_ref()?.read_to_end(&mut self.partial_line) {
            self.problem = Some(Error::failure(format!(
                "cannot read the events file: {cause}"
            )));
        }
        let complete = self.partial_line.iter().rposition(|&byte| byte == b'\n')? + 1;
        let lines: Vec<u8> = self.partial_line.drain(..complete).collect();
        lines
            .split(|&byte| byte == b'\n')
            .fold(None, |progress, line| self.take(line).or(progress))
    }

    fn take(&mut self, line: &[u8]) -> Option<f64> {
        if line.trim_ascii().is_empty() {
            return None;
        }
        // A garbled line may have named an input, and to pass over that would hide staleness.
        let Ok(event) = serde_json::from_slice::<Event>(line) else {
            let line = self.redactor.clean(&String::from_utf8_lossy(line));
            let error = Error::failure(format!(
                "cannot read this line of $MIMPORT_EVENTS: {line:.200}"
            ));
            self.problem.get_or_insert(
                error.hint("write one JSON object per line, such as {\"progress\": 40}"),
            );
            return None;
        };
        if line.contains(&b':')
            && serde_json::to_vec(&event).is_ok_and(|known| known == b"{}")
            && self.told.warnings.is_empty()
        {
            self.told.warnings.push(format!(
                "this event means nothing: {:.200}",
                self.redactor.clean(&String::from_utf8_lossy(line))
            ));
        }
        match (
            event.note.map(|note| self.redactor.clean(&note)),
            event.from,
            event.until,
        ) {
            (Some(note), None, None) => self.told.notes.push(note),
            (Some(note), from, until) => {
                self.told.dated_notes.push(DatedNote { note, from, until })
            }
            (None, ..) => {}
        }
        self.told.reads.extend(event.read);
        self.told.is_unchanged |= event.unchanged == Some(true);
        self.transfer = event.transfer.or(self.transfer);
        event.progress
    }

    pub fn finish(&mut self) -> Result<Told> {
        self.poll();
        if self.file.take().is_some() {
            let last = std::mem::take(&mut self.partial_line);
            self.take(&last);
            self.disk.remove(self.path)?;
        }
        self.problem
            .take()
            .map_or(Ok(std::mem::take(&mut self.told)), Err)
    }
}
