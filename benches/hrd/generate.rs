//! Writes an invented timetable in HRD 5.40, with all that makes a real one costly: names beyond
//! ASCII, thousands of bit fields, night trips, parts with their own days, repetitions, tracks that
//! change by day, and through services.

use std::fs::{self, File};
use std::io::{BufWriter, Result, Write};
use std::path::Path;

const FIRST_STOP: u64 = 8_500_000;
const PLACES: [&str; 5] = [
    "Oberdorf",
    "Mühlebach",
    "Pont-Neuf",
    "Château",
    "Piazza Nuova",
];

struct Random(u64);

impl Random {
    fn below(&mut self, end: u64) -> u64 {
        self.0 = (self.0.wrapping_mul(6_364_136_223_846_793_005)).wrapping_add(1);
        (self.0 >> 33) % end
    }
}

struct Generator {
    random: Random,
    stops: u64,
    bit_fields: u64,
    trips: Vec<u8>,
    tracks: BufWriter<File>,
    through: BufWriter<File>,
}

fn name(stop: u64) -> String {
    format!(
        "{} {}",
        PLACES[stop as usize % PLACES.len()],
        stop % 100_000
    )
}

pub fn write(folder: &Path, trip_bytes: u64) -> Result<()> {
    fs::create_dir_all(folder)?;
    let create = |name: &str| File::create(folder.join(name)).map(BufWriter::new);
    fs::write(folder.join("ECKDATEN"), "14.12.2025\n12.12.2026\n")?;
    let zone = "0000000 +0100 +0200 29032026 0200 25102026 0300\n";
    fs::write(folder.join("ZEITVS"), zone)?;
    let categories = "RE   3 A 0 RE       0\nB    6 A 0 B        0 B\n";
    fs::write(folder.join("ZUGART"), categories)?;
    fs::write(folder.join("UMSTEIGB"), "9999999 02 02\n")?;
    let mut generator = Generator {
        random: Random(1),
        stops: (trip_bytes / 12_500).min(99_000),
        bit_fields: trip_bytes / 10_000,
        trips: Vec::new(),
        tracks: create("GLEIS")?,
        through: create("DURCHBI")?,
    };
    generator.write_stops(create("BAHNHOF")?, create("BFKOORD_WGS")?)?;
    generator.write_bit_fields(create("BITFELD")?)?;
    let (mut trips, mut written) = (create("FPLAN")?, 0);
    for line in 0.. {
        generator.add_line(line)?;
        trips.write_all(&generator.trips)?;
        written += std::mem::take(&mut generator.trips).len() as u64;
        if written >= trip_bytes {
            break;
        }
    }
    for stop in FIRST_STOP..FIRST_STOP + generator.stops / 10 {
        for track in 1..=4 {
            writeln!(generator.tracks, "{stop} #{track:07} G '{track}'")?;
        }
    }
    generator.tracks.flush()?;
    generator.through.flush()?;
    trips.flush()
}

impl Generator {
    fn write_stops(&mut self, mut names: impl Write, mut positions: impl Write) -> Result<()> {
        for stop in FIRST_STOP..FIRST_STOP + self.stops {
            let mut degrees = |from: f64| from + self.random.below(2_000_000) as f64 / 1e6;
            let (lon, lat, name) = (degrees(7.0), degrees(46.0), name(stop));
            writeln!(names, "{stop}     {name}$<1>")?;
            writeln!(positions, "{stop} {lon:11.7} {lat:11.7} 500    % {name}")?;
        }
        names.flush().and(positions.flush())
    }

