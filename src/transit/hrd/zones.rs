//! Gives each stop its clock, and each clock the name of an IANA time zone, which HRD lacks.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::calendar::Calendar;
use super::clock::Clock;
use super::files::Files;
use super::offsets::{self, OFFSETS};
use super::problems::*;
use super::stops::Stops;
use crate::transit::model::{Builder, Text, time_zone};
use crate::transit::report::Problems;

/// Zones by the first two digits of a stop number. The first that fits a clock is its name.
#[rustfmt::skip]
const COUNTRIES: &[(u32, &str)] = &[
    (80, "Europe/Berlin"), (81, "Europe/Vienna"), (85, "Europe/Zurich"), (70, "Europe/London"),
    (10, "Europe/Helsinki"), (20, "Europe/Moscow"), (21, "Europe/Minsk"), (22, "Europe/Kyiv"),
    (23, "Europe/Chisinau"), (24, "Europe/Vilnius"), (25, "Europe/Riga"), (26, "Europe/Tallinn"),
    (51, "Europe/Warsaw"), (52, "Europe/Sofia"), (53, "Europe/Bucharest"), (54, "Europe/Prague"),
    (55, "Europe/Budapest"), (60, "Europe/Dublin"), (71, "Europe/Madrid"), (73, "Europe/Athens"),
    (74, "Europe/Stockholm"), (75, "Europe/Istanbul"), (76, "Europe/Oslo"),
    (82, "Europe/Luxembourg"), (83, "Europe/Rome"), (84, "Europe/Amsterdam"),
    (86, "Europe/Copenhagen"), (87, "Europe/Paris"), (88, "Europe/Brussels"), (94, "Europe/Lisbon"),
    (95, "Asia/Jerusalem"), (96, "Asia/Tehran"),
];
/// Elsewhere, publishers number stops freely, so a number alone is no evidence of a zone.
const TRUSTED_COUNTRIES: usize = 3;
const STOPS_PER_COUNTRY: u32 = 100_000;

pub struct Zones {
    /// The first is that of the agencies.
    pub clocks: Vec<Clock>,
    /// The clock of each stop.
    pub of_stop: Vec<u32>,
    pub agency_zone: Text,
}

