//! The period (ECKDATEN) and the traffic days (BITFELD).

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;

use super::day_set::DaySet;
use super::files::{Files, Kind};
use super::line::{Cell, Line};
use super::problems::*;
use crate::transit::gtfs::values;
use crate::transit::model::{Day, Period};
use crate::transit::report::{Problem, Problems};

pub const PERIOD: Kind = Kind::ragged(&["eckdaten"]);
const BIT_FIELDS: Kind = Kind::ragged(&["bitfeld", "bitfield"]);

const MAX_YEARS: i32 = 30;
/// The number of the period's first day. It is that of its bit in a bit field, and leaves room for
/// trips that belong to an earlier service day.
pub const FIRST_DAY: i32 = 2;
/// How long after the period a trip can still be under way.
pub const DAYS_AFTER: i32 = 42;

/// Numbers the days, and knows the bit fields.
pub struct Calendar {
    pub period: Period,
    every_day: DaySet,
    /// Bit field 0, which also holds while trips are under way after the period.
    pub always: DaySet,
    bit_fields: HashMap<u32, DaySet>,
}

impl Calendar {
    pub fn read(files: Files, problems: &mut Problems) -> Result<Self> {
        let mut calendar = Self {
            period: read_period(files, problems)?,
            every_day: DaySet::default(),
            always: DaySet::default(),
            bit_fields: HashMap::default(),
        };
        calendar.every_day = DaySet::between(FIRST_DAY, calendar.end());
        calendar.always = DaySet::between(0, calendar.end() + DAYS_AFTER);
        files.each_record(&BIT_FIELDS, problems, |line| {
            let number = line.full_number(Cell(0, 6)).ok_or(BAD_BIT_FIELD)?;
            if calendar.bit_field(number).is_ok() {
                return if number == 0 { Ok(()) } else { Err(DUPLICATE) };
            }
            let (days, end) = decode(line.rest(7)).ok_or(BAD_BIT_FIELD)?;
            calendar
                .bit_fields
                .insert(number, days.and(&calendar.every_day));
            // Files written by hand are often one day off.
            match end + 1 < calendar.end() {
                true => Err(SHORT_BIT_FIELD),
                false => Ok(()),
            }
        })?;
        Ok(calendar)
    }

    pub fn day(&self, number: i32) -> Day {
        self.period.first.plus(number - FIRST_DAY)
    }

    pub fn number(&self, day: Day) -> i32 {
        day.0 - self.period.first.0 + FIRST_DAY
    }

    /// The number of the day after the period.
    pub fn end(&self) -> i32 {
        self.number(self.period.last) + 1
    }

    /// The days of the bit field that a cell names. A blank one means every day.
    #[inline]
    pub fn days_in(&self, line: &Line, cell: Cell) -> Result<&DaySet, Problem> {
        let number = match line.aligned(cell).ok_or(BAD_LINE)? {
            "" => 0,
            // Half a number, as at a cut, could name another bit field.
            _ if line.get(Cell(cell.0 + cell.1 - 1, 1)).is_empty() => return Err(BAD_LINE),
            digits => super::line::number(digits).ok_or(BAD_LINE)?,
        };
        self.bit_field(number)
    }

    #[inline]
    pub fn bit_field(&self, number: u32) -> Result<&DaySet, Problem> {
        match number {
            0 => Ok(&self.always),
            _ => self.bit_fields.get(&number).ok_or(UNKNOWN_DAYS),
        }
    }

    /// Those days of a bit field on which a trip can begin.
    pub fn in_period<'a>(&'a self, days: &'a DaySet) -> &'a DaySet {
        if std::ptr::eq(days, &self.always) {
            &self.every_day
        } else {
            days
        }
    }
}

fn read_period(files: Files, problems: &mut Problems) -> Result<Period> {
    let name = &files.require(&PERIOD)?.name;
    let mut lines = Vec::new();
    files.each_record(&PERIOD, problems, |line| {
        if lines.len() < 2 {
            let word = line.text.split_ascii_whitespace().next().unwrap_or("");
            lines.push((line.number, word.to_owned()));
        }
        Ok(())
    })?;
    let day = |index: usize, which: &str| {
        let after = lines.last().map_or(1, |(number, _)| number + 1);
        let (number, text) = lines.get(index).cloned().unwrap_or((after, String::new()));
        let day = values::day(&text).with_context(|| {
            format!("{name} line {number}: expected the {which} day as DD.MM.YYYY, not {text:?}")
        });
        day.map(|day| (number, day))
    };
    let ((_, first), (number, last)) = (day(0, "first")?, day(1, "last")?);
    ensure!(
        first <= last,
        "{name} line {number}: the last day, {last}, is before the first, {first}"
    );
    ensure!(
        last.0 - first.0 <= MAX_YEARS * 366,
        "{name} line {number}: the period from {first} to {last} is longer than {MAX_YEARS} years"
    );
    Ok(Period::new(first, last))
}

/// The days between the two markers `11`, and the number of the day after them.
fn decode(digits: &str) -> Option<(DaySet, i32)> {
    let word = |digits: &[u8]| {
        let mut digits = digits.iter().zip((0..64).step_by(4).rev());
        let word = digits.try_fold(0u64, |word, (digit, shift)| {
            Some(word | u64::from(char::from(*digit).to_digit(16)?) << shift)
        });
        word.map(u64::reverse_bits)
    };
    let words: Option<Vec<u64>> = digits.as_bytes().chunks(16).map(word).collect();
    let bits = DaySet::from_words(words?);
    let bits = bits.earlier(bits.first()?);
    let last = bits.words().len() as i32 * 64 - 1 - bits.words().last()?.leading_zeros() as i32;
    let is_closed = last > FIRST_DAY && bits.contains(last - 1);
    let end = if is_closed { last - 1 } else { last + 1 };
    (bits.contains(1)).then(|| (bits.and(&DaySet::between(FIRST_DAY, end)), end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_lie_between_the_markers() {
        let days = |digits| {
            let (days, end) = decode(digits)?;
            Some((
                days.days().map(|day| day - FIRST_DAY).collect(),
                end - FIRST_DAY,
            ))
        };
        assert_eq!(days("E98"), Some((vec![0, 2], 5)));
        assert_eq!(days("0e980000"), Some((vec![0, 2], 5)));
        assert_eq!(days("C00000000000000000B"), Some((vec![70], 72)));
        for garbled in ["", "000", "A3", "C G3", "Cü"] {
            assert_eq!(days(garbled), None, "{garbled}");
        }
    }
}
