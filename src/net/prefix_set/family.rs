//! The prefixes of one address family: a gate that rejects most addresses, and a check behind it.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use super::bits::{Bits, Entry};
use super::levels;
use super::ranges::Ranges;
use super::sieve::Sieve;
use crate::batch::answers::ones;
use crate::config::Config;
use crate::filter::Probe;
use crate::sizing::Target;
use crate::{BloomFilter, Error, Filter};

#[derive(Clone)]
pub(super) struct Family<B> {
    gate: Sieve<B>,
    check: Check<B>,
    /// Those that lie inside no other.
    pub(super) prefixes: usize,
}

#[derive(Clone)]
enum Check<B> {
    Exact(Ranges),
    /// Filter-only, where the gate widened a prefix and so lets all its neighbours through. This
    /// sieve has a level for every length.
    EveryLength(Box<Sieve<B>>),
    /// Filter-only, where the gate alone meets the rate.
    Nothing,
}

impl<B: Bits> Family<B> {
    /// Nothing, if there are no entries.
    pub(super) fn new(
        mut entries: Vec<Entry<B>>,
        config: &Config,
        target: Target,
        filter_only: bool,
    ) -> Result<Option<Self>, Error> {
        if entries.is_empty() {
            return Ok(None);
        }
        entries.sort_unstable();
        entries.dedup_by(|inner, outer| inner.start <= outer.last());

        let mut counts = vec![0; usize::from(B::BITS) + 1];
        entries.iter().for_each(|entry| counts[usize::from(entry.length)] += 1);
        let plan = levels::plan(&counts);
        let planned = |length: u8| plan[usize::from(length)];
        let widens = (0..=B::BITS).any(|n| counts[usize::from(n)] > 0 && planned(n) < n);

        let sieve = |level_of: &dyn Fn(u8) -> u8, target| {
            let mut builder =
                BloomFilter::builder(0).seed(config.hasher.seed()).backend(config.engine.backend());
            builder.target = target;
            Sieve::new(&entries, level_of, builder, &config.hasher)
        };
        let (gate_target, check) = match (filter_only, widens) {
            (false, _) => (target, Check::Exact(Ranges::new(&entries)?)),
            (true, false) => (target, Check::Nothing),
            (true, true) => {
                let (gate, check) = split(target);
                (gate, Check::EveryLength(Box::new(sieve(&|length| length, check)?)))
            }
        };
        Ok(Some(Self { gate: sieve(&planned, gate_target)?, check, prefixes: entries.len() }))
    }

    #[inline(always)]
    pub(super) fn contains(&self, address: B) -> bool {
        self.gate.passes(address) && self.in_engine(|| self.confirms(address))
    }

    /// Bit `i` answers address `i`, of at most 64.
    #[inline(always)]
    pub(super) fn contains_burst<A: Copy>(&self, addresses: &[A], bits: impl Fn(A) -> B) -> u64 {
        self.in_engine(
            #[inline(always)]
            || {
                let mut listed = 0;
                for index in ones(&[self.gate.pass_burst(addresses, &bits)]) {
                    listed |= u64::from(self.confirms(bits(addresses[index]))) << index;
                }
                listed
            },
        )
    }

    pub(super) fn probes(&self) -> usize {
        self.gate.probes()
    }

    pub(super) fn gate_bytes(&self) -> usize {
        self.gate.filter().size_in_bytes()
    }

    pub(super) fn check_bytes(&self) -> usize {
        match &self.check {
            Check::Exact(ranges) => ranges.size_in_bytes(),
            Check::EveryLength(sieve) => sieve.filter().size_in_bytes(),
            Check::Nothing => 0,
        }
    }

    #[inline(always)]
    fn confirms(&self, address: B) -> bool {
        match &self.check {
            Check::Exact(ranges) => ranges.contains(address),
            Check::EveryLength(sieve) => sieve.passes(address),
            Check::Nothing => true,
        }
    }

    #[inline(always)]
    fn in_engine<R>(&self, work: impl FnOnce() -> R) -> R {
        self.gate.filter().config().engine.vectorize(work)
    }
}

/// The sizes of a gate and of a second filter that share a target. The second answers for the rate.
fn split(target: Target) -> (Target, Target) {
    match target {
        Target::Rate(rate) => (Target::Rate(rate.max(0.01)), target),
        Target::BitsPerKey(bits) => {
            (Target::BitsPerKey(bits / 2.0), Target::BitsPerKey(bits / 2.0))
        }
        Target::Bytes(bytes) => (Target::Bytes(bytes / 2), Target::Bytes(bytes / 2)),
    }
}
