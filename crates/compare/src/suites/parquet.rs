//! Parquet's split-block filter, XXH64 included. All three contenders set the same bits.

use bloomline::{Backend, ParquetFilter, ParquetValue};
use parquet::bloom_filter::Sbbf;
use parquet::data_type::AsBytes;
use xxhash_rust::xxh64::xxh64;

use super::{KIB, MIB, keys_in};
use crate::keys;
use crate::peers::BLOOMLINE;
use crate::race::Race;
use crate::report::Report;

pub fn run(report: &mut Report) -> anyhow::Result<()> {
    // Powers of two, since the `parquet` crate makes no other size.
    for bytes in report.sizes(&[32 * KIB, 512 * KIB, 128 * MIB]) {
        race_type(report, "INT64", bytes, |key| key as i64, |value| value)?;
        if bytes > MIB {
            continue;
        }
        race_type(report, "INT32", bytes, |key| key as i32, |value| value)?;
        race_type(report, "DOUBLE", bytes, |key| key as f64, |value| value)?;
        let uuid = |key: u64| (u128::from(key) * u128::from(!key)).to_le_bytes();
        race_type(report, "UUID", bytes, uuid, |value| &value[..])?;
        let text = |key| {
            let mut text = String::new();
            keys::write_text(key, &mut text);
            text
        };
        race_type(report, "strings of 8 to 60 bytes", bytes, text, |value| value.as_str())?;
    }
    Ok(())
}

/// `plain` gives a value as the `parquet` crate takes it.
fn race_type<V: ParquetValue, P: AsBytes + ?Sized>(
    report: &mut Report,
    case: &str,
    bytes: usize,
    value_of: impl Fn(u64) -> V,
    plain: impl Fn(&V) -> &P + Copy,
) -> anyhow::Result<()> {
    let mut ours = ParquetFilter::builder(0).bytes(bytes).build()?;
    keys::for_each_batch(keys_in(bytes), |batch| ours.extend(batch.iter().map(|&k| value_of(k))));
    let arrow = Sbbf::new(ours.as_bytes());
    let sbbf = sbbf_rs_safe::Filter::from_bytes(ours.as_bytes()).expect("whole blocks");
    let values: Vec<V> =
        keys::probes(bytes, keys_in(bytes), 0.1).into_iter().map(&value_of).collect();
    let (values, ours, arrow, sbbf) = (&values[..], &ours, &arrow, &sbbf);

    // The peers get both XXH64 crates, and keep the faster.
    let xxhash_rust = move |value: &V| xxh64(plain(value).as_bytes(), 0);
    let twox_hash = move |value: &V| twox_hash::XxHash64::oneshot(0, plain(value).as_bytes());
    let expected = values.iter().filter(|value| arrow.check(plain(value))).count();
    anyhow::ensure!(ours.count(values) == expected, "the filters disagree on {case}");

    let mut race = Race::new("probe", case, bytes, values.len());
    let mut bitmap = vec![0; values.len().div_ceil(64)];
    race.enter(BLOOMLINE, move || ours.contains_batch(values, &mut bitmap));
    race.enter("bloomline, single calls", || values.iter().filter(|&v| ours.contains(v)).count());
    for backend in Backend::available().skip(1).filter(|_| case == "INT64") {
        let filter = ours.clone().with_backend(backend)?;
        race.enter(&format!("bloomline, {backend}"), move || filter.count(values));
    }
    race.enter("parquet", || values.iter().filter(|value| arrow.check(plain(value))).count());
    enter_probes(&mut race, arrow, sbbf, values, xxhash_rust);
    enter_probes(&mut race, arrow, sbbf, values, twox_hash);
    race.run(report);

    let mut race = Race::new("insert", case, bytes, values.len());
    let mut filter = ours.clone();
    race.enter(BLOOMLINE, move || filter.insert_batch(values));
    let mut filter = ours.clone();
    race.enter("bloomline, single calls", move || values.iter().for_each(|v| _ = filter.insert(v)));
    let mut filter = arrow.clone();
    race.enter("parquet", move || values.iter().for_each(|value| filter.insert(plain(value))));
    enter_inserts(&mut race, arrow.clone(), sbbf.clone(), values, xxhash_rust);
    enter_inserts(&mut race, arrow.clone(), sbbf.clone(), values, twox_hash);
    race.run(report);
    Ok(())
}

fn enter_probes<'a, V>(
    race: &mut Race<'a>,
    arrow: &'a Sbbf,
    sbbf: &'a sbbf_rs_safe::Filter,
    values: &'a [V],
    hash: impl Fn(&V) -> u64 + Copy + 'a,
) {
    race.enter("parquet", move || {
        let mut hashes = [0; 1024];
        let count_chunk = |chunk: &[V]| {
            hashes.iter_mut().zip(chunk).for_each(|(slot, value)| *slot = hash(value));
            arrow.check_hashes(&hashes[..chunk.len()]).count_set_bits()
        };
        values.chunks(1024).map(count_chunk).sum::<usize>()
    });
    race.enter("sbbf-rs", move || values.iter().filter(|v| sbbf.contains_hash(hash(v))).count());
}

fn enter_inserts<'a, V>(
    race: &mut Race<'a>,
    mut arrow: Sbbf,
    mut sbbf: sbbf_rs_safe::Filter,
    values: &'a [V],
    hash: impl Fn(&V) -> u64 + Copy + 'a,
) {
    race.enter("parquet", move || values.iter().for_each(|value| arrow.insert_hash(hash(value))));
    race.enter("sbbf-rs", move || values.iter().for_each(|v| _ = sbbf.insert_hash(hash(v))));
}
