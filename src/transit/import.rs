//! From one raw timetable to a feed's folder.
//!
//! ```text
//! feed.raw             the model: a schedule of one feed, and its stop sequences
//! report.json          counts, dates and problems
//! source.zip, source/  a copy of a GTFS source, for the files and columns that the model lacks
//! ```

use std::fs;
use std::io;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::area::Area;
use super::model::{Builder, Feed, Period};
use super::report::{Counts, Problem, Report};
use super::{Options, filter, gtfs, hrd, schedule};
use crate::formats::archive::Archive;
use crate::formats::events::Events;
use crate::formats::kinds::timetable::{self, Found};
use crate::formats::kinds::{Kind, Verdict};

const INNER_ZIP: Problem = Problem::new("inner-zip", "the timetable is a zip inside the input");
const NO_SERVICE: Problem = Problem::new("no-service", "no trip runs");
const OUTSIDE_STATED: Problem = Problem::new(
    "window-outside-feed",
    "the window has days for which the publisher does not vouch",
);

/// The copies of a GTFS source in a feed's folder.
pub(super) const SOURCES: [&str; 2] = ["source.zip", "source"];

/// What a loader reads from. It is a function
/// `load(&Source, &mut Builder, &mut Report) -> Result<()>` that fills the model, `report.read` and
/// `report.problems`. Filters, dates, indexes and files are the same for every format.
pub(super) struct Source<'a> {
    /// The timetable's files, named from its own root.
    pub archive: &'a Archive,
    pub options: &'a Options,
    pub events: &'a Events,
}

/// Loads the GTFS or HRD timetable at `path`, a zip or a folder, and writes it into `folder`.
pub fn import(path: &Path, options: &Options, folder: &Path, events: &Events) -> Result<Report> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name = options.name.as_deref().unwrap_or(&stem);
    let imported = make_room(path, folder).and_then(|()| {
        let imported = import_as(name, path, options, folder, events);
        imported.inspect_err(|_| _ = remove_outputs(folder))
    });
    imported.with_context(|| format!("feed {name} ({})", path.display()))
}

/// A build's folder is empty, but `mimport step` may be given any. There an older copy must not
/// pass for this source, and nothing but an older feed may be replaced.
fn make_room(path: &Path, folder: &Path) -> Result<()> {
    let is_feed = folder.join(schedule::FEED_FILE).exists();
    for copy in SOURCES.map(|name| folder.join(name)) {
        if let Ok(real) = copy.canonicalize() {
            let is_input = path.canonicalize().is_ok_and(|path| path.starts_with(real));
            let copy = copy.display();
            ensure!(
                is_feed && !is_input,
                "{copy} is in the way; write into another folder"
            );
        }
    }
    Ok(remove_outputs(folder)?)
}

