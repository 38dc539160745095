//! One try at one file: the request, and its body added to a partial file that outlasts failures.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use ureq::http::header::{CONTENT_LENGTH, CONTENT_RANGE, TRANSFER_ENCODING};
use ureq::http::{HeaderMap, StatusCode};
use url::Url;

use super::client::{self, BUFFER_BYTES, Client, Response};
use super::location::Location;
use super::record;
use super::retry::{Failure, Outlook};
use super::version::Version;
use crate::formats::events::Transfer;
use crate::formats::sync::Locked;

const REPORT_EVERY: Duration = Duration::from_millis(500);
/// How much is written before the disk is asked to start on it.
const WRITE_OUT_BYTES: u64 = 8 << 20;

/// A file that is on its way.
pub struct Partial {
    pub path: PathBuf,
    /// The most bytes that it has had in this run.
    furthest: u64,
}

/// What the bytes of a partial file are the start of.
#[derive(Serialize, Deserialize)]
struct Origin {
    version: Version,
    total: u64,
    /// After a power cut the file may have holes, and then the system has started anew.
    boot: String,
}

/// A partial file that is complete.
pub struct Arrival {
    pub version: Version,
    pub size: u64,
    pub was_resumed: bool,
    /// False if only the closing of the connection marked its end.
    pub has_sure_end: bool,
}

/// Adds up the bytes of one download, from any thread, and reports them twice a second.
pub struct Meter<'a> {
    report: &'a (dyn Fn(Transfer) + Sync),
    /// The count, and the time of the last report with the bytes received since.
    state: Mutex<(Transfer, Instant, u64)>,
}

impl<'a> Meter<'a> {
    pub fn new(report: &'a (dyn Fn(Transfer) + Sync)) -> Self {
        let state = Mutex::new((Transfer::default(), Instant::now(), 0));
        Self { report, state }
    }

    pub fn start_at(&self, bytes: u64, total: Option<u64>) {
        let (transfer, ..) = &mut *self.state.locked();
        (transfer.bytes, transfer.total) = (bytes, total);
    }

    fn add(&self, bytes: u64) {
        let (transfer, since, recent) = &mut *self.state.locked();
        transfer.bytes += bytes;
        *recent += bytes;
        if since.elapsed() >= REPORT_EVERY {
            transfer.rate = (*recent as f64 / since.elapsed().as_secs_f64()) as u64;
            (self.report)(*transfer);
            (*since, *recent) = (Instant::now(), 0);
        }
    }
}

impl Partial {
    pub fn at(path: PathBuf) -> Self {
        Self { path, furthest: 0 }
    }

    fn origin_path(&self) -> PathBuf {
        self.path.with_added_extension("origin")
    }

    /// What there is of the file at `location`. A complete one lacks its last byte, so that
    /// the server has something to send.
    fn resumable(&self, location: &Location) -> Option<(Origin, u64)> {
        let origin: Origin = record::load(&self.origin_path())?;
        let offset = fs::metadata(&self.path)
            .ok()?
            .len()
            .min(origin.total.checked_sub(1)?);
        (offset > 0 && origin.version.is_from(location) && origin.boot == boot())
            .then_some((origin, offset))
    }

