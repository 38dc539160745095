//! A row for each rule and a bar for each running node, redrawn in place.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use console::{Term, style};
use indexmap::IndexMap;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::bytes_and_rate;
use crate::cli::output::{self, Plain};
use crate::engine::{Observer, Outcome, Plan, Status};
use crate::formats::events::Transfer;
use crate::formats::sync::Locked;

const NAME_WIDTH: usize = 30;
const FRAME: Duration = Duration::from_millis(100);

pub fn follow<T>(plan: &Plan, build: impl FnOnce(&dyn Observer) -> T) -> T {
    let target = ProgressDrawTarget::term_like_with_hz(Box::new(Term::buffered_stderr()), 20);
    let live = Live {
        screen: MultiProgress::with_draw_target(target),
        running: Mutex::default(),
        queued: Mutex::default(),
    };
    let (done, is_done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let live = &live;
        scope.spawn(move || {
            let mut bars = Vec::new();
            while is_done.recv_timeout(FRAME) == Err(RecvTimeoutError::Timeout) {
                live.draw(&live.rows(plan), &mut bars);
            }
            bars.iter().for_each(ProgressBar::finish_and_clear);
            let _ = live.screen.clear();
            live.rule_rows(plan)
                .iter()
                .for_each(|(row, _)| output::tell(format_args!("{} {}", row.name, row.text)));
        });
        let result = build(live);
        drop(done);
        result
    })
}

struct Live {
    screen: MultiProgress,
    running: Mutex<IndexMap<String, Running>>,
    /// For each rule, its items that wait on the cluster, with Slurm's reasons.
    queued: Mutex<HashMap<String, IndexMap<String, String>>>,
}

struct Running {
    rule: String,
    start: Instant,
    last_seconds: Option<f32>,
    percent: Option<f64>,
    transfer: Option<Transfer>,
}

struct Row {
    name: String,
    /// From 0 to 1, if the row has a bar.
    share: Option<f64>,
    text: String,
}

impl Observer for Live {
    fn queued(&self, node: Status, _: &str, reason: &str) {
        let mut queued = self.queued.locked();
        let items = queued.entry(node.rule.to_owned()).or_default();
        items.insert(node.item.unwrap_or_default().to_owned(), reason.to_owned());
    }

    fn delayed(&self, why: &str) {
        let _ = self.screen.println(Plain(why).to_string());
    }

    fn started(&self, node: Status, _: &str, last_seconds: Option<f32>) {
        self.forget(node);
        let running = Running {
            rule: node.rule.to_owned(),
            start: Instant::now(),
            last_seconds,
            percent: None,
            transfer: None,
        };
        self.running.locked().insert(node.to_string(), running);
    }

    fn progressed(&self, node: Status, percent: f64) {
        self.running
            .locked()
            .entry(node.to_string())
            .and_modify(|running| running.percent = Some(percent));
    }

    fn transferred(&self, node: Status, transfer: Transfer) {
        self.running
            .locked()
            .entry(node.to_string())
            .and_modify(|running| running.transfer = Some(transfer));
    }

    fn repeating(&self, node: Status, why: &str) {
        self.forget(node);
        let _ = self
            .screen
            .println(Plain(format_args!("repeating {node}: {why}")).to_string());
    }

    fn ended(&self, node: Status) {
        self.forget(node);
        if let Some(Outcome::Failed(failure)) = node.outcome {
            let _ = self
                .screen
                .println(Plain(format_args!("failed {node}: {}", failure.error)).to_string());
        }
    }
}

impl Running {
    /// By its own word, or else by how long it took last time.
    fn row(&self, name: &str) -> Row {
        let elapsed = self.start.elapsed();
        let by_time = self
            .last_seconds
            .map(|seconds| elapsed.as_secs_f64() / f64::from(seconds))
            .filter(|share| *share < 1.0);
        let share = self
            .percent
            .map(|percent| percent / 100.0)
            .filter(|share| *share > 0.0)
            .or(by_time);
        let left = share.and_then(|share| {
            Duration::try_from_secs_f64((elapsed.as_secs_f64() * (1.0 - share) / share).ceil()).ok()
        });
        let mut text = match share.zip(left) {
            Some((share, left)) => format!(
                "{:>3.0}%  {} left",
                share * 100.0,
                humantime::format_duration(left)
            ),
            None => format!(
                "running for {}",
                humantime::format_duration(Duration::from_secs(elapsed.as_secs()))
            ),
        };
        if let Some(transfer) = self.transfer {
            text += &format!("  {}", bytes_and_rate(transfer));
        }
        // Items often differ only at their end.
        let mut name: Vec<char> = Plain(name).to_string().chars().collect();
        if name.len() > NAME_WIDTH {
            name.splice(NAME_WIDTH / 2..name.len() + 1 - NAME_WIDTH / 2, ['…']);
        }
        let name = String::from_iter(name);
        Row {
            name: format!(
                "  {}",
                console::pad_str(&name, NAME_WIDTH, console::Alignment::Left, Some("…"))
            ),
            share: Some(share.unwrap_or(0.0)),
            text,
        }
    }
}

impl Live {
    fn forget(&self, node: Status) {
        self.running.locked().shift_remove(&node.to_string());
        if let Some(items) = self.queued.locked().get_mut(node.rule) {
            items.swap_remove(node.item.unwrap_or_default());
        }
    }

