//! `dedup` against a plain set.

use std::collections::HashSet;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::sandbox::{Sandbox, numbers};

#[test]
fn it_prints_what_a_plain_set_would() {
    let sandbox = Sandbox::new();
    for (seed, lines, longest) in [(1, 10, 2), (2, 5_000, 3), (3, 150_000, 12)] {
        let mut random = StdRng::seed_from_u64(seed);
        let (mut input, mut expected, mut seen) = (Vec::new(), Vec::<u8>::new(), HashSet::new());
        for _ in 0..lines {
            let length = random.random_range(0..=longest);
            let line: Vec<u8> =
                (0..length).map(|_| b"a \0\xe9"[random.random_range(0..4)]).collect();
            let ended = [&line[..], if random.random() { &b"\n"[..] } else { b"\r\n" }].concat();
            input.extend(&ended);
            if seen.insert(line) {
                expected.extend(&ended);
            }
        }
        for command in ["dedup", "dedup --fpr 1e-10"] {
            assert!(sandbox.pipe(&input, command).exits(0).stdout == expected, "{command}, {seed}");
        }
    }
}

#[test]
fn files_are_one_stream_but_each_has_its_own_mark_and_last_line() {
    let sandbox = Sandbox::new();
    sandbox.write("first", "\u{feff}a\n\n007");
    sandbox.write("second", "\u{feff}7\n007\n\na\nb");
    assert_eq!(sandbox.run("dedup first second").ok(), "a\n\n007\n7\nb\n");
    assert_eq!(sandbox.run("dedup").ok(), "");
}

#[test]
fn with_a_rate_it_drops_every_repeat_and_few_new_lines() {
    let lines = numbers(0..300_000);
    let printed = Sandbox::new().pipe(lines.repeat(2), "dedup --fpr 20%").ok();
    let printed: Vec<u32> = printed.lines().map(|line| line.parse().unwrap()).collect();
    assert!(printed.is_sorted_by(|earlier, later| earlier < later));
    assert!((240_000..300_000).contains(&printed.len()), "{}", printed.len());
}
