//! Turns a written trip into trips of the model, which have one route, one list of platforms and
//! one list of times on all their days.

use std::ops::Range;

use bytemuck::{Pod, cast_slice};
use smallvec::SmallVec;

use super::Master;
use super::day_set::{ByDay, DaySet};
use super::journey::{Journey, Section, TripKey};
use super::line::MINUTES_PER_DAY;
use super::problems::Log;
use super::times::{Run, Timing};
use super::tracks;
use crate::transit::model::lists::{Distinct, Ids, ListsBuf};
use crate::transit::model::{Call, Maybe, Text, Times};
use crate::transit::report::Problem;

/// The most stop times that one block of text may expand to. Trips with the highest possible
/// number of repetitions stay below it.
pub const MAX_CALLS: usize = 2_000_000;
/// The most times that one block may look at a stop or a rule to tell days apart.
const MAX_CHECKS: usize = 25 * MAX_CALLS;
/// Parts the administration, the category and the line in the key of a route.
pub const ROUTE_SEPARATOR: &str = "\n";

/// A trip of the model. Its numbers are those of the lists in [`Legs`].
pub struct Leg {
    /// The place of the written trip in its block.
    pub journey: u32,
    pub key: TripKey,
    pub route: u32,
    pub days: u32,
    pub calls: u32,
    /// They count from `start`.
    pub times: u32,
    pub start: i32,
    pub headsign: Text,
    pub direction: Maybe,
    /// The vehicle of the leg before goes on as this one.
    pub is_continuation: bool,
}

/// The legs of one block of text.
#[derive(Default)]
pub struct Legs {
    pub legs: Vec<Leg>,
    pub routes: Ids,
    /// The line of the first trip of each route.
    pub route_lines: Vec<u64>,
    pub days: Distinct<u64>,
    pub calls: ListsBuf<Call>,
    pub times: ListsBuf<Times>,
    call_count: usize,
    checks: usize,
    new_calls: Vec<Call>,
    new_times: Vec<Times>,
}

/// Sections in a row with one trip number and one route.
struct Stretch<'a> {
    sections: Range<usize>,
    key: TripKey,
    route: u32,
    tracks: &'a [tracks::Rule<'a>],
}

/// What sets the days of a run apart, beside its times.
#[derive(PartialEq)]
struct Variant {
    platforms: Vec<Option<u32>>,
    /// Whether each link to another trip holds. Those of the model hold whenever both trips run.
    links: SmallVec<[bool; 8]>,
}

/// A written trip, on the days when it covers these sections and no adjoining one.
struct Part<'a> {
    journey: &'a Journey<'a>,
    place: u32,
    sections: Range<usize>,
    stretches: SmallVec<[Stretch<'a>; 2]>,
    master: &'a Master<'a>,
}

impl Legs {
    /// Adds the trip that begins on `line`. Gives false if the block grows past its limits.
    #[must_use]
    pub fn add(
        &mut self,
        journey: &Journey,
        place: u32,
        line: u64,
        master: &Master,
        log: &mut Log,
    ) -> bool {
        let mut reported: Vec<Problem> = Vec::new();
        let mut report = |problem, line| {
            if !reported.contains(&problem) {
                reported.push(problem);
                log.problems.add(problem, log.file, line, "");
            }
        };
        for (sections, days) in parts(journey) {
            let part = Part {
                journey,
                place,
                stretches: self.stretches(journey, sections.clone(), line, master),
                sections,
                master,
            };
            for repetition in 0..=journey.repetitions {
                let run = Run {
                    halts: &journey.halts[part.sections.start..=part.sections.end],
                    delay: repetition * journey.interval,
                    zones: master.zones,
                };
                let variants = ByDay::group(&days, |day, alike| {
                    part.variant(run.delay, day, alike, &mut self.checks)
                });
                for (variant, days) in &variants.0 {
                    for (timing, days) in &run.timings(days, &mut report).0 {
                        self.add_run(&part, variant, timing, days);
                    }
                    if self.call_count > MAX_CALLS || self.checks > MAX_CHECKS {
                        return false;
                    }
                }
            }
        }
        true
    }

