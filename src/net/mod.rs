//! Packets: addresses and flows as keys, and a set of address prefixes.

mod keys;
mod prefix;
mod prefix_set;

pub use keys::{Flow, MacAddr, UndirectedFlow};
pub use prefix::Prefix;
pub use prefix_set::{Address, PrefixOptions, PrefixSet, PrefixStats};
