//! Batch probe and insert against every peer, at equal memory.

use std::cell::RefCell;

use super::{KIB, MIB, keys_in, measured_rate};
use crate::keys;
use crate::peers::{self, *};
use crate::race::Race;
use crate::report::Report;

const SIZES: [usize; 11] = [
    4 * KIB,
    22 * KIB,
    96 * KIB,
    400 * KIB,
    1536 * KIB,
    6 * MIB,
    20 * MIB,
    56 * MIB,
    160 * MIB,
    576 * MIB,
    2048 * MIB,
];

/// Beyond this size, the peers that would take minutes to fill, or tens of gigabytes, sit out.
const SLOW_PEERS_UP_TO: usize = 256 * MIB;

pub fn run(report: &mut Report) -> anyhow::Result<()> {
    for bytes in report.sizes(&SIZES) {
        report.status(format!("filling filters of {}", bytesize::ByteSize::b(bytes as u64)));
        let mut names = vec![BLOOMLINE, SBBF, BOOST_512, BOOST_256, FLOOR];
        if bytes <= SLOW_PEERS_UP_TO {
            names.extend([PARQUET, FASTBLOOM, CLASSIC, HASHBROWN]);
        }
        let members = keys_in(bytes);
        let mut contenders = Vec::new();
        for (name, mut peer) in peers::filled(&names, bytes, members) {
            let rate = (name != FLOOR).then(|| measured_rate(|keys| peer.count(0, keys)));
            contenders.push((name, peer.calls(), RefCell::new(peer), rate));
        }

        for (hit_rate, case) in [(0.0, "0% hits"), (0.1, "10% hits"), (1.0, "100% hits")] {
            let batches = &keys::Batches::new(bytes, members, hit_rate);
            let mut race = Race::new("batch probe", case, bytes, batches.length);
            for (name, calls, peer, rate) in &contenders {
                if hit_rate == 1.0 {
                    let found = peer.borrow_mut().count(0, &batches.next());
                    anyhow::ensure!(found == batches.length, "{name} gave a false negative");
                }
                for call in 0..*calls {
                    let probe = move |keys: Vec<u64>| (peer.borrow_mut().count(call, &keys), keys);
                    race.enter_prepared(name, || batches.next(), probe).false_positive_rate = *rate;
                }
            }
            race.run(report);
        }

        // A Bloom filter does the same work for a key that it holds as for a new one. A set does not.
        let keys = &keys::probes(bytes, members, 1.0);
        let mut race = Race::new("batch insert", "u64 keys", bytes, keys.len());
        for (name, calls, peer, rate) in &contenders {
            for call in (0..*calls).filter(|_| ![FLOOR, HASHBROWN].contains(name)) {
                let row = race.enter(name, move || peer.borrow_mut().insert(call, keys));
                row.false_positive_rate = *rate;
            }
        }
        race.run(report);
    }
    Ok(())
}
