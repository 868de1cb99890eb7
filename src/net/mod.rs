//! Packets: addresses and flows as keys, and a set of address prefixes.

mod keys;

pub use keys::{Flow, MacAddr, UndirectedFlow};
