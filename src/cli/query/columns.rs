//! Rows of text in aligned columns.

use std::io::{self, Write};

use crate::cli::output::Plain;

const MAX_WIDTH: usize = 60;

/// Prints the header and the rows, without the columns that are empty throughout.
pub fn print<const N: usize>(
    header: [&str; N],
    rows: &[[impl AsRef<str>; N]],
    out: &mut impl Write,
) -> io::Result<()> {
    let rows = rows.iter().map(|row| row.each_ref().map(AsRef::as_ref));
    let widths: [usize; N] = std::array::from_fn(|column| {
        let width = |row: [&str; N]| row[column].chars().count();
        let widest = rows.clone().map(width).max().filter(|width| *width > 0);
        widest.map_or(0, |widest| widest.max(width(header)).min(MAX_WIDTH))
    });
    let mut line = String::new();
    for row in [header].into_iter().chain(rows) {
        line.clear();
        for (cell, width) in row.iter().zip(widths).filter(|(_, width)| *width > 0) {
            line.push_str(cell);
            let padding = width.saturating_sub(cell.chars().count()) + 2;
            line.extend(std::iter::repeat_n(' ', padding));
        }
        writeln!(out, "{}", Plain(line.trim_end()))?;
    }
    Ok(())
}