    /// Some days of each week, less holidays and a closure.
    fn write_bit_fields(&mut self, mut file: impl Write) -> Result<()> {
        for number in 1..=self.bit_fields {
            let week = [0x7f, 0x3e, 0x7e, 0x41, 0x40, 0x01][self.random.below(6) as usize];
            let start = self.random.below(364);
            let closure = start..start + self.random.below(40);
            let runs =
                |day: u64| week >> (day % 7) & 1 == 1 && !closure.contains(&day) && day % 53 != 11;
            let bit = |bit: u64| bit < 2 || (bit < 368 && (bit >= 366 || runs(bit - 2)));
            write!(file, "{number:06} ")?;
            for digit in 0..96 {
                let value = (0..4).fold(0, |value, at| value * 2 + u8::from(bit(digit * 4 + at)));
                write!(file, "{value:X}")?;
            }
            writeln!(file)?;
        }
        file.flush()
    }

    /// The trips of one line. Every fifth is a railway, whose stops are the first tenth.
    fn add_line(&mut self, line: u64) -> Result<()> {
        let (is_rail, random) = (line.is_multiple_of(5), &mut self.random);
        let first = random.below(if is_rail { self.stops / 10 } else { self.stops } - 35);
        let stops = Vec::from_iter((first..first + 5 + random.below(30)).map(|it| FIRST_STOP + it));
        let names = Vec::from_iter(stops.iter().map(|stop| name(*stop)));
        let calendars = [(); 6].map(|()| 1 + random.below(self.bit_fields));
        let administration = format!("{:06}", line / 20);
        for trip in 0..80 {
            let number = line % 20 * 100 + trip + 1;
            let mut order = Vec::from_iter(0..stops.len() - random.below(3) as usize);
            if trip % 2 == 1 {
                order.reverse();
            }
            let [from, middle, to] =
                [0, order.len() / 2, order.len() - 1].map(|at| stops[order[at]]);
            let mut days = || calendars[random.below(6) as usize];
            let repeats = if trip % 40 == 9 { "005 060" } else { "" };
            let mut text = vec![format!("*Z {number:06} {administration}   001 {repeats}")];
            text.push(format!(
                "*G {:3} {from} {to}",
                if is_rail { "RE" } else { "B" }
            ));
            if trip % 10 == 3 {
                text.push(format!("*A VE {from} {middle} {:06}", days()));
                text.push(format!("*A VE {middle} {to} {:06}", days()));
            } else {
                text.push(format!("*A VE {from} {to} {:06}", days()));
            }
            text.push(format!("*A NF {from} {to}"));
            text.push(format!("*I JY                        {number:09}"));
            text.push(format!("*L {:<8} {from} {to}", line % 900));
            text.push(format!(
                "*R {} {to} {from} {to}",
                ["H", "R"][trip as usize % 2]
            ));

            let (mut minute, pace) = (300 + trip * 15 + random.below(15), random.below(4));
            let clock = |minute: u64| format!("{:03}{:02}", minute / 60, minute % 60);
            for (position, &at) in order.iter().enumerate() {
                let (stop, name) = (stops[at], &names[at]);
                let arrival = if position == 0 {
                    String::new()
                } else {
                    clock(minute)
                };
                minute += u64::from(is_rail);
                let departure = if stop == to {
                    String::new()
                } else {
                    clock(minute)
                };
                text.push(format!("{stop} {name:21} {arrival:5}  {departure:5}"));
                minute += 1 + (stop + pace) % 3;
                if is_rail {
                    let trip = format!("{stop} {number:06} {administration}");
                    if random.below(8) == 0 {
                        let days = 1 + random.below(self.bit_fields);
                        writeln!(
                            self.tracks,
                            "{trip} #{:07}      {days:06}",
                            3 + random.below(2)
                        )?;
                    }
                    writeln!(self.tracks, "{trip} #{:07}", 1 + number % 2)?;
                }
            }
            if is_rail && trip % 8 == 0 {
                let next = format!("{:06} {administration}", number + 5);
                writeln!(
                    self.through,
                    "{number:06} {administration} {to} {next} 000000"
                )?;
            }
            for line in text {
                writeln!(self.trips, "{line:58}%")?;
            }
        }
        Ok(())
    }
}
