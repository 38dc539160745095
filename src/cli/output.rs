//! Writing to the terminal, and the JSON that `plan` and `build` share.

use std::fmt::{self, Display, Write as _};
use std::io::{self, BufWriter, StdoutLock, Write};
use std::time::Duration;

use serde::{Serialize, Serializer};

use crate::engine::{Outcome, Plan, Reason};
use crate::formats::kinds::Verdict;
use crate::ops::deliveries::Receipt;
use crate::ops::publish::Published;

/// Writes one line to standard error. A closed stream must not end a build.
pub fn tell(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

pub fn warn(text: impl Display) {
    tell(format_args!(
        "{}: {text}",
        console::style("warning").for_stderr().yellow().bold()
    ));
}

pub fn complain(text: impl Display) {
    tell(format_args!(
        "{}: {text}",
        console::style("error").for_stderr().red().bold()
    ));
}

/// In the local zone.
pub fn time(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime("%Y-%m-%d %H:%M:%S")
        .to_string()
}

/// Writes results to standard output.
pub fn print(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out).and_then(|()| out.flush())
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

/// Users' text with its control characters spelt out, so that it cannot steer the terminal.
pub struct Plain<T>(pub T);

impl<T: Display> Display for Plain<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut plain = String::new();
        for c in self.0.to_string().chars() {
            match c.is_control() && c != '\t' {
                true => write!(plain, "{}", c.escape_default())?,
                false => plain.push(c),
            }
        }
        out.pad(&plain)
    }
}

pub fn duration(length: Duration) -> String {
    match length.as_secs() {
        0..10 => format!("{:.2} s", length.as_secs_f64()),
        seconds @ 10..120 => format!("{seconds} s"),
        seconds @ 120..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// `waiting for "osm" and "timetables"`.
pub fn waiting_for(names: &[impl AsRef<str>]) -> String {
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    format!("waiting for \"{}\"", names.join("\" and \""))
}

/// `3 ran, 10 fresh`.
pub fn counts<'s>(states: impl IntoIterator<Item = (&'s str, usize)>) -> String {
    let states = states.into_iter().filter(|(_, count)| *count > 0);
    states
        .map(|(state, count)| format!("{count} {state}"))
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn explain(reason: &Reason) -> String {
    let values = match (&reason.old, &reason.new) {
        (Some(old), Some(new)) => format!(": {old} -> {new}"),
        (Some(old), None) => format!(": was {old}"),
        (None, Some(new)) => format!(": {new}"),
        (None, None) => String::new(),
    };
    Plain(format_args!("{reason}{values}")).to_string()
}

#[derive(Serialize)]
struct Document<'a> {
    #[serde(serialize_with = "nodes")]
    nodes: &'a Plan<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    discovered: Vec<Discovered<'a>>,
    #[serde(flatten)]
    extras: Extras<'a>,
}

/// What a build did besides running nodes.
#[derive(Default, Serialize)]
pub struct Extras<'a> {
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub deliveries: &'a [Receipt],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub published: Option<&'a Published>,
}

#[derive(Default, Serialize)]
struct Node<'a> {
    name: String,
    state: &'a str,
    reasons: &'a [Reason],
    #[serde(skip_serializing_if = "Option::is_none")]
    waiting_for: Option<&'a [String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blocked_by: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    log: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failing_since: Option<jiff::Timestamp>,
    /// When the outputs that stand in for a tolerated node were built.
    #[serde(skip_serializing_if = "Option::is_none")]
    last_good: Option<jiff::Timestamp>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    left_out: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
}

#[derive(Serialize)]
pub struct Discovered<'a> {
    pub path: &'a str,
    /// The input that it joins.
    pub input: Option<&'a str>,
    /// What it is, or why it is not used.
    pub kind: String,
}

pub fn discovered<'a>(plan: &'a Plan) -> Vec<Discovered<'a>> {
    let entries = plan
        .discovered()
        .iter()
        .map(|(path, verdict)| match verdict {
            Verdict::Is(kind) => Discovered {
                path,
                input: Some(kind.input()),
                kind: kind.label().to_owned(),
            },
            Verdict::PassedOver(why) => Discovered {
                path,
                input: None,
                kind: format!("passed over: {why}"),
            },
            Verdict::Damaged(why) => Discovered {
                path,
                input: None,
                kind: format!("damaged: {why}"),
            },
        });
    entries.collect()
}

fn nodes<S: Serializer>(plan: &&Plan, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(plan.statuses().map(|status| {
        let node = Node {
            name: status.to_string(),
            state: status.state(),
            reasons: status.reasons(),
            notes: status.notes(),
            ..Node::default()
        };
        match status.outcome {
            Some(Outcome::Waiting(inputs)) => Node {
                waiting_for: Some(inputs),
                ..node
            },
            Some(Outcome::Blocked(by)) => Node {
                blocked_by: by.as_deref(),
                ..node
            },
            Some(Outcome::Failed(failure)) => Node {
                error: Some(failure.error.to_string()),
                log: failure.log.as_deref(),
                ..node
            },
            Some(Outcome::Tolerated(it)) => Node {
                error: Some(it.failure.error.to_string()),
                log: it.failure.log.as_deref(),
                failing_since: Some(it.since),
                last_good: it.built(),
                left_out: it.built().is_none(),
                ..node
            },
            Some(Outcome::LeftOut(by)) => Node {
                blocked_by: Some(by),
                left_out: true,
                ..node
            },
            Some(Outcome::Ran(ran)) => Node {
                seconds: Some(ran.seconds()),
                warnings: &ran.warnings,
                ..node
            },
            _ => node,
        }
    }))
}

/// The one document of `plan --json` and `build --json`.
pub fn print_nodes(plan: &Plan, extras: Extras) -> io::Result<()> {
    print_json(&Document {
        nodes: plan,
        discovered: discovered(plan),
        extras,
    })
}
