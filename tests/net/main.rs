//! Addresses, flows and the prefix set.

#[path = "../common/mod.rs"]
mod common;
#[path = "../reference"]
mod reference {
    pub mod hash;
    pub mod prefixes;
}

mod keys;
mod prefix_set;
