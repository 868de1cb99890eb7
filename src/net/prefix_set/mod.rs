//! A set of addresses and prefixes, for blocklists.
//!
//! Each [`family`] has a gate, which is a Bloom filter ([`sieve`]) probed at a few prefix lengths
//! ([`levels`]), and behind it the exact [`ranges`].

mod address;
mod bits;
mod family;
mod levels;
mod ranges;
mod sieve;

use alloc::vec::Vec;
use core::fmt;
use core::net::{IpAddr, Ipv4Addr};

pub use address::Address;
use bits::{Bits, Entry};
use family::Family;

use super::Prefix;
use crate::batch::{WORD_BITS, answers};
use crate::sizing::Target;
use crate::{Builder, Error};

/// A fixed set of IPv4 and IPv6 addresses and prefixes. Its answers are exact, unless it was built
/// [`filter_only`](Builder::filter_only).
///
/// A Bloom filter rejects most addresses in at most four probes, however many prefix lengths the
/// set has, and the few that pass are confirmed. A filter-only set may need a probe for each length.
/// No lookup allocates. An IPv4-mapped address matches what its IPv4 address does, and any IPv6
/// prefix that covers all such addresses.
///
/// ```
/// use bloomline::*;
/// use std::net::Ipv4Addr;
///
/// let list: [Prefix; 3] =
///     ["192.0.2.0/24".parse()?, "198.51.100.7".parse()?, "2001:db8::/32".parse()?];
/// let blocked = PrefixSet::builder().seed(1).build_from(list)?;
///
/// let burst = [[192, 0, 2, 99], [198, 51, 100, 8], [198, 51, 100, 7]].map(Ipv4Addr::from);
/// let mut bitmap = [0];
/// blocked.contains_batch(&burst, &mut bitmap);
/// assert_eq!(bitmap, [0b101]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct PrefixSet {
    ipv4: Option<Family<u32>>,
    ipv6: Option<Family<u128>>,
    /// Whether an IPv6 prefix covers `::ffff:0:0/96`. It then matches addresses written in that
    /// form, and never IPv4 itself.
    lists_mapped_block: bool,
    exact: bool,
}

/// The options that only a prefix set's [`Builder`] has.
#[derive(Clone, Copy, Debug, Default)]
pub struct PrefixOptions {
    filter_only: bool,
}

/// What one address family of a [`PrefixSet`] holds and costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PrefixStats {
    /// The addresses and prefixes, without repeats and those inside others.
    pub prefixes: usize,
    /// The probes of the filter in each lookup.
    pub probes: usize,
    /// The memory of the filter, which every lookup touches.
    pub filter_bytes: u64,
    /// The memory behind it, which only the addresses that pass touch.
    pub confirmation_bytes: u64,
}

impl PrefixSet {
    /// The exact set of these prefixes or addresses. They may repeat and overlap.
    pub fn from_prefixes(prefixes: impl IntoIterator<Item: Into<Prefix>>) -> Result<Self, Error> {
        Self::builder().build_from(prefixes)
    }

    /// A builder. In an exact set, the false-positive rate is only the share of other addresses
    /// that the filter sends on to confirmation. The default is 0.4%.
    pub fn builder() -> Builder<PrefixOptions> {
        // The lowest rate at which each of four probes still takes one cache line.
        Builder::new(0, PrefixOptions::default()).false_positive_rate(0.004)
    }

    /// Whether the address is listed, or lies in a listed prefix.
    #[inline]
    pub fn contains<A: Address>(&self, address: &A) -> bool {
        address.is_in(self)
    }

    /// Sets bit `i % 64` of `bitmap[i / 64]` if address `i` is in the set, and clears all others.
    ///
    /// # Panics
    /// If the bitmap has fewer bits than there are addresses.
    #[inline]
    #[track_caller]
    pub fn contains_batch<A: Address>(&self, addresses: &[A], bitmap: &mut [u64]) {
        let words = answers::words_in(bitmap, addresses.len());
        words.iter_mut().zip(self.answers(addresses)).for_each(|(word, answers)| *word = answers);
    }

    /// Replaces the contents of `rows` with the indexes, in order, of the addresses in the set.
    ///
    /// # Panics
    /// If there are more than 2^32 addresses.
    #[track_caller]
    pub fn select<A: Address>(&self, addresses: &[A], rows: &mut Vec<u32>) {
        assert!(addresses.len() as u64 <= 1 << 32, "a selection can index at most 2^32 addresses");
        rows.clear();
        for (burst, word) in self.answers(addresses).enumerate() {
            rows.extend(answers::ones(&[word]).map(|bit| (burst * WORD_BITS + bit) as u32));
        }
    }

