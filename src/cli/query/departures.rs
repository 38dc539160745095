//! `mimport query departures`: what leaves a stop on one day.

use std::io::{self, Write};

use anyhow::Result;
use jiff::civil::Date;

use super::{Global, columns};
use crate::cli::output::{self, Plain};
use crate::engine::Error;
use crate::transit::schedule::{Departure, SCHEDULE_FILE, Schedule, UnknownStop};

#[derive(clap::Args)]
pub struct Args {
    /// `feed:id`, an id or a name; a station includes its platforms
    #[arg(allow_negative_numbers = true)]
    stop: String,
    /// The calendar day at the stop [default: today]
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    date: Option<Date>,
}

fn date(text: &str) -> Result<Date, &'static str> {
    text.parse()
        .map_err(|_| "write a day that exists as year, month and day, such as 2030-05-06")
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let folder = global.built_folder("schedule", None)?;
    let schedule = Schedule::open(&folder.join(SCHEDULE_FILE))?;
    let date = args
        .date
        .unwrap_or_else(|| jiff::ZonedDateTime::now().date());
    let departures = schedule.departures(&args.stop, date);
    let departures = departures.map_err(|error| match error.is::<UnknownStop>() {
        true => Error::config(Plain(error).to_string()).hint("give a stop's whole name or its id, as the timetable has them (in GTFS, stops.txt)").into(),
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
    let header = ["Time", "Route", "Headsign", "Platform", "Stop", "Trip"];
    let timed = times.iter().zip(departures);
    let rows =
        timed.map(|(time, it)| [time, it.route, it.headsign, it.platform, &it.stop, &it.trip]);
    columns::print(header, &rows.collect::<Vec<[&str; 6]>>(), out)
}
