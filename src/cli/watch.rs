//! `mimport watch`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use signal_hook::consts::SIGINT;

use super::build::{self, Round};
use super::output::Plain;
use super::{Global, INTERRUPTED, MISUSE};
use crate::engine::{Error, Project, Setup};
use crate::ops::watch::Lookout;

/// After this many builds in a row that were outdated as they ended, the next waits a while.
const RESTLESS_BUILDS: u32 = 3;

const POLLS_PER_RETRY: u32 = 12;
const LONGEST_PAUSE: Duration = Duration::from_secs(900);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    build: build::Args,
    /// How often to look for changes that the system does not announce, as on a network file system
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = humantime::parse_duration)]
    poll: Duration,
}

pub fn run(Args { build: args, poll }: Args, global: &Global) -> Result<u8> {
    if args.goal.goal().force {
        return Err(Error::config("`watch` does not take --force")
            .hint("run `mimport build --force NODE` once")
            .into());
    }
    let was_ctrl_c = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(SIGINT, was_ctrl_c.clone())?;
    let stop = build::catch_signals(0)?;
    args.init_if_needed(global)?;
    let file = global.file()?;
    let poll = poll.max(Duration::from_millis(10));
    let (mut trigger, mut restless) = ("start of watch".to_owned(), 0);
    loop {
        let mut lookout = Lookout::default();
        lookout.trail.note_file(&file);
        let setup = Setup {
            trail: Some(lookout.trail.clone()),
            ..global.setup(&args.goal.from)?
        };
        let result = Project::load(&file, setup)
            .map_err(Into::into)
            .and_then(|project| {
                lookout.inboxes = project.inboxes().cloned().collect();
                Round {
                    args: &args,
                    global,
                    stop: &stop,
                    lookout: Some(&mut lookout),
                }
                .run(&project, trigger)
            });
        // A full disk or a failed reload may pass without any input changing.
        if result
            .as_ref()
            .is_err_and(|error| super::exit_code(error) != MISUSE)
        {
            let retry = (
                Timestamp::now() + poll.saturating_mul(POLLS_PER_RETRY).min(LONGEST_PAUSE),
                "retry".to_owned(),
            );
            lookout.due = lookout.due.into_iter().chain([retry]).min();
        }
        if result.unwrap_or_else(|error| super::report(&error)) == INTERRUPTED {
            return Ok(if was_ctrl_c.load(SeqCst) {
                INTERRUPTED
            } else {
                0
            });
        }
        global.inform("watching");
        let start = Instant::now();
        restless = if lookout.trail.first_change().is_some() {
            restless + 1
        } else {
            0
        };
        trigger = lookout.wait(poll);
        if restless >= RESTLESS_BUILDS {
            std::thread::sleep(poll.saturating_sub(start.elapsed()));
        }
        global.inform(Plain(format_args!("building after a {trigger}")));
    }
}
