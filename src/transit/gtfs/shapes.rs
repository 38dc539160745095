//! shapes.txt, read on all cores.

use anyhow::Result;

use super::problems::*;
use super::sheet::{Files, Layout};
use super::{Loader, values};
use crate::formats::table::Rows;
use crate::transit::model::lists::Ids;
use crate::transit::model::{Distance, Shape, ShapePoint};
use crate::transit::report::Problems;

pub const SHAPES: Layout<5> = Layout {
    file: "shapes.txt",
    is_required: false,
    columns: [
        "shape_id",
        "shape_pt_lat",
        "shape_pt_lon",
        "shape_pt_sequence",
        "shape_dist_traveled",
    ],
    required_columns: 4,
};

#[derive(Clone, Copy)]
struct Numbered {
    sequence: u32,
    line: u32,
    point: ShapePoint,
}

/// The rows of each shape, in file order.
#[derive(Default)]
pub(super) struct Shapes {
    ids: Ids,
    rows: Vec<Vec<Numbered>>,
}

impl Shapes {
    fn rows_of(&mut self, id: &[u8]) -> &mut Vec<Numbered> {
        let shape = self.ids.number(id) as usize;
        if shape == self.rows.len() {
            self.rows.push(Vec::new());
        }
        &mut self.rows[shape]
    }
}

#[inline]
pub fn distance(cell: &str) -> Distance {
    values::decimal(cell).map_or_else(Distance::default, |it| Distance::new(it as f32))
}

/// The number and the point in a row.
pub fn point([id, lat, lon, sequence, travelled]: [&str; 5]) -> Option<(u32, ShapePoint)> {
    let point = ShapePoint {
        position: values::position(lat, lon).filter(|_| !id.is_empty())?,
        distance: distance(travelled),
    };
    Some((values::number(sequence)?, point))
}

pub(super) fn read(files: Files, problems: &mut Problems) -> Result<Shapes> {
    let mut all = Shapes::default();
    files.open(&SHAPES, problems, |table, columns, problems| {
        let parse = |mut rows: Rows| {
            let (mut shapes, mut problems) = (Shapes::default(), Problems::default());
            while let Some(row) = rows.next_row() {
                let (cells, mut line) = columns.read(row, &mut problems);
                if let Some((sequence, point)) = line.need(point(cells), BAD_POINT, cells[0]) {
                    shapes.rows_of(cells[0].as_bytes()).push(Numbered {
                        sequence,
                        line: line.number as u32,
                        point,
                    });
                }
            }
            (shapes, problems)
        };
        table.parse_in_parallel(parse, |(shapes, found)| {
            problems.merge(found);
            for (shape, rows) in (0..).zip(shapes.rows) {
                let earlier = all.rows_of(shapes.ids.view().get(shape));
                earlier.extend_from_slice(&rows);
            }
            Ok(())
        })
    })?;
    Ok(all)
}

impl Loader<'_> {
    pub(super) fn add_shapes(&mut self, shapes: Shapes, problems: &mut Problems) {
        for (index, mut rows) in (0..).zip(shapes.rows) {
            let (id, count) = (shapes.ids.view().text(index), rows.len());
            rows.sort_by_key(|row| row.sequence);
            rows.dedup_by(|later, earlier| {
                let is_repeat = later.sequence == earlier.sequence;
                if is_repeat {
                    problems.add(DUPLICATE, SHAPES.file, later.line.into(), id);
                }
                is_repeat
            });
            let shape = Shape {
                id: self.feed.text(id),
                has_repeats: (rows.len() < count).into(),
            };
            self.feed.add_shape(shape, rows.iter().map(|row| row.point));
        }
        self.shapes = shapes.ids;
    }
}
