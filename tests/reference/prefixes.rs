//! A list of prefixes, searched one length at a time. It shares no code with the library.

use std::collections::{BTreeSet, HashSet};
use std::net::IpAddr;

#[derive(Default)]
pub struct PrefixList {
    /// The family's width, the length, and the leading bits.
    prefixes: HashSet<(u8, u8, u128)>,
    lengths: BTreeSet<u8>,
}

fn leading(address: IpAddr, length: u8) -> Option<(u8, u8, u128)> {
    let (width, bits): (u8, u128) = match address {
        IpAddr::V4(address) => (32, address.to_bits().into()),
        IpAddr::V6(address) => (128, address.to_bits()),
    };
    Some((width, length, bits.checked_shr(width.checked_sub(length)?.into()).unwrap_or(0)))
}

impl PrefixList {
    pub fn insert(&mut self, address: IpAddr, length: u8) {
        self.prefixes.extend(leading(address, length));
        self.lengths.insert(length);
    }

    pub fn contains(&self, address: IpAddr) -> bool {
        let is_in = |form| {
            let mut prefixes = self.lengths.iter().filter_map(|&length| leading(form, length));
            prefixes.any(|prefix| self.prefixes.contains(&prefix))
        };
        is_in(address) || address != address.to_canonical() && is_in(address.to_canonical())
    }
}
