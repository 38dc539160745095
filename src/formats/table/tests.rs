use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn table<'a>(bytes: &'a [u8], expected: &[&str]) -> Result<Table<&'a [u8]>> {
    Table::new(bytes, "t.csv", UTF_8, expected)
}

/// The header and then each row, with `|` between cells.
fn read(bytes: impl AsRef<[u8]>, expected: &[&str]) -> Result<Vec<String>> {
    let mut table = table(bytes.as_ref(), expected)?;
    let mut rows = vec![table.headers().join("|")];
    while let Some(row) = table.next_row()? {
        rows.push(row.cells().collect::<Vec<_>>().join("|"));
    }
    Ok(rows)
}

#[test]
fn ways_of_saving_give_the_same_table() {
    let saved = [
        "name,zoom\nBern,9\nZürich,10\n",
        "\u{feff}\"Name\",\"ZOOM\"\r\n\"Bern\",\"9\"\r\n\"Zürich\",\"10\"",
        "name;zoom\rBern;9\rZürich;10\r",
        "name\tzoom\n \"Bern\"\t9\nZürich\t10\n",
        "name | zoom\nBern | 9\nZürich | 10\n",
        "sep=;\nname;zoom\nBern;9\nZürich;10\n",
        "\n,\n name , \"zoom\" \n  \nBern, \"9\"\n,,\nZürich\u{a0},10\n\n\u{1a}",
        "Cities\nname,zoom\nBern,9\nZürich,10\n",
        "Cities;\nof 2026, by size;\n;\nname;zoom\nBern;9\nZürich;10\n",
        "# cities, by size\nname,zoom\nBern,9\nZürich,10\n",
    ];
    let utf16 = format!("\u{feff}{}", saved[0]);
    let utf16: Vec<u8> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in saved.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        for expected in [&[][..], &["name"], &["zoom", "name", "absent"]] {
            let rows = read(bytes, expected).unwrap();
            let text = String::from_utf8_lossy(bytes);
            assert_eq!(rows, ["name|zoom", "Bern|9", "Zürich|10"], "{text:?}");
        }
    }
}

#[test]
fn a_list_has_no_separator() {
    let rows = read("city\nBern\nWashington, D.C.\n\"a;b\"\nRome\n", &["name"]);
    let expected = ["city", "Bern", "Washington, D.C.", "a;b", "Rome"];
    assert_eq!(rows.unwrap(), expected);
    let rows = read("Cities\nName\nBern\n", &["name"]);
    assert_eq!(rows.unwrap(), ["name", "Bern"]);
    assert_eq!(read("\u{feff}", &[]).unwrap(), [""]);
}

#[test]
fn values_do_not_pass_for_the_header() {
    let rows = read("key,sort\na,name\n", &["name"]);
    assert_eq!(rows.unwrap(), ["key|sort", "a|name"]);
    let rows = read("a;b\n1,5;2,5\n3,5;4,5\n", &[]);
    assert_eq!(rows.unwrap(), ["a|b", "1,5|2,5", "3,5|4,5"]);
    let rows = read("a,b\n1,2,3\n4,5,6\n", &[]);
    assert_eq!(rows.unwrap(), ["a|b", "1|2|3", "4|5|6"]);
}

#[test]
fn lines_are_those_of_an_editor() {
    let text = b"Title\r\n\r\na,b\r\n\"x\r\ny\",1\r\n\r\n5\" nail,\xe9\rz,3";
    let mut table = table(text, &["a"]).unwrap();
    assert_eq!(table.header_line(), 3);
    for expected in [(4, "x\r\ny", false), (7, "5\" nail", true), (8, "z", false)] {
        let row = table.next_row().unwrap().unwrap();
        assert_eq!((row.line(), row.get(0), row.is_garbled()), expected);
        assert_eq!(row.get(2), "");
    }
}

#[test]
fn an_open_quote_or_an_endless_row_is_an_error() {
    let endless = format!("a,b\n1,2\n3,\"{}", "4\n".repeat(MAX_ROW_BYTES));
    for text in ["a,b\n1,2\n3,\"4\n", "a,b\n\n3,\"4\n5,\"6\"\n", &endless] {
        let error = read(text, &[]).unwrap_err().to_string();
        assert_eq!(error, "t.csv line 3: quote is never closed");
    }
    let error = read(format!("a,b\n{}", "x".repeat(2 * MAX_ROW_BYTES)), &[]).unwrap_err();
    assert!(error.to_string().contains("line 2: the row is longer"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_a_csv_writer_wrote_is_read_back_across_blocks(
        rows in prop::collection::vec(["x[a,;\"\n\r é]{0,9}x", "[ab]{0,9}"], 1..9),
        quote_all: bool,
        crlf: bool,
    ) {
        use csv::{QuoteStyle, Terminator};
        let mut writer = csv::WriterBuilder::new()
            .quote_style(if quote_all { QuoteStyle::Always } else { QuoteStyle::Necessary })
            .terminator(if crlf { Terminator::CRLF } else { Terminator::Any(b'\n') })
            .from_writer(Vec::new());
        writer.write_record(["a", "b"]).unwrap();
        let written = || rows.iter().cycle().take(20_000);
        written().for_each(|row| writer.write_record(row).unwrap());
        let text = writer.into_inner().unwrap();

        let (mut expected, mut line) = (written(), 2);
        let parse = |mut rows: Rows| {
            let own = |row: Row| (row.line(), [0, 1].map(|at| row.get(at).to_owned()));
            std::iter::from_fn(|| rows.next_row().map(own)).collect::<Vec<_>>()
        };
        table(&text, &["a", "b"]).unwrap().parse_in_parallel(parse, |rows| {
            for (found_line, row) in rows {
                assert_eq!((found_line, Some(&row)), (line, expected.next()));
                line += 1 + blocks::count_line_ends(row[0].as_bytes());
            }
            Ok(())
        }).unwrap();
        prop_assert_eq!(expected.next(), None);
    }

    #[test]
    fn any_text_gives_rows_or_an_error_with_a_line(
        texts in prop::collection::vec("[a,;\"\n\r \té\u{feff}]{0,30}", 100),
    ) {
        for text in texts {
            if let Err(error) = read(&text, &["a"]) {
                prop_assert!(error.to_string().starts_with("t.csv line "));
            }
        }
    }
}
