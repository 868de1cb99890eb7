//! Choosing the few prefix lengths at which the filter is probed.
//!
//! A prefix of another length is either *expanded* into all its parts at the next level, which
//! costs keys, or *widened* to the level before, which sends its neighbours on to confirmation.
//! Expansion alone is Srinivasan and Varghese's controlled prefix expansion (1999), as is choosing
//! the levels by dynamic programming; widening is what makes four levels enough for IPv6.

use alloc::vec;
use alloc::vec::Vec;

use libm::exp2;

/// The most levels, and so the most probes in a lookup.
pub(super) const MAX_LEVELS: usize = 4;

/// For each length from 0, the level at which its prefixes are stored. `counts` gives their numbers.
pub(super) fn plan(counts: &[usize]) -> Vec<u8> {
    let costs = Costs::new(counts);
    let lengths = 0..counts.len();
    // `cheapest[level]`: the best levels that end in `level`, and what the lengths up to it cost.
    let mut cheapest: Vec<(f64, Vec<usize>)> =
        lengths.clone().map(|level| (costs.between(None, Some(level)), vec![level])).collect();
    let mut best = (f64::INFINITY, Vec::new());
    for used in 1..=MAX_LEVELS {
        for (last, (cost, levels)) in cheapest.iter().enumerate() {
            let cost = cost + costs.between(Some(last), None) + used as f64 * costs.probe();
            if cost < best.0 {
                best = (cost, levels.clone());
            }
        }
        for level in lengths.clone().rev().filter(|_| used < MAX_LEVELS) {
            let through = |before: usize| {
                (cheapest[before].0 + costs.between(Some(before), Some(level)), before)
            };
            if let Some((cost, before)) = (0..level).map(through).min_by(|a, b| a.0.total_cmp(&b.0))
            {
                cheapest[level] = (cost, [&cheapest[before].1[..], &[level]].concat());
            }
        }
    }
    let level_of = |length: usize| {
        let below = best.1.iter().copied().rfind(|&level| level < length);
        let above = best.1.iter().copied().find(|&level| level >= length);
        costs.placement(length, below, above).1 as u8
    };
    lengths.map(level_of).collect()
}

/// Estimates of what a plan adds to a lookup, in units of one more key in the filter.
struct Costs<'a> {
    counts: &'a [usize],
    /// The keys that would double the filter or, for a short list, fill a share of the cache.
    doubling: f64,
    /// The leading bits that nearly all traffic shares.
    unused_bits: f64,
}

impl<'a> Costs<'a> {
    fn new(counts: &'a [usize]) -> Self {
        let doubling = counts.iter().sum::<usize>() as f64 + 50_000.0;
        Self { counts, doubling, unused_bits: if counts.len() > 33 { 8.0 } else { 0.0 } }
    }

    /// A probe takes about as long as a filter that is twice the size adds in cache misses.
    fn probe(&self) -> f64 {
        self.doubling
    }

    /// The cost of the lengths above one level, up to and including the next.
    fn between(&self, below: Option<usize>, above: Option<usize>) -> f64 {
        let lengths = below.map_or(0, |level| level + 1)..=above.unwrap_or(self.counts.len() - 1);
        let present = lengths.filter(|&length| self.counts[length] > 0);
        present.map(|length| self.placement(length, below, above).0).sum()
    }

    /// The cheaper level for the prefixes of one length, and its cost.
    fn placement(&self, length: usize, below: Option<usize>, above: Option<usize>) -> (f64, usize) {
        /// A confirmation takes about as long as this many probes.
        const CONFIRMATION: f64 = 40.0;
        /// Traffic gathers near listed addresses, so each bit that is given up counts for something.
        const KEYS_PER_LOST_BIT: f64 = 0.25;

        let count = self.counts[length] as f64;
        let expanded = above.map(|level| (count * exp2((level - length) as f64), level));
        let widened = below.map(|level| {
            let share_of_traffic = (count * exp2(self.unused_bits - level as f64)).min(1.0);
            let keys = count * (1.0 + KEYS_PER_LOST_BIT * (length - level) as f64);
            (keys + share_of_traffic * CONFIRMATION * self.probe(), level)
        });
        // This bounds the memory, whatever the estimates say.
        let expanded = expanded.filter(|&(keys, _)| keys <= 2.0 * self.doubling);
        let cheaper = expanded.into_iter().chain(widened).min_by(|a, b| a.0.total_cmp(&b.0));
        cheaper.unwrap_or((f64::INFINITY, length))
    }
}
