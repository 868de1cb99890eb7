//! The Bloom filter in memory.

#[path = "../common/mod.rs"]
mod common;
#[path = "../reference"]
mod reference {
    pub mod bloom;
    pub mod hash;
}

mod accuracy;
mod allocation;
mod calls;
mod keys;
mod merging;
mod planning;
mod ranges;
mod threads;
mod vectors;