    /// Keeps those of `rows` whose address is in the set. They may be in any order, and keep it.
    ///
    /// # Panics
    /// If a row is not an index into `addresses`.
    pub fn refine<A: Address>(&self, addresses: &[A], rows: &mut Vec<u32>) {
        let mut kept = 0;
        for start in (0..rows.len()).step_by(WORD_BITS) {
            let chosen = &rows[start..rows.len().min(start + WORD_BITS)];
            let mut burst = [addresses[chosen[0] as usize]; WORD_BITS];
            burst.iter_mut().zip(chosen).for_each(|(to, &row)| *to = addresses[row as usize]);
            for bit in answers::ones(&[A::burst_in(&burst[..chosen.len()], self)]) {
                rows[kept] = rows[start + bit];
                kept += 1;
            }
        }
        rows.truncate(kept);
    }

    /// How many of the addresses are in the set.
    pub fn count<A: Address>(&self, addresses: &[A]) -> usize {
        self.answers(addresses).map(|word| word.count_ones() as usize).sum()
    }

    /// Whether a match is certain.
    pub fn is_exact(&self) -> bool {
        self.exact
    }

    /// The memory that the filters and tables take.
    pub fn size_in_bytes(&self) -> usize {
        let families = [self.ipv4_stats(), self.ipv6_stats()];
        families.iter().map(|stats| (stats.filter_bytes + stats.confirmation_bytes) as usize).sum()
    }

    /// What the IPv4 part holds and costs.
    pub fn ipv4_stats(&self) -> PrefixStats {
        self.ipv4.as_ref().map(stats).unwrap_or_default()
    }

    /// What the IPv6 part holds and costs.
    pub fn ipv6_stats(&self) -> PrefixStats {
        self.ipv6.as_ref().map(stats).unwrap_or_default()
    }

    #[inline(always)]
    fn answers<A: Address>(&self, addresses: &[A]) -> impl Iterator<Item = u64> {
        addresses.chunks(WORD_BITS).map(|burst| A::burst_in(burst, self))
    }
}

fn stats<B: Bits>(family: &Family<B>) -> PrefixStats {
    PrefixStats {
        prefixes: family.prefixes,
        probes: family.probes(),
        filter_bytes: family.gate_bytes() as u64,
        confirmation_bytes: family.check_bytes() as u64,
    }
}

impl Builder<PrefixOptions> {
    /// Leaves out the exact table, to save memory. Any other address then matches at this rate, and
    /// its neighbours err with it.
    pub fn filter_only(mut self, false_positive_rate: f64) -> Self {
        self.options.filter_only = true;
        self.false_positive_rate(false_positive_rate)
    }

    /// The set of these prefixes or addresses. They may repeat and overlap.
    pub fn build_from(
        &self,
        prefixes: impl IntoIterator<Item: Into<Prefix>>,
    ) -> Result<PrefixSet, Error> {
        let (mut ipv4, mut ipv6) = (Vec::new(), Vec::new());
        for prefix in prefixes.into_iter().map(Into::into) {
            let length = prefix.length();
            match prefix.address() {
                IpAddr::V4(address) => ipv4.push(Entry { start: address.to_bits(), length }),
                IpAddr::V6(address) => ipv6.push(Entry { start: address.to_bits(), length }),
            }
        }
        self.build_families(ipv4, ipv6)
    }

    fn build_families(
        &self,
        ipv4: Vec<Entry<u32>>,
        ipv6: Vec<Entry<u128>>,
    ) -> Result<PrefixSet, Error> {
        let (config, filter_only) = (self.config(|| 0.0)?, self.options.filter_only);
        let entries = (ipv4.len() + ipv6.len()).max(1) as u128;
        let families = 1 + u64::from(!ipv4.is_empty() && !ipv6.is_empty());
        let target_for = |share: usize| match self.target {
            Target::Bytes(bytes) => {
                // However few its entries, a family needs some whole lines.
                let least = (bytes / families).min(1024);
                let rest = u128::from(bytes - families * least);
                Target::Bytes(least + (rest * share as u128 / entries) as u64)
            }
            target => target,
        };
        let (ipv4_target, ipv6_target) = (target_for(ipv4.len()), target_for(ipv6.len()));
        let mapped = Ipv4Addr::UNSPECIFIED.to_ipv6_mapped().to_bits();
        Ok(PrefixSet {
            lists_mapped_block: ipv6
                .iter()
                .any(|entry| (entry.start..=entry.last()).contains(&mapped)),
            ipv4: Family::new(ipv4, &config, ipv4_target, filter_only)?,
            ipv6: Family::new(ipv6, &config, ipv6_target, filter_only)?,
            exact: !filter_only,
        })
    }
}

/// Collects an exact set.
///
/// # Panics
/// If the memory cannot be had.
#[cfg(feature = "std")]
impl<P: Into<Prefix>> FromIterator<P> for PrefixSet {
    fn from_iter<I: IntoIterator<Item = P>>(prefixes: I) -> Self {
        Self::from_prefixes(prefixes).unwrap_or_else(|error| panic!("{error}"))
    }
}

impl fmt::Debug for PrefixSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("PrefixSet");
        fields.field("ipv4", &self.ipv4_stats()).field("ipv6", &self.ipv6_stats());
        fields.field("exact", &self.exact).finish_non_exhaustive()
    }
}
