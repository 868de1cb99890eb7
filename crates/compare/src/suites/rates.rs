//! False-positive rate against memory. Nothing is timed.

use rayon::prelude::*;

use super::KIB;
use crate::keys;
use crate::peers::{self, *};
use crate::report::{Report, Row};

pub fn run(report: &mut Report) -> anyhow::Result<()> {
    const BYTES: usize = 384 * KIB;
    // Enough to see about 300 false positives at the lowest rate.
    let strangers = keys::strangers(32 << 20);
    for bits in (4..=24).step_by(2) {
        report.status(format!("{bits} bits per key"));
        let names = [BLOOMLINE, SBBF, BOOST_512, BOOST_256, FASTBLOOM, CLASSIC];
        let strangers = &strangers[..strangers.len() >> ((24 - bits) / 4)];
        let peers = peers::filled(&names, BYTES, 8 * BYTES / bits);
        let rows = peers.into_par_iter().map(|(name, mut peer)| {
            let mut row = Row::new("false positives", &format!("{bits} bits per key"), BYTES);
            row.contender = name.into();
            row.rate(peer.count(0, strangers) as f64 / strangers.len() as f64).bits(bits as f64);
            row
        });
        report.add(rows.collect());
    }
    Ok(())
}
