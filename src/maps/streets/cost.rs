//! What travel on streets costs.

/// A cost whose distance is in decimetres.
pub type Cost = crate::maps::cost::Cost<10>;

impl Cost {
    /// The cost of `metres` in `seconds`, which weigh as `weight` seconds.
    pub(crate) fn new(weight: f64, seconds: f64, metres: f64) -> Self {
        Self {
            weight: ((weight * 100.0 + 0.5) as u32).max(1),
            duration: (seconds * 100.0 + 0.5) as u32,
            distance: (metres * 10.0 + 0.5) as u32,
        }
    }

    pub fn is_open(self) -> bool {
        self.weight != u32::MAX
    }

    pub fn seconds(self) -> f64 {
        f64::from(self.duration) / 100.0
    }

    pub fn metres(self) -> f64 {
        f64::from(self.distance) / 10.0
    }

    /// The cost between two shares of the way. Adjoining parts add up exactly.
    pub fn part(self, from: f64, to: f64) -> Self {
        if !self.is_open() {
            return self;
        }
        let upto = |whole: u32, share: f64| (f64::from(whole) * share + 0.5) as u32;
        let part = |whole| upto(whole, to).saturating_sub(upto(whole, from));
        Self {
            weight: part(self.weight),
            duration: part(self.duration),
            distance: part(self.distance),
        }
    }
}
