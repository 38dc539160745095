//! A feed's `report.json`: what was read, what was kept, and what was wrong.

use jiff::civil::Date;
use serde::Serialize;

/// How many line numbers are kept of each problem.
const MAX_LINES: usize = 5;
const MAX_EXAMPLE_CHARS: usize = 80;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// `GTFS` or `HRD`.
    pub format: &'static str,
    /// The version as which an HRD timetable was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<&'static str>,
    /// The rows read, good or bad.
    #[serde(flatten)]
    pub read: Counts,
    /// The first and last service day with a trip.
    pub first_day: Option<Date>,
    pub last_day: Option<Date>,
    /// What is left after dropping and filtering.
    pub kept: Counts,
    /// Trips that run on no day, or on none in the window. That is normal.
    pub trips_without_days: u64,
    pub problems: Problems,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    pub stops: u64,
    pub routes: u64,
    pub trips: u64,
    pub stop_times: u64,
}

/// A kind of problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    /// Its stable name, such as `unknown-stop`.
    pub code: &'static str,
    /// What is wrong, and what was done about it.
    pub message: &'static str,
}

impl Problem {
    pub const fn new(code: &'static str, message: &'static str) -> Self {
        Self { code, message }
    }

    /// Bytes that did not decode, in any format.
    pub const BAD_ENCODING: Self = Self::new(
        "bad-encoding",
        "bytes that do not decode became U+FFFD; set this feed's `encoding` option, such as \"latin1\"",
    );
}

/// Defines problems from their names, codes and messages.
macro_rules! problems {
    ($($name:ident $code:literal $message:literal)*) => {
        $(pub const $name: Problem = Problem::new($code, $message);)*
    };
}
pub(crate) use problems;

/// All cases of one problem in one file.
#[derive(Debug, Serialize)]
pub struct Cases {
    #[serde(flatten)]
    pub problem: Problem,
    pub file: String,
    pub count: u64,
    /// 0 if the problem is not on any one line.
    pub first_line: u64,
    /// The first few.
    pub lines: Vec<u64>,
    /// The value on the first line.
    pub example: String,
}

/// Problems, sorted by file and code whatever the order in which they are added.
#[derive(Debug, Default, Serialize)]
pub struct Problems(Vec<Cases>);

impl Problems {
    /// Counts one case. `example` is the value at fault, and may be empty.
    #[cold]
    pub fn add(&mut self, problem: Problem, file: &str, line: u64, example: &str) {
        self.add_cases(problem, file, 1, &[line], example);
    }

    /// Adds those that another thread has found.
    pub fn merge(&mut self, other: Self) {
        for it in other.0 {
            self.add_cases(it.problem, &it.file, it.count, &it.lines, &it.example);
        }
    }

    pub fn cases(&self) -> &[Cases] {
        &self.0
    }

    fn add_cases(&mut self, problem: Problem, file: &str, count: u64, lines: &[u64], value: &str) {
        let order = |it: &Cases| (it.file.as_str(), it.problem).cmp(&(file, problem));
        let index = self.0.binary_search_by(order).unwrap_or_else(|index| {
            let cases = Cases {
                problem,
                file: file.to_owned(),
                count: 0,
                first_line: u64::MAX,
                lines: Vec::new(),
                example: String::new(),
            };
            self.0.insert(index, cases);
            index
        });
        let cases = &mut self.0[index];
        cases.count += count;
        for &line in lines {
            if line < cases.first_line {
                cases.first_line = line;
                cases.example = value.chars().take(MAX_EXAMPLE_CHARS).collect();
            }
            if let Err(place @ ..MAX_LINES) = cases.lines.binary_search(&line) {
                cases.lines.insert(place, line);
                cases.lines.truncate(MAX_LINES);
            }
        }
    }
}
