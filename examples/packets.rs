//! A packet filter's burst loop: drop what a blocklist names, and notice new flows in the rest.
//!
//! Run it with `cargo run --release --example packets`. Nothing in the loop allocates.

use std::net::Ipv4Addr;
use std::time::Instant;

use bloomline::*;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const BURST: usize = 32;
const CONNECTIONS: usize = 100_000;
const PACKETS: usize = 2_000_000;

fn main() -> Result<(), Error> {
    let rng = &mut SmallRng::seed_from_u64(1);
    let feed = random_feed(rng)?;
    let traffic = random_traffic(rng, &feed);

    let blocklist = PrefixSet::from_prefixes(&feed)?;
    // A new flow passes for a known one at this rate. In a process that runs for days, a
    // `WindowBloomFilter` forgets old flows and so keeps to it.
    let mut seen = BloomFilter::new(CONNECTIONS, 0.001)?;

    let (mut dropped, mut new_flows) = (0, 0);
    let (mut addresses, mut passed) = (Vec::with_capacity(2 * BURST), Vec::with_capacity(BURST));
    let started = Instant::now();
    for burst in traffic.chunks(BURST) {
        // Both ends of 32 packets fill one word of answers.
        addresses.clear();
        addresses.extend(burst.iter().flat_map(|flow| [flow.source, flow.destination]));
        let mut listed = [0];
        blocklist.contains_batch(&addresses, &mut listed);

        passed.clear();
        for (index, flow) in burst.iter().enumerate() {
            if listed[0] >> (2 * index) & 0b11 == 0 {
                passed.push(flow.undirected());
            }
        }
        dropped += burst.len() - passed.len();

        let mut new = [0];
        seen.test_and_insert_batch(&passed, &mut new);
        new_flows += new[0].count_ones();
    }
    let rate = PACKETS as f64 / started.elapsed().as_secs_f64() / 1e6;

    println!("{} entries, {} probes an address", feed.len(), blocklist.ipv4_stats().probes);
    println!("{PACKETS} packets, {dropped} dropped, {new_flows} new flows");
    println!("{rate:.0} million packets a second");
    Ok(())
}

/// Mostly single addresses, with some prefixes.
fn random_feed(rng: &mut SmallRng) -> Result<Vec<Prefix>, Error> {
    let entry = |_| {
        let length = if rng.random_bool(0.9) { 32 } else { rng.random_range(22..32) };
        Prefix::new(Ipv4Addr::from_bits(rng.random()), length)
    };
    (0..200_000).map(entry).collect()
}

/// Packets both ways between one server and its clients, of which 1% are taken from the feed.
fn random_traffic(rng: &mut SmallRng, feed: &[Prefix]) -> Vec<Flow> {
    let connection = |_| {
        let client = match feed.choose(rng) {
            Some(listed) if rng.random_bool(0.01) => listed.address(),
            _ => Ipv4Addr::from_bits(rng.random()).into(),
        };
        Flow::new((client, rng.random()).into(), ([10, 0, 0, 1], 443).into(), 6)
    };
    let connections: Vec<_> = (0..CONNECTIONS).map(connection).collect();
    let packet = |_| {
        let flow = connections[rng.random_range(..CONNECTIONS)];
        if rng.random() { flow } else { flow.reversed() }
    };
    (0..PACKETS).map(packet).collect()
}