    fn stretches<'a>(
        &mut self,
        journey: &Journey,
        sections: Range<usize>,
        line: u64,
        master: &'a Master,
    ) -> SmallVec<[Stretch<'a>; 2]> {
        // Sections that one note covers share its very text, so most need no comparing.
        let same = |a: &str, b: &str| std::ptr::eq(a, b) || a == b;
        let is_alike = |a: &Section, b: &Section| {
            a.key == b.key && same(a.category, b.category) && same(a.line, b.line)
        };
        let mut end = sections.start;
        let stretches = journey.sections[sections].chunk_by(is_alike).map(|alike| {
            let (
                Section {
                    key,
                    category,
                    line: name,
                    ..
                },
                start,
            ) = (alike[0], end);
            end += alike.len();
            let route = [key.administration(), category, name].join(ROUTE_SEPARATOR);
            let route = self.routes.number(route);
            if route as usize == self.route_lines.len() {
                self.route_lines.push(line);
            }
            Stretch {
                sections: start..end,
                key,
                route,
                tracks: master.tracks.of_trip(key),
            }
        });
        stretches.collect()
    }

    fn add_run(&mut self, part: &Part, variant: &Variant, timing: &Timing, days: &DaySet) {
        let (halts, offset) = (&part.journey.halts, part.sections.start);
        let days = self.days.number(days.earlier(timing.days_earlier).words());
        let mut is_continuation = false;
        for stretch in &part.stretches {
            let Range {
                start: first,
                end: last,
            } = stretch.sections;
            let headsign = part.headsign(first);
            self.call_count += last + 1 - first;
            self.new_calls.clear();
            self.new_times.clear();
            for (position, halt) in (first..).zip(&halts[first..=last]) {
                let Some(stop) = variant.platforms[position - offset] else {
                    continue;
                };
                let here = if position < last {
                    part.headsign(position)
                } else {
                    headsign
                };
                self.new_calls.push(Call {
                    stop,
                    headsign: if here == headsign {
                        Text::default()
                    } else {
                        here
                    },
                    pickup: halt.pickup,
                    drop_off: halt.drop_off,
                    ..Call::default()
                });
                self.new_times.push(timing.times[position - offset]);
            }
            let [first_times, .., last_times] = &mut self.new_times[..] else {
                is_continuation = false;
                continue;
            };
            (first_times.arrival, last_times.departure) =
                (first_times.departure, last_times.arrival);
            let start = first_times.departure;
            for times in &mut self.new_times {
                times.arrival -= start;
                times.departure -= start;
            }
            self.legs.push(Leg {
                journey: part.place,
                key: stretch.key,
                route: stretch.route,
                days,
                calls: push_unless_last(&mut self.calls, &self.new_calls),
                times: push_unless_last(&mut self.times, &self.new_times),
                start,
                headsign,
                direction: part.journey.sections[first].direction,
                is_continuation,
            });
            is_continuation = true;
        }
    }
}

impl Part<'_> {
    /// The variant on one day. Narrows `alike` to the days that every rule treats the same.
    fn variant(&self, delay: i32, day: i32, alike: &mut DaySet, checks: &mut usize) -> Variant {
        *checks += self.sections.len();
        // Tracks and links go by the calendar day of the call.
        let mut holds = |days: &DaySet, time: i32| {
            if std::ptr::eq(days, &self.master.calendar.always) {
                return true;
            }
            *checks += 1;
            if *checks > MAX_CHECKS {
                // The set is about to be refused, and this ends the search.
                return true;
            }
            let later = time / MINUTES_PER_DAY;
            let holds = days.contains(day + later);
            alike.keep(days, later, holds);
            holds
        };
        let mut variant = Variant {
            platforms: Vec::with_capacity(self.sections.len() + 1),
            links: SmallVec::new(),
        };
        for stretch in &self.stretches {
            let Range { start, end } = stretch.sections;
            let halts = &self.journey.halts;
            let departures = halts[start..end]
                .iter()
                .map(|halt| (halt.stop, halt.departure));
            let (last_stop, arrival) = (halts[end].stop, halts[end].arrival);
            let terminus = (end == self.sections.end).then_some((last_stop, arrival));
            for (stop, time) in departures.chain(terminus) {
                variant.platforms.push(stop.map(|stop| {
                    if stretch.tracks.is_empty() {
                        return stop;
                    }
                    let mut rules = tracks::at_call(stretch.tracks, stop, time + delay);
                    let rule = rules.find(|rule| holds(rule.days, time + delay));
                    rule.map_or(stop, |rule| rule.platform)
                }));
            }
            if self.master.links.concerns(stretch.key) {
                for halt in &halts[start + 1..=end] {
                    let rules = self.master.links.days_after(stretch.key, halt.stop);
                    variant
                        .links
                        .extend(rules.map(|days| holds(days, halt.arrival + delay)));
                }
            }
        }
        variant
    }

    #[inline]
    fn headsign(&self, section: usize) -> Text {
        let section = &self.journey.sections[section];
        section.headsign.unwrap_or_else(|| {
            let last = self.journey.halts[section.bound_for.min(self.sections.end)];
            let name = |stop: u32| self.master.stops.names[stop as usize];
            last.stop.map(name).unwrap_or_default()
        })
    }
}

/// Repetitions share their lists. Other equal lists are left for the model to find.
fn push_unless_last<T: Pod>(lists: &mut ListsBuf<T>, list: &[T]) -> u32 {
    let last = lists.view().numbers().next_back();
    let is_same =
        |last: &u32| cast_slice::<T, u8>(lists.view().get(*last)) == cast_slice::<T, u8>(list);
    last.filter(is_same)
        .unwrap_or_else(|| lists.push(list.iter().copied()))
}

/// Each longest row of sections that runs on some days, with those days.
fn parts<'a>(journey: &'a Journey) -> impl Iterator<Item = (Range<usize>, DaySet)> + 'a {
    let days_of = |section: usize| journey.days.get(section)?.as_deref();
    let differs = move |section: &usize| match (days_of(section.wrapping_sub(1)), days_of(*section))
    {
        (Some(a), Some(b)) => !std::ptr::eq(a, b),
        _ => true,
    };
    let count = journey.days.len();
    (0..count).filter(differs).flat_map(move |start| {
        let mut running = days_of(start).cloned().unwrap_or_default();
        if let Some(before) = days_of(start.wrapping_sub(1)) {
            running = running.without(before);
        }
        let ends = (start + 1..=count).filter(differs).map_while(move |end| {
            let goes_on = days_of(end)
                .map(|next| running.and(next))
                .unwrap_or_default();
            let ended = std::mem::replace(&mut running, goes_on);
            (!ended.is_empty()).then(|| (start..end, ended.without(&running)))
        });
        ends.filter(|(_, days)| !days.is_empty())
    })
}
