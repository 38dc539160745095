//! Which failures are worth another try, when, and at which mirror.

use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::Location;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_PAUSE: Duration = Duration::from_secs(30);
/// A server that asks for a longer wait is left to the next build.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(300);
/// Ends a transfer that gains a little with every try and never completes.
const MAX_RESUMPTIONS: u32 = 1000;

/// Why one try failed.
pub struct Failure {
    pub cause: String,
    pub outlook: Outlook,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outlook {
    /// There is no such file.
    Absent,
    Lasting,
    /// With the wait that the server asks for.
    Passing(Duration),
    /// It got further than any try before, and can go on from there.
    Advancing,
}

impl Failure {
    pub fn lasting(cause: impl Display) -> Self {
        Self {
            cause: format!("{cause:#}"),
            outlook: Outlook::Lasting,
        }
    }

    pub fn passing(cause: impl Display) -> Self {
        Self {
            outlook: Outlook::Passing(Duration::ZERO),
            ..Self::lasting(cause)
        }
    }
}

/// What goes wrong on this machine, such as a full disk, does not pass by asking again.
impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::lasting(error)
    }
}

struct Mirror<'a> {
    location: &'a Location,
    /// None once it is given up.
    due: Option<Instant>,
    failures: u32,
    requests: u32,
    problem: Option<String>,
}

/// The first success among `mirrors`, and what went wrong at the others. Each is tried in turn
/// before any is tried again.
pub fn first_success<T>(
    mirrors: &[Location],
    tries: u32,
    mut attempt: impl FnMut(&Location) -> Result<T, Failure>,
) -> Result<(T, Vec<String>)> {
    let start = Instant::now();
    let mirrors = mirrors.iter().map(|location| Mirror {
        location,
        due: Some(start),
        failures: 0,
        requests: 0,
        problem: None,
    });
    let mut mirrors: Vec<Mirror> = mirrors.collect();
    loop {
        let open = mirrors.iter_mut().filter_map(|it| Some((it.due?, it)));
        let Some((due, mirror)) = open.min_by_key(|(due, _)| *due) else {
            return Err(anyhow!(problems(mirrors).join("\n")));
        };
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        match attempt(mirror.location) {
            Err(failure) => mirror.fail(failure, tries),
            Ok(result) => {
                mirror.problem = None;
                return Ok((result, problems(mirrors)));
            }
        }
    }
}

fn problems(mirrors: Vec<Mirror>) -> Vec<String> {
    mirrors.into_iter().filter_map(|it| it.problem).collect()
}

impl Mirror<'_> {
    fn fail(&mut self, Failure { mut cause, outlook }: Failure, tries: u32) {
        self.requests += 1;
        self.failures += 1;
        self.due = match outlook {
            Outlook::Advancing if self.requests < MAX_RESUMPTIONS && tries > 1 => {
                // It keeps its turn, as another mirror would have to start from nothing.
                self.failures = 0;
                self.due
            }
            Outlook::Passing(wait) if wait > MAX_RETRY_AFTER => {
                let wait = humantime::format_duration(Duration::from_secs(wait.as_secs()));
                cause += &format!(", and asks to come back in {wait}");
                None
            }
            Outlook::Passing(wait) if self.failures < tries => {
                Some(Instant::now() + wait.max(pause(self.failures)))
            }
            _ => None,
        };
        if self.requests > 1 {
            cause += &format!(" ({} tries)", self.requests);
        }
        self.problem = Some(format!("{}: {cause}", self.location));
    }
}

/// Up to a quarter is cut off at random, so that downloads that failed together return apart.
fn pause(failures: u32) -> Duration {
    let chance = (RandomState::new().hash_one(failures) % 1000) as f64 / 1000.0;
    let full = FIRST_PAUSE * 2u32.pow((failures - 1).min(10));
    full.min(MAX_PAUSE).mul_f64(1.0 - chance / 4.0)
}
