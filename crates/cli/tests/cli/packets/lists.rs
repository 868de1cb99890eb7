//! Address lists as feeds publish them.

use super::KEEP;
use super::craft::{RAW, ip, pcap};
use crate::sandbox::{Run, Sandbox};

fn capture(addresses: &[&str]) -> Vec<u8> {
    pcap(RAW, &addresses.iter().map(|address| ip(address, address)).collect::<Vec<_>>())
}

fn run(list: impl AsRef<[u8]>, addresses: &[&str]) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("list", list);
    sandbox.write("in", capture(addresses));
    sandbox.run(&format!("{KEEP} in"))
}

#[track_caller]
fn assert_lists(list: impl AsRef<[u8]>, listed: &[&str], others: &[&str]) {
    let kept = run(&list, &[others, listed].concat()).exits(0).stdout;
    assert!(kept == capture(listed), "{:?}", String::from_utf8_lossy(list.as_ref()));
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let plain = "192.0.2.0/24\n2001:db8::a\n";
    let utf_16 = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let lists: [Vec<u8>; 10] = [
        plain.into(),
        utf_16,
        "\u{feff}192.0.2.77/24\r\n\r\n2001:DB8:0:0::A/128".into(),
        "; DROP list\n192.0.2.0/24 ; SBL1\n# 198.51.100.1\n2001:db8::a#why\n".into(),
        "192.0.2.0/24\t192.0.2.255\n  2001:db8::a  - scanner, 2024-01-01\n".into(),
        "\"192.0.2.0/24\",\"NL\"\n,,\n2001:db8::a|AS64496\n".into(),
        "192.0.2.0/255.255.255.0\u{a0}\n\u{feff}2001:db8::a\n".into(),
        "::ffff:192.0.2.0/120\n2001:db8::a\n2001:db8::a\n192.0.2.9\n".into(),
        "192.0.2.0-192.0.2.255\n2001:db8::a - 2001:db8::a\n".into(),
        b"# Z\xfcrich\n192.0.2.0/24,Z\xfcrich\n2001:db8::a\n".into(),
    ];
    for list in lists {
        let others = ["192.0.1.255", "192.0.3.0", "198.51.100.1", "2001:db8::b"];
        assert_lists(list, &["192.0.2.0", "192.0.2.255", "2001:db8::a"], &others);
    }
}

#[test]
fn a_range_covers_its_addresses_and_no_others() {
    let all: Vec<_> = (0..40).map(|host| format!("10.0.0.{host}")).collect();
    let all: Vec<_> = all.iter().map(String::as_str).collect();
    for (first, last) in [(1, 38), (3, 4), (8, 23), (7, 32)] {
        let others = [&all[..first], &all[last + 1..]].concat();
        assert_lists(format!("{}-{}", all[first], all[last]), &all[first..=last], &others);
    }
    assert_lists("0.0.0.0-255.255.255.255", &["0.0.0.0", "255.255.255.255"], &["::1"]);
    assert_lists(format!("::-ffff{}", ":ffff".repeat(7)), &["::", "ffff::1"], &["10.0.0.1"]);
}

#[test]
fn a_bad_line_is_an_error_with_its_number_and_cause() {
    for (line, cause) in [
        ("192.0.2.256", "\"192.0.2.256\": not an IPv4 or IPv6 address"),
        ("bad-host.example", "not an IPv4 or IPv6 address"),
        ("ip,count", "start a heading with #"),
        ("# old\r192.0.2.1", "carriage return"),
        ("192.0.2.0/33", "from 0 to 32"),
        ("192.000.002.001", "octal"),
        ("192.0.2.0/255.0.255.0", "ones, then zeros"),
        ("192.0.2.0 /24", "no space"),
        ("192.0.2.0 255.255.255.0", "a second address"),
        ("192.0.2.1, 192.0.2.2", "a second address"),
        ("192.0.2.1 - 192.0.2.999", "a second address"),
        ("192.0.2.1 - 9", "a second address"),
        ("192.0.2.1 \u{2013} 192.0.2.9", "a second address"),
        ("192.0.2.1 to 192.0.2.9", "a second address"),
        ("192.0.2.0 netmask 255.255.255.0", "a second address"),
        ("192.0.2.0 /255.255.255.0", "no space"),
        ("192.0.2.1-192.0.2.9, 10.0.0.1", "a second address"),
        ("192.0.2.9-192.0.2.1", "ends before it starts"),
        ("192.0.2.1-9", "\"9\" cannot be an end of a range"),
        ("192.0.2.1-::1", "cannot mix"),
    ] {
        let failed = run(format!("# a feed\n10.0.0.1\n{line}\n"), &["10.0.0.1"]);
        assert!(failed.fails("list: line 3: ").says(cause).stdout.is_empty());
    }
}

#[test]
fn an_empty_list_matches_nothing_and_says_so() {
    assert_eq!(
        run("# none today\n", &["10.0.0.1"]).exits(1).says("no addresses").stdout,
        capture(&[])
    );
}
