//! End-to-end tests: each runs the built binary in a folder of its own.

#![allow(dead_code)]

mod help;
mod key_types;
mod lines;
mod sandbox;
mod tables;
