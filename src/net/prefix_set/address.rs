//! The types that a prefix set looks up, and how a burst of each reaches its family.

use core::convert::identity;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::PrefixSet;
use super::bits::Bits;
use super::family::Family;
use crate::batch::WORD_BITS;
use crate::batch::answers::ones;

/// What a [`PrefixSet`] looks up: `IpAddr`, `Ipv4Addr`, `Ipv6Addr`, or the `u32` of
/// [`Ipv4Addr::to_bits`].
pub trait Address: Lookup {}

impl<A: Lookup> Address for A {}

/// The working part of [`Address`]. Users cannot name it.
pub trait Lookup: Copy {
    fn is_in(self, set: &PrefixSet) -> bool;

    /// Bit `i` answers address `i`, of at most 64.
    fn burst_in(addresses: &[Self], set: &PrefixSet) -> u64;
}

impl Lookup for u32 {
    #[inline]
    fn is_in(self, set: &PrefixSet) -> bool {
        set.ipv4.as_ref().is_some_and(|family| family.contains(self))
    }

    fn burst_in(addresses: &[Self], set: &PrefixSet) -> u64 {
        burst(&set.ipv4, addresses, identity)
    }
}

impl Lookup for Ipv4Addr {
    #[inline]
    fn is_in(self, set: &PrefixSet) -> bool {
        self.to_bits().is_in(set)
    }

    fn burst_in(addresses: &[Self], set: &PrefixSet) -> u64 {
        burst(&set.ipv4, addresses, Ipv4Addr::to_bits)
    }
}

impl Lookup for Ipv6Addr {
    #[inline]
    fn is_in(self, set: &PrefixSet) -> bool {
        match self.to_ipv4_mapped() {
            Some(mapped) => set.lists_mapped_block || mapped.is_in(set),
            None => set.ipv6.as_ref().is_some_and(|family| family.contains(self.to_bits())),
        }
    }

    fn burst_in(addresses: &[Self], set: &PrefixSet) -> u64 {
        if addresses.iter().any(|address| address.to_ipv4_mapped().is_some()) {
            return mixed_burst(addresses.iter().map(|&address| address.into()), set);
        }
        burst(&set.ipv6, addresses, Ipv6Addr::to_bits)
    }
}

impl Lookup for IpAddr {
    #[inline]
    fn is_in(self, set: &PrefixSet) -> bool {
        match self {
            Self::V4(address) => address.is_in(set),
            Self::V6(address) => address.is_in(set),
        }
    }

    fn burst_in(addresses: &[Self], set: &PrefixSet) -> u64 {
        mixed_burst(addresses.iter().copied(), set)
    }
}

#[inline(never)]
fn burst<A: Copy, B: Bits>(
    family: &Option<Family<B>>,
    addresses: &[A],
    bits: impl Fn(A) -> B,
) -> u64 {
    family.as_ref().map_or(0, |family| family.contains_burst(addresses, bits))
}

#[inline(always)]
fn mixed_burst(addresses: impl Iterator<Item = IpAddr>, set: &PrefixSet) -> u64 {
    let (mut ipv4, mut ipv6, mut listed) = (Share::new(), Share::new(), 0);
    for (row, address) in addresses.enumerate() {
        match address {
            IpAddr::V4(address) => ipv4.push(row, address.to_bits()),
            IpAddr::V6(address) => match address.to_ipv4_mapped() {
                Some(_) if set.lists_mapped_block => listed |= 1 << row,
                Some(mapped) => ipv4.push(row, mapped.to_bits()),
                None => ipv6.push(row, address.to_bits()),
            },
        }
    }
    listed | ipv4.look_up(&set.ipv4) | ipv6.look_up(&set.ipv6)
}

/// One family's addresses from a mixed burst, and the rows that they came from.
struct Share<B> {
    addresses: [B; WORD_BITS],
    rows: [u8; WORD_BITS],
    count: usize,
}

impl<B: Bits> Share<B> {
    #[inline(always)]
    fn new() -> Self {
        Self { addresses: [B::ZERO; WORD_BITS], rows: [0; WORD_BITS], count: 0 }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, address: B) {
        (self.addresses[self.count], self.rows[self.count]) = (address, row as u8);
        self.count += 1;
    }

    #[inline(always)]
    fn look_up(&self, family: &Option<Family<B>>) -> u64 {
        if self.count == 0 {
            return 0;
        }
        let listed = [burst(family, &self.addresses[..self.count], identity)];
        ones(&listed).fold(0, |rows, index| rows | 1 << self.rows[index])
    }
}
