//! `mimport query departures`: what leaves a stop on one day.

use std::io::{self, Write};

use anyhow::Result;
use jiff::civil::Date;

use super::Global;
use crate::cli::output::{self, Plain};
use crate::engine::Error;
use crate::transit::schedule::{Departure, SCHEDULE_FILE, Schedule, UnknownStop};

#[derive(clap::Args)]
pub struct Args {
    /// `feed:id`, an id or a name; a station includes its platforms
    #[arg(allow_negative_numbers = true)]
    stop: String,
    /// The calendar day at the stop [default: today]
    #[arg(long, value_name = "YYYY-MM-DD")]
    date: Option<Date>,
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let folder = global.built_folder("schedule", None)?;
    let schedule = Schedule::open(&folder.join(SCHEDULE_FILE))?;
    let date = args
        .date
        .unwrap_or_else(|| jiff::ZonedDateTime::now().date());
    let departures = schedule.departures(&args.stop, date);
    let departures = departures.map_err(|error| match error.is::<UnknownStop>() {
        true => Error::config(Plain(error).to_string()).into(),
        false => error,
    })?;
    if departures.is_empty() {
        let feed = schedule.feed(schedule.find_stops(&args.stop)?[0].0)?;
        let (name, service) = (feed.name(), feed.info.service);
        global.inform(format!(
            "no departures on {date}; the feed {name} covers {service}"
        ));
    }
    if global.json {
        output::print_json(&departures)?;
    } else if !departures.is_empty() {
        output::print(|out| print_table(&departures, out))?;
    }
    Ok(())
}

fn print_table(departures: &[Departure], out: &mut impl Write) -> io::Result<()> {
    // The offset matters only where clocks change, or stops lie in different zones.
    let offset = departures[0].time.offset();
    let format = match departures.iter().all(|it| it.time.offset() == offset) {
        true => "%H:%M:%S",
        false => "%H:%M:%S%:z",
    };
    let times = departures
        .iter()
        .map(|it| it.time.strftime(format).to_string());
    let times: Vec<String> = times.collect();
    let mut rows = vec![["Time", "Route", "Headsign", "Platform", "Stop", "Trip"]];
    let timed = times.iter().zip(departures);
    rows.extend(
        timed.map(|(time, it)| [time, it.route, it.headsign, it.platform, &it.stop, &it.trip]),
    );
    let widths: [usize; 5] = std::array::from_fn(|column| {
        let width = |row: &[&str; 6]| row[column].chars().count();
        let widest = rows[1..].iter().map(width).max().filter(|width| *width > 0);
        widest.map_or(0, |widest| widest.max(width(&rows[0])).min(60))
    });
    let mut line = String::new();
    for row in &rows {
        line.clear();
        for (cell, width) in row.iter().zip(widths).filter(|(_, width)| *width > 0) {
            line.push_str(cell);
            let padding = width.saturating_sub(cell.chars().count()) + 2;
            line.extend(std::iter::repeat_n(' ', padding));
        }
        line.push_str(row[5]);
        writeln!(out, "{}", Plain(&line))?;
    }
    Ok(())
}
