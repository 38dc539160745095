//! Gets tiles to a destination that may be down.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::{Reminder, Stream};
use crate::formats::sync::Locked;
use crate::traffic::tiles::{Destination, Tile};

/// How long a stream that could do something else waits for the destination.
const GRACE: Duration = Duration::from_secs(60);
const MAX_PAUSE: Duration = Duration::from_secs(5);

pub struct Outlet<'a> {
    stream: &'a Stream<'a>,
    /// Where tiles wait that could not be made again. Without it, the stream waits.
    shelf: Option<&'a Path>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The first and the last failure since the last success.
    failures: Option<[Instant; 2]>,
    shelved: BTreeSet<String>,
    reminder: Reminder,
}

impl<'a> Outlet<'a> {
    pub fn new(stream: &'a Stream<'a>, shelf: Option<&'a Path>) -> Self {
        Self {
            stream,
            shelf,
            state: Mutex::default(),
        }
    }

    /// Once it returns, the tile is at the destination or on the shelf.
    pub fn put(&self, tile: &Tile) -> Result<()> {
        let mut pause = Duration::from_millis(100);
        loop {
            if let Some(shelf) = self.shelf.filter(|_| self.is_hopeless()) {
                Destination::folder(shelf).put(tile)?;
                self.state.locked().shelved.insert(tile.path.clone());
                return Ok(());
            }
            match self.try_once(tile) {
                Ok(()) => return Ok(()),
                Err(error) if self.shelf.is_none() && self.is_hopeless() => {
                    return Err(error)
                        .context("some tiles were not accepted; the next run writes them again");
                }
                Err(_) => std::thread::sleep(pause),
            }
            pause = MAX_PAUSE.min(pause * 2);
        }
    }

    fn try_once(&self, tile: &Tile) -> Result<()> {
        let result = self.stream.destination.put(tile);
        let (mut state, now) = (self.state.locked(), Instant::now());
        let Err(error) = &result else {
            state.failures = None;
            return match self.shelf.filter(|_| state.shelved.remove(&tile.path)) {
                Some(shelf) => Ok(fs::remove_file(shelf.join(&tile.path))?),
                None => Ok(()),
            };
        };
        state.failures = Some([state.failures.map_or(now, |[first, _]| first), now]);
        state.reminder.warn(
            self.stream,
            vec![format!("{error:#}; the tile is kept and tried again")],
        );
        result
    }

    fn is_hopeless(&self) -> bool {
        let can_go_on = self.shelf.is_some() || self.stream.is_over();
        let failures = self.state.locked().failures;
        failures.is_some_and(|[first, _]| {
            self.stream.is_stopped() || (can_go_on && first.elapsed() > GRACE)
        })
    }

    /// Tries the tiles on the shelf, unless the last try was a moment ago.
    pub fn retry(&self) {
        if self
            .state
            .locked()
            .failures
            .is_none_or(|[_, last]| last.elapsed() > GRACE / 2)
        {
            let _ = self.clear_shelf();
        }
    }

    fn clear_shelf(&self) -> Result<()> {
        let (Some(shelf), paths) = (self.shelf, self.state.locked().shelved.clone()) else {
            return Ok(());
        };
        for path in paths {
            let text = fs::read_to_string(shelf.join(&path))?;
            self.try_once(&Tile { path, text })?;
        }
        Ok(())
    }

    pub fn finish(&self) -> Result<()> {
        let cause = self
            .clear_shelf()
            .err()
            .map(|it| format!("{it:#}"))
            .unwrap_or_default();
        let (count, shelf) = (
            self.state.locked().shelved.len(),
            self.shelf.unwrap_or(".".as_ref()).display(),
        );
        ensure!(
            count == 0,
            "{cause}\n{count} tiles were not accepted and are in {shelf}; \
             send them with `mimport step upload --in {shelf} --with to=DESTINATION --out .`"
        );
        Ok(())
    }
}
