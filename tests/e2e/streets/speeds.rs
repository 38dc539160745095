//! Segment-speed files.

use super::sketch::{CONFIG, Project, Sketch, assert_about, seconds_at};

/// The nodes a to d have the ids 97 to 100.
fn project() -> Project {
    let project = Sketch::new(&["abcd", "e  f"])
        .streets("abcd aefd")
        .project();
    project
        .space
        .write("import.toml", format!("{CONFIG}speeds = 'speeds.csv'"));
    project
}

#[test]
fn speeds_change_one_direction_of_one_segment_for_motor_traffic() {
    let project = project();
    project.space.write("speeds.csv", "").build(&[]);
    project
        .space
        .write("speeds.csv", "98,99,10\n1,2,30\n98,99,50\n");
    assert!(
        project
            .space
            .build(&[])
            .iter()
            .all(|node| node.starts_with("contract/"))
    );
    assert_about(
        project.seconds("car", "a", "d"),
        seconds_at(25.0, 2.0) + seconds_at(50.0, 1.0),
    );
    assert_about(project.seconds("car", "bc", "c"), seconds_at(50.0, 0.5));
    assert_about(project.seconds("car", "d", "a"), seconds_at(25.0, 3.0));
    assert_about(project.seconds("foot", "a", "d"), seconds_at(5.0, 3.0));
}

#[test]
fn zero_closes_a_segment_and_a_rate_steers_without_changing_times() {
    let project = project();
    for (rows, path) in [
        ("98,99,0", "aefd"),
        ("98,99,1", "aefd"),
        ("98,99,1,", "abcd"),
        ("98,99,25,0.1,works", "aefd"),
    ] {
        project
            .space
            .write("speeds.csv", rows)
            .build(&["contract/car"]);
        assert_eq!(project.path("car", "a", "d"), path, "{rows}");
        assert_eq!(project.path("car", "c", "d"), "cd");
    }
}

#[test]
fn a_file_saved_by_a_spreadsheet_gives_the_same() {
    let project = project();
    for rows in [
        "98.0,99.0,37.5",
        "\u{feff}98;99;37,5\r\n;;\r\n",
        "Speeds\n\nFrom\tTo\tSpeed\n98\t99\t37.5\n",
    ] {
        project
            .space
            .write("speeds.csv", rows)
            .build(&["contract/car"]);
        assert_about(project.seconds("car", "b", "c"), seconds_at(37.5, 1.0));
    }
}

#[test]
fn a_bad_row_is_an_error_with_its_line() {
    let space = project().space;
    for (rows, message) in [
        ("98,99,30\n\n98,99,fast", "speeds.csv, line 3: `fast`"),
        ("98,99,-5", "speeds.csv, line 1: `-5`"),
        ("98,99\n98,99,30\n97,98,30", "speeds.csv, line 1"),
        (
            "to_node,from_node,speed\n98,99,30",
            "line 1: put the columns in the order",
        ),
        ("no speeds here", "speeds.csv, line 1"),
    ] {
        space
            .write("speeds.csv", rows)
            .run(&["build", "contract/car"])
            .exits(1)
            .says(message);
    }
}

#[test]
fn a_separator_at_the_end_of_every_row_gets_a_note() {
    let space = project().space;
    let run = space
        .write("speeds.csv", "98,99,1,\n")
        .run(&["build", "contract/car"]);
    run.success().says("has a blank rate");
}
