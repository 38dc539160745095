//! Open Traffic Reporter's `/report`: one trace in, its segments and reported pairs out.

mod http;
mod request;
mod response;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use hyper::StatusCode;

use super::matching::{Options, Reporter, Roads, mode_of};
use super::segments::Levels;
use crate::formats::sync::Locked;
pub use http::serve;
use request::Request;

/// How long one trace may take to match. A day's takes under a second.
const PATIENCE: Duration = Duration::from_secs(10);

/// Why a request gets no report.
struct Refusal(StatusCode, String);

impl Refusal {
    fn bad(cause: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, cause.to_string())
    }
}

struct Mode {
    roads: Roads,
    options: Options,
    idle: Mutex<Vec<Reporter>>,
}

/// What the server answers from.
#[derive(Default)]
pub struct Service {
    /// For requests that name none.
    pub mode: String,
    /// For requests that give none. Without these, such a request is refused.
    pub report_levels: Option<Levels>,
    pub transition_levels: Option<Levels>,
    modes: BTreeMap<String, Mode>,
}

impl Service {
    /// Serves `options.mode`, with these options unless a request has its own.
    pub fn add(&mut self, roads: Roads, options: Options) {
        let (name, idle) = (mode_of(&options.mode).to_owned(), Mutex::default());
        self.modes.insert(
            name,
            Mode {
                roads,
                options,
                idle,
            },
        );
    }

    /// The modes that it serves, as a list for people.
    pub fn modes(&self) -> String {
        Vec::from_iter(self.modes.keys().map(String::as_str)).join(", ")
    }

    fn answer(&self, json: &[u8]) -> Result<Vec<u8>, Refusal> {
        let request = Request::parse(json).map_err(Refusal::bad)?;
        let name = mode_of(request.mode().map_err(Refusal::bad)?.unwrap_or(&self.mode));
        let mode = self.modes.get(name).ok_or_else(|| {
            Refusal::bad(format!(
                "the mode `{name:.40}` is not built here: use one of {}",
                self.modes()
            ))
        })?;
        let levels = [self.report_levels, self.transition_levels];
        let options = request
            .options(&mode.options, levels)
            .map_err(Refusal::bad)?;
        let idle = || mode.idle.locked();
        let mut reporter = idle().pop().unwrap_or_else(|| Reporter::new(&mode.roads));
        let deadline = Instant::now() + PATIENCE;
        let report = reporter.report_once(&request.fixes, &options, request.is_finished, deadline);
        idle().push(reporter);
        let report = report.ok_or_else(|| {
            let cause = format!(
                "the trace takes over {} s to match: send it in parts",
                PATIENCE.as_secs()
            );
            Refusal(StatusCode::UNPROCESSABLE_ENTITY, cause)
        })?;
        Ok(response::json(&report, name))
    }
}