    /// How many of a rule's nodes wait on the cluster, and why.
    fn queue_of(&self, rule: &str) -> Option<String> {
        let queued = self.queued.locked();
        let items = queued.get(rule)?;
        let reason = match items.last()?.1.as_str() {
            "" => String::new(),
            reason => format!(" ({})", Plain(reason)),
        };
        Some(format!("  {} in Slurm's queue{reason}", items.len()))
    }

    /// A row for each rule, and whether that rule is over.
    fn rule_rows(&self, plan: &Plan) -> Vec<(Row, bool)> {
        let statuses: Vec<Status> = plan.statuses().collect();
        let rules: Vec<&[Status]> = statuses
            .chunk_by(|a, b| std::ptr::eq(a.rule, b.rule))
            .collect();
        let width = rules
            .iter()
            .map(|nodes| console::measure_text_width(nodes[0].rule))
            .max()
            .unwrap_or(0);
        let running: Vec<String> = self
            .running
            .locked()
            .values()
            .map(|running| running.rule.clone())
            .collect();
        let row = |nodes: &&[Status]| {
            let rule = nodes[0].rule;
            let count = |state: &str| nodes.iter().filter(|node| node.state() == state).count();
            let ended = nodes.iter().filter(|node| node.outcome.is_some()).count();
            let state = match nodes[0].outcome {
                _ if running.iter().any(|name| name == rule) => style("running".to_owned()).cyan(),
                _ if ended < nodes.len() => match plan.holding_up(rule).as_slice() {
                    [] => style("queued".to_owned()).dim(),
                    rules => style(output::waiting_for(rules)).dim(),
                },
                _ if count("failed") > 0 => style("failed".to_owned()).red(),
                _ if nodes
                    .iter()
                    .any(|node| matches!(node.outcome, Some(Outcome::Blocked(None)))) =>
                {
                    style("stopped".to_owned()).yellow()
                }
                _ if count("blocked") > 0 => style("blocked".to_owned()).yellow(),
                Some(Outcome::Waiting(inputs)) => style(output::waiting_for(inputs)).dim(),
                _ => style("finished".to_owned()).green(),
            };
            let detail = match (nodes[0].item, nodes[0].outcome) {
                (Some(_), _) if ended < nodes.len() => format!("  {ended}/{}", nodes.len()),
                (Some(_), _) => format!(
                    "  {}",
                    output::counts(Status::count(nodes.iter().copied(), 0))
                ),
                (None, Some(Outcome::Fresh(_))) => "  fresh".to_owned(),
                (None, Some(Outcome::Ran(ran))) => format!(
                    "  {}",
                    output::duration(
                        Duration::try_from_secs_f32(ran.seconds()).unwrap_or_default()
                    )
                ),
                _ => String::new(),
            };
            let name =
                console::pad_str(rule, width + 1, console::Alignment::Left, None).into_owned();
            (
                Row {
                    name,
                    share: None,
                    text: format!(
                        "{}{detail}{}",
                        state.for_stderr(),
                        self.queue_of(rule).unwrap_or_default()
                    ),
                },
                ended == nodes.len(),
            )
        };
        rules.iter().map(row).collect()
    }

    /// As many rows as the terminal has room for; rules that are over go first.
    fn rows(&self, plan: &Plan) -> Vec<Row> {
        let room = usize::from(Term::stderr().size().0)
            .saturating_sub(2)
            .max(2);
        let nodes: Vec<Row> = self
            .running
            .locked()
            .iter()
            .take(room / 2)
            .map(|(name, running)| running.row(name))
            .collect();
        let mut rules = self.rule_rows(plan);
        let mut excess = (rules.len() + nodes.len()).saturating_sub(room);
        rules.retain(|(_, is_over)| {
            let is_dropped = *is_over && excess > 0;
            excess -= usize::from(is_dropped);
            !is_dropped
        });
        rules
            .into_iter()
            .map(|(row, _)| row)
            .take(room - nodes.len())
            .chain(nodes)
            .collect()
    }

    fn draw(&self, rows: &[Row], bars: &mut Vec<ProgressBar>) {
        const STEPS: u64 = 1000;
        let has_room = Term::stderr().size().1 >= 70;
        bars.drain(rows.len().min(bars.len())..)
            .for_each(|bar| self.screen.remove(&bar));
        bars.resize_with(rows.len(), || self.screen.add(ProgressBar::new(STEPS)));
        for (row, bar) in rows.iter().zip(bars.iter()) {
            // A row that wraps could not be drawn over.
            let template = if row.share.is_some() && has_room {
                "{prefix} [{bar:16}] {wide_msg}"
            } else {
                "{prefix} {wide_msg}"
            };
            bar.set_style(
                ProgressStyle::with_template(template)
                    .unwrap_or_else(|_| ProgressStyle::default_bar())
                    .progress_chars("=> "),
            );
            bar.set_prefix(row.name.clone());
            bar.set_position((row.share.unwrap_or(0.0) * STEPS as f64) as u64);
            bar.set_message(row.text.clone());
        }
        // The updates above come too fast to be drawn one by one.
        bars.last().inspect(|bar| bar.force_draw());
    }
}