fn remove_outputs(folder: &Path) -> io::Result<()> {
    let names = SOURCES.into_iter().chain([schedule::FEED_FILE]);
    for path in names.map(|name| folder.join(name)) {
        if path.is_dir() {
            fs::remove_dir_all(path)?;
        } else if path.exists() {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

fn import_as(
    name: &str,
    path: &Path,
    options: &Options,
    folder: &Path,
    events: &Events,
) -> Result<Report> {
    let window = options.window()?;
    if let Some(Area::File(path)) = &options.area {
        events.read(path)?;
    }
    let (kind, found) = locate(path, options.choose.as_deref())?;
    let (mut builder, mut report) = (Builder::default(), Report::default());
    report.format = kind.label();
    if found.is_inner_zip {
        report.problems.add(INNER_ZIP, &found.location, 0, "");
    }
    let source = Source {
        archive: &found.archive,
        options,
        events,
    };
    match kind {
        Kind::Gtfs => {
            let (loaded, copied) = rayon::join(
                || gtfs::load(&source, &mut builder, &mut report),
                || copy_source(path, &found.archive, folder),
            );
            loaded.and(copied)?;
            if !path.is_dir() {
                builder.info.choice = builder.text(options.choose.as_deref().unwrap_or(""));
            }
        }
        _ => hrd::load(&source, &mut builder, &mut report)?,
    }
    builder.info.name = builder.text(name);
    builder.info.encoding = builder.text(options.encoding.map_or("", |it| it.name()));
    builder.info.window = window;

    let whole = builder.so_far();
    let covered = whole.service_in(Period::ALL);
    report.trips_without_days = count_trips_without_days(&whole);
    if let Some(filtered) = filter::apply(&whole, options)? {
        if let Some(area) = &options.area
            && filtered.so_far().trips.is_empty()
            && area.is_swapped(whole.stops.iter().map(|stop| stop.position))?
        {
            let text = "its `area` holds no stop, but would with latitude and longitude swapped; \
                write the longitude first, as in [west, south, east, north]";
            events.dated_note(text.to_owned(), Some(jiff::civil::Date::MIN), None)?;
        }
        builder = filtered;
    }
    builder.info.service = builder.so_far().service_in(window);
    let feed = builder.finish();
    schedule::write_feed(&feed, folder)?;
    describe(&feed, covered, &mut report, events)?;
    crate::formats::report::write(folder, &report)?;
    Ok(report)
}

/// The one timetable in a zip or folder, or the chosen one of several.
pub(super) fn locate(path: &Path, choice: Option<&str>) -> Result<(Kind, Found)> {
    let mut all = timetable::find_all(&Archive::open(path)?)?;
    ensure!(!all.is_empty(), "it holds no GTFS or HRD timetable");
    let is_whole = |found: &Found| matches!(found.verdict, Verdict::Is(_));
    if choice.is_none() && all.iter().any(is_whole) {
        all.retain(is_whole);
        // What lies below a feed's own folder, such as its backup or a build, is no second feed.
        if path.is_dir() && all[0].location.is_empty() {
            all.truncate(1);
        }
    }
    let place = |found: &Found| match found.location.as_str() {
        "" => "./".to_owned(),
        location => location.to_owned(),
    };
    let places = all.iter().map(place).collect::<Vec<_>>().join(", ");
    if let Some(choice) = choice.map(|choice| choice.trim_matches('/')) {
        let is_exact = |found: &Found| place(found).trim_end_matches('/') == choice;
        match all.iter().any(is_exact) {
            true => all.retain(is_exact),
            false => all.retain(|found| found.location.split('/').any(|part| part == choice)),
        }
        ensure!(
            all.len() == 1,
            "`choose` is {choice:?}, but must name one of {places}"
        );
    }
    ensure!(
        all.len() == 1,
        "it holds {} feeds: {places}; choose one with the option `choose`",
        all.len()
    );
    let found = all.remove(0);
    match &found.verdict {
        Verdict::Is(kind) => Ok((*kind, found)),
        Verdict::Damaged(cause) | Verdict::PassedOver(cause) => bail!("{cause}"),
    }
}

/// Export must see what was loaded, even when a newer source has failed to load.
fn copy_source(path: &Path, archive: &Archive, folder: &Path) -> Result<()> {
    let copy = |from: &mut dyn io::Read, to: &Path| io::copy(from, &mut fs::File::create(to)?);
    let [zip, files] = SOURCES.map(|name| folder.join(name));
    if !path.is_dir() {
        let copied = io::copy(&mut fs::File::open(path)?, &mut fs::File::create(&zip)?);
        return copied.map(drop).context("cannot write source.zip");
    }
    fs::create_dir_all(&files)?;
    for file in gtfs::own_files(archive) {
        let to = files.join(&file.name);
        let copied = copy(&mut archive.open_file(file)?.reader()?, &to);
        copied.with_context(|| format!("cannot write {}", to.display()))?;
    }
    Ok(())
}

fn count_trips_without_days(feed: &Feed) -> u64 {
    let has_none = |service: u32| feed.days(service).span_in(feed.info.window).is_empty();
    let has_none: Vec<bool> = (0..feed.services.len() as u32).map(has_none).collect();
    let trips = feed.trips.iter();
    trips.filter(|trip| has_none[trip.service as usize]).count() as u64
}

/// Completes the report, and tells the build's summary. `covered` is the unfiltered service.
fn describe(feed: &Feed, covered: Period, report: &mut Report, events: &Events) -> Result<()> {
    let (window, stated, service) = (feed.info.window, feed.info.stated, feed.info.service);
    let calls = feed.trips.iter().map(|trip| feed.calls(trip).len() as u64);
    report.kept = Counts {
        stops: feed.stops.len() as u64,
        routes: feed.routes.len() as u64,
        trips: feed.trips.len() as u64,
        stop_times: calls.sum(),
    };
    let asked = [window.first, window.last];
    let is_unvouched =
        |day| !stated.contains(day) && ![Period::ALL.first, Period::ALL.last].contains(&day);
    if asked.into_iter().any(is_unvouched) {
        let example = format!("it vouches for {stated}");
        report.problems.add(OUTSIDE_STATED, "", 0, &example);
    }
    if service.is_empty() {
        let text = match covered.overlap(window).is_empty() {
            _ if covered.is_empty() => "no service: it has no trip that runs on any day".to_owned(),
            true => format!("no service in the window, {window}; the feed covers {covered}"),
            false => "no service: its options leave no trip".to_owned(),
        };
        report.problems.add(NO_SERVICE, "", 0, &text);
        events.dated_note(text, Some(jiff::civil::Date::MIN), None)?;
    } else {
        report.first_day = Some(service.first.date());
        report.last_day = Some(service.last.date());
    }
    if !covered.is_empty() {
        let (first, last) = (covered.first, covered.last);
        let text = format!("has not begun: its first day is {first}");
        events.dated_note(text, None, Some(first.plus(-1).date()))?;
        let text = format!("has expired: its last day was {last}");
        events.dated_note(text, Some(last.plus(1).date()), None)?;
    }
    let count: u64 = report.problems.cases().iter().map(|it| it.count).sum();
    if count > 0 {
        let (name, plural) = (feed.name(), if count == 1 { "" } else { "s" });
        events.note(format!(
            "{count} problem{plural} in the data; see `mimport show feed/{name}`"
        ))?;
    }
    Ok(())
}
