//! The events file: JSON lines through which a running node talks to the build.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

/// The environment variable that names the events file.
pub const VARIABLE: &str = "MIMPORT_EVENTS";

/// One line of the events file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Event {
    /// The percentage done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<f64>,
    /// How far a download or upload has come.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transfer: Option<Transfer>,
    /// Text for the summary of this build, or of every build between `from` and `until`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Date>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Date>,
    /// A further input, which may be absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read: Option<String>,
    /// Keep the previous outputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchanged: Option<bool>,
}

/// The bytes moved so far.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Transfer {
    pub bytes: u64,
    /// Of how many, if that is known.
    pub total: Option<u64>,
    /// In bytes per second, of late.
    pub rate: u64,
}

/// A step's end of the events file. The default one discards everything.
#[derive(Debug, Default)]
pub struct Events {
    file: Option<File>,
    percent: AtomicU32,
}

impl Events {
    /// Appends to the file at `path`.
    pub fn append_to(path: &Path) -> Result<Self> {
        let file = OpenOptions::new().create(true).append(true).open(path);
        let file = file.with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self {
            file: Some(file),
            percent: AtomicU32::new(0),
        })
    }

    /// Reports the share done, from 0 to 1. Cheap enough to call in a loop, from any thread.
    pub fn progress(&self, share: f64) {
        let percent = (share.clamp(0.0, 1.0) * 100.0) as u32;
        if self.percent.fetch_max(percent, Ordering::Relaxed) < percent {
            // Progress is only shown, so losing a line must not fail hours of work.
            let _ = self.send(&Event {
                progress: Some(percent.into()),
                ..Event::default()
            });
        }
    }

    /// Reports bytes and rate, and with them the share done. Each call writes a line.
    pub fn transfer(&self, transfer: Transfer) {
        let total = transfer.total.filter(|total| *total > 0);
        let _ = self.send(&Event {
            progress: total.map(|total| (transfer.bytes as f64 * 100.0 / total as f64).floor()),
            transfer: Some(transfer),
            ..Event::default()
        });
    }

    /// Has the build keep the previous outputs.
    pub fn unchanged(&self) -> Result<()> {
        self.send(&Event {
            unchanged: Some(true),
            ..Event::default()
        })
    }

    /// Adds a line to the summary of this build.
    pub fn note(&self, text: impl Into<String>) -> Result<()> {
        self.dated_note(text, None, None)
    }

    /// Adds a line to the summary of every build from `from` to `until`, both inclusive, whether
    /// or not the node runs in it. This lets a step speak of today without looking at the clock.
    pub fn dated_note(
        &self,
        text: impl Into<String>,
        from: Option<Date>,
        until: Option<Date>,
    ) -> Result<()> {
        self.send(&Event {
            note: Some(text.into()),
            from,
            until,
            ..Event::default()
        })
    }

    /// Declares a further input, so that the node is stale when it changes, appears or goes.
    pub fn read(&self, path: &Path) -> Result<()> {
        let path = path.to_str().context("a file name is not UTF-8")?;
        self.send(&Event {
            read: Some(path.to_owned()),
            ..Event::default()
        })
    }

    fn send(&self, event: &Event) -> Result<()> {
        let Some(mut file) = self.file.as_ref() else {
            return Ok(());
        };
        let mut line = serde_json::to_vec(event)?;
        line.push(b'\n');
        file.write_all(&line)
            .context("cannot write the events file")
    }
}
