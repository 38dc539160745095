//! Whatever is in the cells, the feed loads, and its export is clean and gives the same departures.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::options::network;
use super::*;

const CELLS: &[&str] = &[
    "",
    "0",
    "1",
    "2",
    "4",
    "-1",
    "1.0",
    "4294967295",
    "a",
    "d",
    "p",
    "g",
    "t",
    "u",
    "r",
    "q",
    "s",
    "may",
    "x",
    "é",
    "00:00:00",
    "8:05",
    "999:59:59",
    "20260504",
    "99991231",
    "1,2",
    "NaN",
];

fn full() -> Gtfs {
    let transfers =
        "from_stop_id,to_stop_id,transfer_type,from_trip_id,to_trip_id\na,b,2,,\n,,4,t,u";
    let shapes = "shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence\nx,1,1,1\nx,2,2,2";
    network()
        .file(
            "frequencies.txt",
            "trip_id,start_time,end_time,headway_secs\nt,8:00:00,9:00:00,1800",
        )
        .file(
            "calendar_dates.txt",
            "service_id,date,exception_type\ns,20260504,2\nmay,20260604,1",
        )
        .file("transfers.txt", transfers)
        .file("shapes.txt", shapes)
}

proptest! {
    #![proptest_config(crate::support::seeded(150))]

    #[test]
    fn any_cells_load_and_export(
        edits in prop::collection::vec((any::<[Index; 3]>(), select(CELLS), any::<bool>()), 1..12),
        option in select(&["area=", "from=2026-05-04", "until=2026-05-20", "area=10,47,12,49"][..]),
    ) {
        let mut feed = full();
        for ([file, row, column], value, copies) in edits {
            let name = file.get(&Vec::from_iter(feed.0.keys().cloned())).clone();
            let mut rows: Vec<String> = str::from_utf8(&feed.0[&name])?.lines().map(Into::into).collect();
            let row = 1 + row.index(rows.len() - 1);
            if copies {
                rows.push(rows[row].clone());
            }
            let mut cells: Vec<&str> = rows[row].split(',').collect();
            let column = column.index(cells.len());
            if !cells[column].contains('"') {
                cells[column] = value;
            }
            rows[row] = cells.join(",");
            feed = feed.file(&name, &rows.join("\n"));
        }
        // A frequency of a few seconds over many days is valid, but slow to compare.
        prop_assume!(!str::from_utf8(&feed.0["frequencies.txt"])?.contains("999:"));
        feed.load(&["timezone=UTC", option]);
    }
}