    /// None if the server still has the version `current`. `started` hears where the body starts,
    /// and where it will end.
    pub fn fetch(
        &mut self,
        client: &Client,
        location: &Location,
        current: Option<&Version>,
        (meter, started): (&Meter, &dyn Fn(u64, Option<u64>)),
    ) -> Result<Option<Arrival>, Failure> {
        let resumable = self.resumable(location);
        let conditions = |url: &Url| {
            let mut headers = current.map(|it| it.unless_current(url)).unwrap_or_default();
            headers.extend(
                resumable
                    .iter()
                    .flat_map(|(it, offset)| it.version.rest_from(url, *offset)),
            );
            headers
        };
        let (response, url) = client.get(location, &conditions)?;
        let headers = response.headers();
        let (version, offset, total) = match (response.status(), resumable) {
            (StatusCode::NOT_MODIFIED, _) if current.is_some() => {
                if current.is_some_and(|it| it.is_contradicted_by(headers)) {
                    return self.fetch(client, location, None, (meter, started));
                }
                self.discard();
                return Ok(None);
            }
            (StatusCode::PARTIAL_CONTENT, Some((Origin { version, total, .. }, offset)))
                if version.is_confirmed_by(&url, headers)
                    && range(headers) == Some((offset, total)) =>
            {
                (version, offset, Some(total))
            }
            (StatusCode::OK | StatusCode::NON_AUTHORITATIVE_INFORMATION, _) => {
                let (version, total) = (
                    Version::of(location, &url, headers),
                    response.body().content_length(),
                );
                self.discard();
                if let Some(total) = total.filter(|_| version.can_resume_at(&url)) {
                    let origin = Origin {
                        version: version.clone(),
                        total,
                        boot: boot(),
                    };
                    record::save(&self.origin_path(), &origin)?;
                }
                (version, 0, total)
            }
            (_, Some(_)) => {
                fs::remove_file(self.origin_path()).context("cannot drop the partial file")?;
                return self.fetch(client, location, current, (meter, started));
            }
            (_, None) => return Err(client.refusal(location, response)),
        };
        let has_sure_end = total.is_some()
            || [CONTENT_LENGTH, TRANSFER_ENCODING]
                .iter()
                .any(|it| headers.contains_key(it));
        started(offset, total);
        self.furthest = self.furthest.max(offset);
        let mut size = offset;
        let received =
            self.receive(client, response, &mut size, meter)
                .and_then(|()| match total {
                    Some(total) if size != total => Err(Failure::passing("the answer was cut off")),
                    _ => Ok(()),
                });
        if let Err(mut failure) = received {
            if failure.outlook != Outlook::Lasting {
                let total = total.map_or_else(String::new, |total| format!(" of {total}"));
                failure.cause += &format!(" after {size}{total} bytes");
                if offset > 0 && size > self.furthest {
                    failure.outlook = Outlook::Advancing;
                }
            }
            self.furthest = self.furthest.max(size);
            return Err(failure);
        }
        Ok(Some(Arrival {
            version,
            size,
            was_resumed: offset > 0,
            has_sure_end,
        }))
    }

    /// Writes the body from `size` on, which it keeps up to date.
    fn receive(
        &self,
        client: &Client,
        response: Response,
        size: &mut u64,
        meter: &Meter,
    ) -> Result<(), Failure> {
        let unwritable = |cause: io::Error| {
            Failure::lasting(format!("cannot write {}: {cause}", self.path.display()))
        };
        let file = OpenOptions::new()
            .create(true)
            .append(true)
            .open(&self.path);
        let mut file = file.map_err(unwritable)?;
        if file.metadata().map_err(unwritable)?.len() != *size {
            file.set_len(*size).map_err(unwritable)?;
        }
        let mut body = response.into_body().into_reader();
        let (mut buffer, mut written_out) = (vec![0; BUFFER_BYTES], *size);
        loop {
            let length = match body.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Ok(length) => length,
                Err(cause) => return Err(client.broken(cause.into())),
            };
            file.write_all(&buffer[..length]).map_err(unwritable)?;
            *size += length as u64;
            meter.add(length as u64);
            if *size - written_out >= WRITE_OUT_BYTES {
                start_writing_out(&file, written_out, *size - written_out);
                written_out = *size;
            }
        }
    }

    pub fn discard(&self) {
        // The origin goes first, so that it never describes other bytes.
        let _ = fs::remove_file(self.origin_path());
        let _ = fs::remove_file(&self.path);
    }

    pub fn move_to(&self, path: &Path) -> Result<()> {
        let moved = fs::rename(&self.path, path).or_else(|_| fs::copy(&self.path, path).map(drop));
        moved.with_context(|| format!("cannot write {}", path.display()))?;
        self.discard();
        Ok(())
    }
}

/// The first byte of a part, and the size of the whole.
fn range(headers: &HeaderMap) -> Option<(u64, u64)> {
    let (part, total) = client::text(headers, CONTENT_RANGE)?
        .strip_prefix("bytes ")?
        .split_once('/')?;
    Some((part.split_once('-')?.0.parse().ok()?, total.parse().ok()?))
}

fn boot() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

/// Lets the disk work while the rest arrives, so that the sync at the end has little left to do.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn start_writing_out(file: &File, offset: u64, length: u64) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and the call touches no memory. It has no safe wrapper.
    unsafe {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
        libc::sync_file_range(
            descriptor,
            offset as _,
            length as _,
            libc::SYNC_FILE_RANGE_WRITE,
        );
    }
}
