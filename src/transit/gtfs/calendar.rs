//! calendar.txt, calendar_dates.txt, and the dates in feed_info.txt.

use anyhow::Result;

use super::problems::*;
use super::sheet::{Layout, Line};
use super::{Loader, values};
use crate::transit::model::{Day, Days, Period};

pub const CALENDAR: Layout<10> = Layout {
    file: "calendar.txt",
    is_required: false,
    columns: [
        "service_id",
        "start_date",
        "end_date",
        "monday",
        "tuesday",
        "wednesday",
        "thursday",
        "friday",
        "saturday",
        "sunday",
    ],
    required_columns: 10,
};

pub const DATES: Layout<3> = Layout {
    file: "calendar_dates.txt",
    is_required: false,
    columns: ["service_id", "date", "exception_type"],
    required_columns: 3,
};

pub const FEED_INFO: Layout<2> = Layout {
    file: "feed_info.txt",
    is_required: false,
    columns: ["feed_start_date", "feed_end_date"],
    required_columns: 0,
};

#[derive(Clone, Copy)]
struct Exception {
    day: Day,
    is_added: bool,
    line: u32,
}

/// The weekly rule in a row of calendar.txt.
pub fn rule(cells: [&str; 10], line: &mut Line) -> Option<Days<'static>> {
    let [id, first, last, weekdays @ ..] = cells;
    line.has(&[id]).then_some(())?;
    let period = Period::new(line.day(first)?, line.day(last)?);
    line.need((!period.is_empty()).then_some(()), BAD_DATE, last)?;
    let mut days = Days {
        period,
        weekdays: 0,
        exceptions: &[],
    };
    for (weekday, cell) in weekdays.into_iter().enumerate() {
        let flag = values::number(cell).filter(|flag| *flag <= 1);
        days.weekdays |= (line.need(flag, BAD_CALENDAR, cell)? as u8) << weekday;
    }
    Some(days)
}

/// The day in a row of calendar_dates.txt, and whether it is added.
pub fn exception([id, date, kind]: [&str; 3], line: &mut Line) -> Option<(Day, bool)> {
    line.has(&[id]).then_some(())?;
    let day = line.day(date)?;
    let code = values::number(kind).filter(|code| [1, 2].contains(code));
    Some((day, line.need(code, BAD_CALENDAR, kind)? == 1))
}

impl Loader<'_> {
    /// Gives the number of rows.
    pub(super) fn read_calendars(&mut self) -> Result<u64> {
        let problems = &mut self.report.problems;
        let mut services: Vec<(Days, Vec<Exception>)> = Vec::new();
        let mut rows = self.files.each_row(&CALENDAR, problems, |cells, line| {
            if let Some(days) = rule(cells, line) {
                match self.services.insert(cells[0]) {
                    Some(_) => services.push((days, Vec::new())),
                    None => line.report(DUPLICATE, cells[0]),
                }
            }
            Ok(())
        })?;
        let no_rule = Days {
            period: Period::EMPTY,
            weekdays: 0,
            exceptions: &[],
        };
        rows += self.files.each_row(&DATES, problems, |cells, line| {
            if let Some((day, is_added)) = exception(cells, line) {
                let service = self.services.number(cells[0]) as usize;
                if service == services.len() {
                    services.push((no_rule, Vec::new()));
                }
                let line = line.number as u32;
                services[service].1.push(Exception {
                    day,
                    is_added,
                    line,
                });
            }
            Ok(())
        })?;

        for (index, (rule, mut listed)) in (0..).zip(services) {
            let id = self.services.view().text(index);
            listed.sort_by_key(|exception| exception.day);
            let mut exceptions = Vec::new();
            for same_day in listed.chunk_by(|a, b| a.day == b.day) {
                let first = same_day[0];
                for other in &same_day[1..] {
                    let agrees = other.is_added == first.is_added;
                    let problem = if agrees { DUPLICATE } else { ADDED_AND_REMOVED };
                    problems.add(problem, DATES.file, other.line.into(), id);
                }
                if same_day.iter().all(|it| it.is_added) != rule.rule_contains(first.day) {
                    exceptions.push(first.day);
                }
            }
            let (id, exceptions) = (self.feed.text(id), &exceptions[..]);
            self.feed.add_service(id, Days { exceptions, ..rule });
        }
        Ok(rows)
    }

    pub(super) fn read_feed_info(&mut self) -> Result<()> {
        let read = |cells: [&str; 2], line: &mut Line| {
            let [first, last] = cells.map(|cell| (!cell.is_empty()).then(|| line.day(cell))?);
            let all = Period::ALL;
            self.feed.info.stated =
                Period::new(first.unwrap_or(all.first), last.unwrap_or(all.last));
            Ok(())
        };
        self.files
            .each_row(&FEED_INFO, &mut self.report.problems, read)
            .map(drop)
    }
}
