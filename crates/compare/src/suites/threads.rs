//! The atomic and shared filters, against fastbloom's atomic one.

use bloomline::*;
use foldhash::fast::FixedState;
use rayon::prelude::*;

use super::{KIB, MIB, keys_in, measured_rate};
use crate::keys;
use crate::peers::{BLOOMLINE, FASTBLOOM, mix};
use crate::race::Race;
use crate::report::Report;

/// One concurrent filter's calls.
struct Contender<'a> {
    name: &'a str,
    clear: &'a (dyn Fn() + Sync),
    insert: &'a (dyn Fn(&[u64]) + Sync),
    count: &'a (dyn Fn(&[u64]) -> usize + Sync),
}

pub fn run(report: &mut Report) -> anyhow::Result<()> {
    for bytes in report.sizes(&[400 * KIB, 128 * MIB]) {
        let members = keys_in(bytes);
        let builder = BloomFilter::builder(members).bytes(bytes).seed(1);
        let atomic = AtomicBloomFilter::from(builder.build()?);
        let peer = fastbloom::AtomicBloomFilter::with_num_bits(8 * bytes)
            .hasher(FixedState::default())
            .expected_items(members);
        #[cfg(all(unix, target_pointer_width = "64"))]
        let folder = tempfile::tempdir()?;
        #[cfg(all(unix, target_pointer_width = "64"))]
        let shared = builder.open_or_create(folder.path().join("live"))?;
        let contenders = [
            Contender {
                name: BLOOMLINE,
                clear: &|| atomic.clear(),
                insert: &|keys| atomic.insert_batch(keys),
                count: &|keys| atomic.count(keys),
            },
            Contender {
                name: "bloomline, single calls",
                clear: &|| atomic.clear(),
                insert: &|keys| keys.iter().for_each(|key| _ = atomic.insert(key)),
                count: &|keys| keys.iter().filter(|&key| atomic.contains(key)).count(),
            },
            #[cfg(all(unix, target_pointer_width = "64"))]
            Contender {
                name: "bloomline, shared file",
                clear: &|| shared.clear(),
                insert: &|keys| shared.insert_batch(keys),
                count: &|keys| shared.count(keys),
            },
            Contender {
                name: FASTBLOOM,
                clear: &|| peer.clear(),
                insert: &|keys| keys.iter().for_each(|&key| _ = peer.insert_hash(mix(key))),
                count: &|keys| keys.iter().filter(|&&key| peer.contains_hash(mix(key))).count(),
            },
        ];

        // New keys into an empty filter: a key that is present already would flatter bloomline.
        let fresh = &keys::members(members.min(1 << 21));
        for threads in [1, 2] {
            let case = format!("new keys, {threads} thread(s)");
            let mut race = Race::new("atomic insert", &case, bytes, fresh.len());
            for Contender { name, clear, insert, .. } in &contenders {
                race.enter_prepared(name, clear, move |()| shares(fresh, threads).for_each(insert));
            }
            race.run(report);
        }

        report.status("filling filters".into());
        contenders
            .par_iter()
            .filter(|contender| !contender.name.contains("single"))
            .for_each(|contender| keys::for_each_batch(members, contender.insert));
        let keys = &keys::probes(bytes.max(16 * MIB), members, 0.1);
        for threads in [1, 2] {
            let case = format!("10% hits, {threads} thread(s)");
            let mut race = Race::new("atomic probe", &case, bytes, keys.len());
            for Contender { name, count, .. } in &contenders {
                let probe = move || shares(keys, threads).map(count).sum::<usize>();
                race.enter(name, probe).rate(measured_rate(count));
            }
            race.run(report);
        }
    }
    Ok(())
}

fn shares(keys: &[u64], threads: usize) -> rayon::slice::Chunks<'_, u64> {
    keys.par_chunks(keys.len().div_ceil(threads))
}
