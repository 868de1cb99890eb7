//! End-to-end tests: each runs the built binary in a folder of its own.

mod dedup;
mod help;
mod key_types;
mod kinds;
mod lines;
mod packets;
mod process;
mod reports;
mod row_groups;
mod sandbox;
mod tables;
