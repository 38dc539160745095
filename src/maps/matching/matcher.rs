//! The search from one point's candidates to the next one's: A* from all of them at once.

use super::layer::Arrival;
use super::{Candidate, Layer, Network, Observation, Spot, head};
use crate::maps::geo::{Plane, length};
use crate::maps::search::Dijkstra;

/// What may happen between two points besides travel over the network.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The cost of leaving the network until the next point. No dearer route is looked for.
    pub gap: u32,
    /// Candidates that cost this much more than the best are given up.
    pub beam: u32,
    /// The cost of turning round at the first point, if that is possible.
    pub reversal: Option<u32>,
    /// The cost of leaving the first point from another candidate, if that is possible.
    pub jump: Option<u32>,
    /// The cost of not moving at all, where the points are near enough for that. It explains a
    /// point that lies a little behind the one before.
    pub standstill: Option<u32>,
}

/// A way to leave the first point.
#[derive(Clone, Copy)]
struct Departure {
    spot: Spot,
    state: u32,
    cost: u32,
    arrival: u32,
}

#[derive(Clone, Copy)]
enum Via {
    Gap,
    /// From this departure, without leaving its link.
    SameLink(usize),
    /// Out of this state of the search.
    Turn(u32),
}

/// The best way so far to a candidate in one state.
#[derive(Clone, Copy)]
struct Offer {
    spot: Spot,
    state: u32,
    cost: u32,
    via: Via,
}

struct Offers {
    all: Vec<Offer>,
    beam: u32,
    /// What costs more is of no use.
    bound: u32,
}

impl Offers {
    fn add(&mut self, offer: Offer) {
        if offer.cost > self.bound {
            return;
        }
        self.bound = self.bound.min(offer.cost.saturating_add(self.beam));
        let mut all = self.all.iter_mut();
        match all.find(|it| (it.state, it.spot) == (offer.state, offer.spot)) {
            Some(known) if offer.cost < known.cost => *known = offer,
            Some(_) => {}
            None => self.all.push(offer),
        }
    }
}

/// The working memory of matching. Keep one per thread.
pub struct Matcher {
    /// A state's label is the cost at the end of its link, plus the estimate from there.
    search: Dijkstra,
    departures: Vec<Departure>,
    /// The departures that the search starts from. Of two in one state, the later is the better.
    roots: Vec<Departure>,
}

fn part(weight: u32, share: f32) -> u32 {
    (f64::from(weight) * f64::from(share)) as u32
}

impl Matcher {
    /// For networks of up to this many states.
    pub fn new(states: usize) -> Self {
        Self {
            search: Dijkstra::new(states),
            departures: Vec::new(),
            roots: Vec::new(),
        }
    }

    /// The layer of `to`, given the layer of the point `from` before it.
    pub fn advance(
        &mut self,
        network: &impl Network,
        (layer, from): (&Layer, &Observation),
        to: &Observation,
        limits: &Limits,
    ) -> Layer {
        let mut offers = Offers {
            all: Vec::with_capacity(to.candidates.len()),
            beam: limits.beam,
            bound: u32::MAX,
        };
        let is_fresh = layer.arrivals.is_empty();
        let gap = if is_fresh { 0 } else { limits.gap };
        if !is_fresh && !to.candidates.is_empty() {
            let cheapest = to.candidates.iter().map(|it| it.cost).min().unwrap_or(0);
            offers.bound = gap.saturating_add(cheapest).saturating_add(limits.beam);
            self.list_departures(network, layer, from, limits);
            self.stay_on_links(network, to, &mut offers);
            if let Some(standstill) = limits.standstill {
                self.stand_still(layer, standstill.saturating_add(cheapest), &mut offers);
            }
            self.explore(network, to, &mut offers);
        }
        for &Candidate { spot, cost } in &to.candidates {
            offers.add(Offer {
                spot,
                state: spot.link,
                cost: gap.saturating_add(cost),
                via: Via::Gap,
            });
        }
        self.collect(network, offers)
    }

    fn list_departures(
        &mut self,
        network: &impl Network,
        layer: &Layer,
        from: &Observation,
        limits: &Limits,
    ) {
        let departure = |arrival, spot: Spot, state, cost| Departure {
            spot,
            state,
            cost,
            arrival,
        };
        self.departures.clear();
        for (index, it) in (0..).zip(&layer.arrivals) {
            (self.departures).push(departure(index, it.spot, it.state, it.cost));
            let back = it.spot.reversed();
            if let Some(reversal) = limits.reversal
                && network.weight(back.link).is_some()
            {
                let cost = it.cost.saturating_add(reversal);
                (self.departures).push(departure(index, back, back.link, cost));
            }
        }
        if let Some(jump) = limits.jump {
            let others = from.candidates.iter();
            self.departures.extend(
                others.map(|it| departure(0, it.spot, it.spot.link, jump.saturating_add(it.cost))),
            );
        }
    }

