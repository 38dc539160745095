//! Event time: the time that most of the latest probes, and most of their vehicles, have reached.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::traffic::probes::Vehicle;

/// How many of the latest probes have a say.
const WINDOW: usize = 16;
/// How many of them one vehicle can take in a row, so that it cannot push out all others.
const MAX_RUN: usize = 4;
/// Milliseconds. It moves in steps of about this much, which saves most of the work.
const STEP: i64 = 10_000;
/// How many milliseconds it may be ahead of the machine.
const MAX_AHEAD: i64 = 300_000;
/// How long a vehicle must be the only one before it is believed.
const SOLITUDE: Duration = Duration::from_secs(900);

#[derive(Default)]
pub struct Clock {
    latest: [Option<(Vehicle, i64)>; WINDOW],
    oldest: usize,
    /// How many of the latest are from one vehicle.
    run: usize,
    /// Since when no other vehicle has been heard.
    alone: Option<Instant>,
    now: i64,
}

impl Clock {
    /// In milliseconds since the epoch; 0 until it is known. It never goes back.
    pub fn now(&self) -> i64 {
        self.now
    }

    pub fn hear(&mut self, vehicle: Vehicle, time: i64) {
        let newest = &mut self.latest[(self.oldest + WINDOW - 1) % WINDOW];
        if newest.is_none_or(|(last, _)| last != vehicle) {
            (self.run, self.alone) = (0, None);
        }
        if self.run < MAX_RUN || self.alone.get_or_insert_with(Instant::now).elapsed() > SOLITUDE {
            self.latest[self.oldest] = Some((vehicle, time));
            (self.oldest, self.run) = ((self.oldest + 1) % WINDOW, self.run + 1);
        } else {
            *newest = Some((vehicle, time));
        }
        if time < self.now + STEP {
            return;
        }
        let Some(agreed) = self.agreed() else {
            return;
        };
        // Devices share their faults, and a leap into the future could never be undone.
        if agreed < Timestamp::now().as_millisecond() + MAX_AHEAD {
            self.now = self.now.max(agreed);
        }
    }

    fn agreed(&self) -> Option<i64> {
        self.latest[self.oldest]?;
        let mut probes = self.latest.map(|probe| probe.unwrap_or((Vehicle(0), 0)));
        probes.sort_unstable();
        let (mut times, mut vehicles) = ([0; WINDOW], 0);
        for own in probes.chunk_by(|a, b| a.0 == b.0) {
            times[vehicles] = own[own.len() - 1].1;
            vehicles += 1;
        }
        let by_probe = lower_median(&mut probes.map(|(_, time)| time));
        Some(by_probe.min(lower_median(&mut times[..vehicles])))
    }
}

fn lower_median(times: &mut [i64]) -> i64 {
    *times.select_nth_unstable((times.len() - 1) / 2).1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::traffic::traces::DAY;

    const START: i64 = 1_500_000_000_000;

    fn after(probes: impl IntoIterator<Item = (u64, i64)>) -> i64 {
        let mut clock = Clock::default();
        for (vehicle, time) in (0..40).map(|it| (it % 2, START)).chain(probes) {
            clock.hear(Vehicle(vehicle), time);
        }
        clock.now()
    }

    #[test]
    fn it_follows_two_vehicles_over_a_gap() {
        let later = START + 3 * DAY;
        assert_eq!(after((0..WINDOW as u64).map(|it| (it % 2, later))), later);
    }

    #[test]
    fn neither_one_vehicle_nor_a_few_probes_move_it() {
        assert_eq!(after((0..5000).map(|it| (9, START + it * 1000))), START);
        assert_eq!(after((2..10).map(|it| (it, START + DAY))), START);
    }

    #[test]
    fn nothing_makes_it_leap_past_the_present() {
        let future = Timestamp::now().as_millisecond() + DAY / 12;
        let mut clock = Clock::default();
        (0..99).for_each(|it| clock.hear(Vehicle(it), future));
        assert_eq!(clock.now(), 0);
        assert_eq!(after((0..99).map(|it| (it, future))), START);
    }

    #[test]
    fn a_vehicle_in_the_past_does_not_hold_it_back() {
        let later = START + DAY;
        assert_eq!(
            after((0..99).map(|it| (it % 3, later * (it as i64 % 3).min(1)))),
            later
        );
    }
}
