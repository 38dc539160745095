//! transfers.txt.

use anyhow::Result;
use foldhash::HashSet;

use super::problems::*;
use super::sheet::{Layout, Line};
use super::{Loader, values};
use crate::transit::model::{Maybe, Transfer, TransferEnd};
use crate::transit::report::Problem;

pub const TRANSFERS: Layout<8> = Layout {
    file: "transfers.txt",
    is_required: false,
    columns: [
        "from_stop_id",
        "to_stop_id",
        "from_route_id",
        "to_route_id",
        "from_trip_id",
        "to_trip_id",
        "transfer_type",
        "min_transfer_time",
    ],
    required_columns: 0,
};

/// The type of a row, if it has the ids that this type needs.
pub fn kind(cells: [&str; 8], line: &mut Line) -> Option<u8> {
    let (stops, trips) = (&cells[..2], &cells[4..6]);
    let kind = line.code(cells[6], 5).unwrap_or_default();
    let needs_trips = kind >= 4 || (kind == 0 && stops.contains(&""));
    line.has(if needs_trips { trips } else { stops })
        .then_some(kind)
}

/// What a cell refers to: the default if it is empty, and nothing if that is unknown.
fn link(id: &str, found: Option<u32>, problem: Problem, line: &mut Line) -> Option<Maybe> {
    match id {
        "" => Some(Maybe::default()),
        _ => line.need(found, problem, id).map(Maybe::some),
    }
}

impl Loader<'_> {
    pub(super) fn read_transfers(&mut self, find_trip: impl Fn(&str) -> Option<u32>) -> Result<()> {
        let parse = |cells: [&str; 8], line: &mut Line| {
            let kind = kind(cells, line)?.into();
            let mut end = |side: usize| {
                let [stop, route, trip] = [0, 2, 4].map(|column| cells[column + side]);
                Some(TransferEnd {
                    stop: link(stop, self.stops.find(stop), UNKNOWN_STOP, line)?,
                    route: link(route, self.routes.find(route), UNKNOWN_ROUTE, line)?,
                    trip: link(trip, find_trip(trip), UNKNOWN_TRIP, line)?,
                })
            };
            let (from, to) = (end(0)?, end(1)?);
            let seconds = link(cells[7], values::number(cells[7]), BAD_VALUE, line);
            Some(Transfer {
                from,
                to,
                kind,
                seconds: seconds.unwrap_or_default(),
            })
        };
        let mut keys = HashSet::default();
        let read = |cells: [&str; 8], line: &mut Line| {
            if let Some(transfer) = parse(cells, line) {
                match keys
                    .insert([transfer.from, transfer.to].map(|it| [it.stop, it.route, it.trip]))
                {
                    true => self.feed.transfers.push(transfer),
                    false => line.report(DUPLICATE, cells[0]),
                }
            }
            Ok(())
        };
        self.files
            .each_row(&TRANSFERS, &mut self.report.problems, read)
            .map(drop)
    }
}