impl Zones {
    /// Also sets the zone of the stops whose clocks differ from the agencies'.
    pub fn read(
        files: Files,
        calendar: &Calendar,
        stops: &Stops,
        default: Option<&str>,
        feed: &mut Builder,
        problems: &mut Problems,
    ) -> Result<Self> {
        let regions = offsets::read(files, calendar, problems)?;
        let file = files.find(&OFFSETS).map_or("ZEITVS", |file| &file.name);
        let numbers = || stops.numbers.iter().copied();
        let region_of = |stop| (regions.partition_point(|it| it.first_stop <= stop)).checked_sub(1);
        let mut groups = BTreeMap::new();
        for stop in numbers() {
            let group = groups.entry((region_of(stop), stop / STOPS_PER_COUNTRY));
            *group.or_insert(0) += 1;
        }

        let mut default = default;
        if default.is_none() && groups.keys().any(|(region, _)| region.is_none()) {
            let countries = numbers().map(|stop| (stop / STOPS_PER_COUNTRY, 1));
            // Numbers below 1000000 are local, and name no country.
            let usual = commonest(countries.filter(|(country, _)| *country >= 10));
            let zone = zone_of(&COUNTRIES[..TRUSTED_COUNTRIES], usual).with_context(|| {
                format!(
                    "{file} is missing or leaves stops out, so their time zone is unknown; \
                     set this feed's `timezone` option, such as \"Europe/Berlin\""
                )
            })?;
            problems.add(ZONE_OF_COUNTRY, file, 0, zone);
            default = Some(zone);
        }

        let mut names = Names::new(calendar);
        let mut of_region = BTreeMap::new();
        for in_region in Vec::from_iter(&groups).chunk_by(|a, b| a.0.0 == b.0.0) {
            let index = in_region[0].0.0;
            let countries = in_region
                .iter()
                .map(|((_, country), count)| (*country, **count));
            let usual = zone_of(COUNTRIES, commonest(countries.filter(|it| it.0 >= 10)));
            let clock = match index {
                Some(index) => regions[index].clock.clone(),
                None => names.clock(default.unwrap_or_default())?.clone(),
            };
            let (name, distance) = names.nearest(&clock, default.into_iter().chain(usual));
            if let Some(region) = index.map(|index| &regions[index]) {
                if distance > 0 {
                    problems.add(ODD_ZONE, file, region.line, &name);
                }
                if region.is_outdated {
                    problems.add(OLD_SEASONS, file, region.line, "");
                }
            }
            of_region.insert(index, (clock, name));
        }

        let counts = groups
            .iter()
            .map(|((region, _), count)| (&of_region[region].1, *count));
        let home = commonest(counts).context("it has no stops")?;
        let mut zones = Self {
            clocks: vec![names.clock(home)?.clone()],
            of_stop: Vec::new(),
            agency_zone: feed.text(home),
        };
        let mut places = BTreeMap::new();
        for (region, (clock, name)) in &of_region {
            let is_abroad = *names.clock(name)? != zones.clocks[0];
            let zone = feed.text(if is_abroad { name } else { "" });
            let is_home = *clock == zones.clocks[0];
            places.insert(
                *region,
                (
                    if is_home {
                        0
                    } else {
                        zones.clocks.len() as u32
                    },
                    zone,
                ),
            );
            zones.clocks.extend((!is_home).then(|| clock.clone()));
        }
        for (number, stop) in numbers().zip(&mut feed.stops) {
            let (clock, zone) = places[&region_of(number)];
            zones.of_stop.push(clock);
            stop.zone = zone;
        }
        Ok(zones)
    }
}

fn zone_of(countries: &[(u32, &'static str)], country: Option<u32>) -> Option<&'static str> {
    let found = countries.iter().find(|(code, _)| Some(*code) == country);
    found.map(|(_, zone)| *zone)
}

/// The value with the highest total count; of equals, the least.
fn commonest<T: Ord>(counted: impl Iterator<Item = (T, u32)>) -> Option<T> {
    let mut totals = BTreeMap::new();
    counted.for_each(|(value, count)| *totals.entry(value).or_insert(0) += count);
    let most = totals.into_iter().min_by_key(|(_, count)| Reverse(*count));
    most.map(|(value, _)| value)
}

/// The clocks of IANA zones, each loaded when it is first needed.
struct Names<'a> {
    calendar: &'a Calendar,
    clocks: BTreeMap<String, Option<Clock>>,
}

impl<'a> Names<'a> {
    fn new(calendar: &'a Calendar) -> Self {
        let clocks = BTreeMap::new();
        Self { calendar, clocks }
    }

    fn clock(&mut self, name: &str) -> Result<&Clock> {
        let load = || Some(Clock::of_zone(&time_zone(name)?, self.calendar));
        let clock = self.clocks.entry(name.to_owned()).or_insert_with(load);
        clock
            .as_ref()
            .with_context(|| format!("unknown time zone {name:?}"))
    }

    /// The zone that is most like `clock`, and its distance from it.
    fn nearest<'b>(
        &mut self,
        clock: &Clock,
        likely: impl Iterator<Item = &'b str>,
    ) -> (String, u64) {
        let countries = COUNTRIES.iter().map(|(_, zone)| *zone);
        let fixed = (-14..=12).map(|hours| format!("Etc/GMT{hours:+}"));
        let (calendar, mut best) = (self.calendar, (String::new(), u64::MAX));
        for name in likely.chain(countries).map(str::to_owned).chain(fixed) {
            let distance = self.clock(&name).map(|it| it.distance(clock, calendar));
            match distance {
                Ok(0) => return (name, 0),
                Ok(distance) if distance < best.1 => best = (name, distance),
                _ => {}
            }
        }
        best
    }
}
