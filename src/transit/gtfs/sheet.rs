//! Opens the tables of a feed, and reports what is odd about a file or a row of any of them.

use std::io::Read;

use anyhow::{Result, bail};
use encoding_rs::Encoding;

use super::problems::*;
use super::values;
use crate::formats::archive::{Archive, Member};
use crate::formats::table::{Row, Table};
use crate::transit::model::Day;
use crate::transit::report::{Problem, Problems};

pub type AnyTable<'a> = Table<Box<dyn Read + Send + 'a>>;

/// A feed's files.
#[derive(Clone, Copy)]
pub struct Files<'a> {
    pub archive: &'a Archive,
    pub encoding: &'static Encoding,
}

/// What is asked of a table.
pub struct Layout<const N: usize> {
    pub file: &'static str,
    pub is_required: bool,
    pub columns: [&'static str; N],
    /// How many of the first columns it must have.
    pub required_columns: usize,
}

/// Where a table has the columns of its [`Layout`].
#[derive(Clone, Copy)]
pub struct Columns<const N: usize> {
    file: &'static str,
    positions: [usize; N],
    width: usize,
}

impl Files<'_> {
    pub fn with_table<T>(
        self,
        file: &Member,
        expected: &[&str],
        read: impl FnOnce(AnyTable) -> Result<T>,
    ) -> Result<T> {
        let mut opened = self.archive.open_file(file)?;
        read(Table::new(
            opened.reader()?,
            &file.name,
            self.encoding,
            expected,
        )?)
    }

    /// Calls `read`, unless an optional file is absent or has no rows.
    pub fn open<const N: usize>(
        self,
        layout: &Layout<N>,
        problems: &mut Problems,
        read: impl FnOnce(AnyTable, Columns<N>, &mut Problems) -> Result<()>,
    ) -> Result<()> {
        let name = layout.file;
        let Some(file) = self.archive.find(name) else {
            return Ok(());
        };
        self.with_table(file, &layout.columns, |mut table| {
            let positions = layout.columns.map(|column| table.column(column));
            let mut required = layout
                .columns
                .iter()
                .zip(positions)
                .take(layout.required_columns);
            if let Some((missing, _)) = required.find(|(_, position)| position.is_none()) {
                if !layout.is_required && table.next_row()?.is_none() {
                    return Ok(());
                }
                match table.written_headers().join(", ") {
                    found if found.is_empty() => bail!("{name} is empty"),
                    found => bail!("{name} has no column {missing} (found: {found:.300})"),
                }
            }
            let line = table.header_line();
            let written = positions
                .iter()
                .flatten()
                .map(|it| &table.written_headers()[*it]);
            let mut names = std::iter::once(&file.name).chain(written);
            if let Some(odd) = names.find(|name| name.contains(char::is_uppercase)) {
                problems.add(LETTER_CASE, name, line, odd);
            }
            if let Some(separator) = table.separator().filter(|it| *it != ',') {
                problems.add(SEPARATOR, name, line, &separator.to_string());
            }
            let columns = Columns {
                file: name,
                positions: positions.map(|position| position.unwrap_or(usize::MAX)),
                width: table.headers().len(),
            };
            read(table, columns, problems)
        })
    }

    /// Calls `read` with the layout's cells of each row, and gives the number of rows.
    pub fn each_row<const N: usize>(
        self,
        layout: &Layout<N>,
        problems: &mut Problems,
        mut read: impl FnMut([&str; N], &mut Line) -> Result<()>,
    ) -> Result<u64> {
        let mut count = 0;
        self.open(layout, problems, |mut table, columns, problems| {
            while let Some(row) = table.next_row()? {
                count += 1;
                let (cells, mut line) = columns.read(row, problems);
                read(cells, &mut line)?;
            }
            Ok(())
        })?;
        Ok(count)
    }
}

impl<const N: usize> Columns<N> {
    #[inline(always)]
    pub fn read<'a, 'b>(
        &self,
        row: Row<'a>,
        problems: &'b mut Problems,
    ) -> ([&'a str; N], Line<'b>) {
        let mut line = Line {
            file: self.file,
            number: row.line(),
            problems,
        };
        if row.len() > self.width || row.is_garbled() {
            self.report_odd_cells(row, &mut line);
        }
        let mut cells = [""; N];
        for (cell, position) in cells.iter_mut().zip(self.positions) {
            *cell = row.get(position);
        }
        (cells, line)
    }

    #[cold]
    fn report_odd_cells(&self, row: Row, line: &mut Line) {
        if let Some(extra) = row.cells().skip(self.width).find(|cell| !cell.is_empty()) {
            line.report(EXTRA_CELLS, extra);
        }
        if let Some(garbled) = row.cells().find(|cell| cell.contains('\u{fffd}')) {
            line.report(Problem::BAD_ENCODING, garbled);
        }
    }
}

/// The line that is being read. Its methods parse a cell and report what is wrong with it.
pub struct Line<'a> {
    pub file: &'static str,
    pub number: u64,
    pub problems: &'a mut Problems,
}

impl Line<'_> {
    pub fn report(&mut self, problem: Problem, example: &str) {
        self.problems.add(problem, self.file, self.number, example);
    }

    /// Passes `value` on, and reports if there is none.
    #[inline]
    pub fn need<T>(&mut self, value: Option<T>, problem: Problem, cell: &str) -> Option<T> {
        if value.is_none() {
            self.report(
                if cell.is_empty() {
                    MISSING_VALUE
                } else {
                    problem
                },
                cell,
            );
        }
        value
    }

    /// Whether none of these cells is empty.
    pub fn has(&mut self, cells: &[&str]) -> bool {
        let is_complete = !cells.contains(&"");
        if !is_complete {
            self.report(MISSING_VALUE, "");
        }
        is_complete
    }

    /// A code from 0 to `max`, if the cell has one.
    #[inline]
    pub fn code(&mut self, cell: &str, max: u8) -> Option<u8> {
        if cell.is_empty() {
            return None;
        }
        let code = values::number(cell).filter(|code| *code <= max.into());
        self.need(code, BAD_VALUE, cell).map(|code| code as u8)
    }

    #[inline]
    pub fn time(&mut self, cell: &str) -> Option<i32> {
        match values::strict_time(cell) {
            None if !cell.is_empty() => self.odd_time(cell),
            time => time,
        }
    }

    #[cold]
    fn odd_time(&mut self, cell: &str) -> Option<i32> {
        let time = values::time(cell);
        self.report(time.map_or(BAD_TIME, |_| TIME_SPELLING), cell);
        time
    }

    /// A day, which the cell must have.
    pub fn day(&mut self, cell: &str) -> Option<Day> {
        values::strict_day(cell).or_else(|| {
            let day = self.need(values::day(cell), BAD_DATE, cell)?;
            self.report(DATE_SPELLING, cell);
            Some(day)
        })
    }
}