    fn stay_on_links(&self, network: &impl Network, to: &Observation, offers: &mut Offers) {
        for (index, departure) in self.departures.iter().enumerate() {
            let start = departure.spot;
            for &Candidate { spot, cost } in &to.candidates {
                if spot.link == start.link && spot.share >= start.share {
                    let weight = network.weight(spot.link).unwrap_or(0);
                    let travel = part(weight, spot.share - start.share);
                    offers.add(Offer {
                        spot,
                        state: departure.state,
                        cost: departure.cost.saturating_add(travel).saturating_add(cost),
                        via: Via::SameLink(index),
                    });
                }
            }
        }
    }

    fn stand_still(&self, layer: &Layer, cost: u32, offers: &mut Offers) {
        for (index, departure) in self.departures.iter().enumerate() {
            if departure.spot == layer.arrivals[departure.arrival as usize].spot {
                offers.add(Offer {
                    spot: departure.spot,
                    state: departure.state,
                    cost: departure.cost.saturating_add(cost),
                    via: Via::SameLink(index),
                });
            }
        }
    }

    fn explore(&mut self, network: &impl Network, to: &Observation, offers: &mut Offers) {
        let estimate = estimator(network, to);
        // One bit per group of links, which spares most links the look through the candidates.
        let bit = |link: u32| 1u128 << (link % 128);
        let targets = to.candidates.iter().map(|it| bit(it.spot.link));
        let targets = targets.fold(0, |all, bit| all | bit);
        let Self { search, roots, .. } = self;
        search.clear();
        roots.clear();
        for departure in &self.departures {
            let Spot { link, share, .. } = departure.spot;
            let rest = part(network.weight(link).unwrap_or(0), 1.0 - share);
            let cost = departure.cost.saturating_add(rest);
            if search.reach(departure.state, cost.saturating_add(estimate(link)), None) {
                roots.push(*departure);
            }
        }
        while let Some((state, label)) = search.settle()
            && label <= offers.bound
        {
            let so_far = label - estimate(network.link(state));
            network.turns(state, |next, turn| {
                let link = network.link(next);
                let Some(weight) = network.weight(link) else {
                    return;
                };
                let entered = so_far.saturating_add(turn);
                if targets & bit(link) != 0 {
                    for it in to.candidates.iter().filter(|it| it.spot.link == link) {
                        let travel = entered.saturating_add(part(weight, it.spot.share));
                        offers.add(Offer {
                            spot: it.spot,
                            state: next,
                            cost: travel.saturating_add(it.cost),
                            via: Via::Turn(state),
                        });
                    }
                }
                let label = entered.saturating_add(weight);
                let label = label.saturating_add(estimate(link));
                if label <= offers.bound {
                    search.reach(next, label, Some(state));
                }
            });
        }
    }

    fn collect(&self, network: &impl Network, mut offers: Offers) -> Layer {
        offers.all.retain(|offer| offer.cost <= offers.bound);
        offers.all.sort_by_key(|it| (it.cost, it.state));
        let least = offers.all.first().map_or(0, |offer| offer.cost);
        let mut links = Vec::new();
        let arrivals = offers.all.iter().map(|offer| {
            let first = links.len() as u32;
            let departure = match offer.via {
                Via::Gap => None,
                Via::SameLink(index) => self.departures.get(index),
                Via::Turn(state) => {
                    let states = self.search.path(state);
                    links.extend(states.iter().map(|&state| network.link(state)));
                    self.roots.iter().rfind(|root| root.state == states[0])
                }
            };
            links.extend(departure.map(|_| offer.spot.link));
            Arrival {
                spot: offer.spot,
                state: offer.state,
                cost: offer.cost - least,
                previous: departure.map_or(0, |it| it.arrival),
                start: departure.map(|it| it.spot),
                links: first..links.len() as u32,
            }
        });
        let arrivals = arrivals.collect();
        Layer {
            arrivals,
            links,
            cost: least,
        }
    }
}

/// The least that it can cost from the end of a link to a candidate, the candidate's cost included.
fn estimator(network: &impl Network, to: &Observation) -> impl Fn(u32) -> u32 {
    // A little less, because the plane is true only near its origin.
    let rate = 0.98 * network.least_weight_per_metre();
    let plane = Plane::around(to.point);
    let direct = move |point| rate * length(plane.place(point));
    let margins = to.candidates.iter();
    let margins = margins.map(|it| f64::from(it.cost) - direct(it.spot.point));
    let margin = margins.fold(f64::MAX, f64::min);
    move |link| (direct(head(network.lines(), link)) + margin) as u32
}
