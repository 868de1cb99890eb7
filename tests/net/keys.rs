//! Which addresses and flows are the same key, and how they are written.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use bloomline::*;

use crate::common::assert_rate_at_most;
use crate::reference::hash::pair_digest;

const SEED: u64 = 7;

fn digest(key: impl Key) -> u64 {
    key.digest(&KeyHasher::new(SEED))
}

fn flow(source: &str, destination: &str, protocol: u8) -> Flow {
    Flow::new(source.parse().unwrap(), destination.parse().unwrap(), protocol)
}

#[test]
fn an_ipv4_address_is_one_key_in_every_form() {
    let address = Ipv4Addr::new(192, 0, 2, 1);
    let mapped = address.to_ipv6_mapped();
    let forms =
        [digest(address), digest(IpAddr::V4(address)), digest(mapped), digest(IpAddr::V6(mapped))];
    assert_eq!(forms, [0xc000_0201; 4]);
    assert_ne!(digest(address.to_ipv6_compatible()), digest(address));
    assert_eq!(digest(SocketAddr::from((mapped, 80))), digest((address, 80)));

    let plain = flow("192.0.2.1:1", "192.0.2.2:2", 6);
    let dual_stack = flow("[::ffff:192.0.2.1]:1", "[::ffff:192.0.2.2]:2", 6);
    assert_eq!(digest(plain), digest(dual_stack));
    assert_eq!(digest(plain.undirected()), digest(dual_stack.reversed().undirected()));
}

#[test]
fn digests_follow_the_spec() {
    let address = Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 9);
    assert_eq!(digest(address), pair_digest(SEED, 9, 0x2001_0db8 << 32));
    assert_eq!(digest(MacAddr([1, 2, 3, 4, 5, 6])), 0x0102_0304_0506);
    let flow = flow("0.0.0.1:512", "0.0.0.3:4", 17);
    assert_eq!(digest(flow), pair_digest(SEED, 0x11_0200_0000_0001, 0x4_0000_0003));
    assert_eq!(digest(flow.undirected()), pair_digest(SEED, 0x11_0004_0000_0003, 0x200_0000_0001));
}

#[test]
fn only_the_replies_share_an_undirected_key() {
    let hosts = ["10.0.0.1", "10.0.0.2", "[2001:db8::1]", "[2001:db8::2]"];
    let ends: Vec<_> =
        hosts.iter().flat_map(|host| [1, 2].map(|port| format!("{host}:{port}"))).collect();
    let pairs = ends.iter().flat_map(|a| ends.iter().map(move |b| (a, b)));
    let flows: Vec<_> =
        pairs.flat_map(|(a, b)| [6, 17].map(|protocol| flow(a, b, protocol))).collect();
    for (a, b) in flows.iter().flat_map(|a| flows.iter().map(move |b| (a, b))) {
        let same_connection = a == b || *a == b.reversed();
        assert_eq!(digest(a) == digest(b), a == b);
        assert_eq!(digest(a.undirected()) == digest(b.undirected()), same_connection);
        assert_eq!(a.undirected() == b.undirected(), same_connection);
    }
    let connections: HashSet<_> = flows.iter().map(|flow| flow.undirected()).collect();
    assert_eq!(connections.len(), 2 * (8 * 9 / 2));
}

#[test]
fn a_scan_of_neighbouring_flows_meets_the_rate() {
    let hosts: [fn(u32) -> IpAddr; 2] = [
        |n| Ipv4Addr::from_bits(0x0a00_0000 + n).into(),
        |n| Ipv6Addr::from_bits((0x2001_0db8 << 96) + u128::from(n)).into(),
    ];
    for host in hosts {
        let scan =
            |n: u32| Flow::new((host(0), 40_000).into(), (host(n >> 8), n as u8 as u16).into(), 6);
        let flows: Vec<_> = (0..400_000).map(|n| scan(n).undirected()).collect();
        let (members, strangers) = flows.split_at(200_000);
        let filter = BloomFilter::builder(0).seed(SEED).build_from(members).unwrap();
        assert_rate_at_most(filter.count(strangers), strangers.len(), 0.01, host(0));
    }
}

#[test]
fn mac_addresses_are_read_in_their_usual_spellings() {
    for text in ["00:00:5e:00:53:af", "00-00-5E-00-53-AF", "0000.5e00.53af", "00005E0053AF"] {
        assert_eq!(text.parse::<MacAddr>().unwrap().to_string(), "00:00:5e:00:53:af");
    }
    for text in
        ["", "00:00:5e:00:53", "00:00:5e:00:53:af:01", "00:00-5e:00:53:af", "+0:00:5e:00:53:af"]
    {
        assert!(text.parse::<MacAddr>().is_err(), "{text}");
    }
}

#[test]
fn prefixes_are_read_into_one_form() {
    for (text, form) in [
        ("192.0.2.1", "192.0.2.1/32"),
        ("192.0.2.255/25", "192.0.2.128/25"),
        ("192.0.2.1/0", "0.0.0.0/0"),
        ("2001:DB8::1/32", "2001:db8::/32"),
        ("::ffff:192.0.2.1", "192.0.2.1/32"),
        ("::ffff:192.0.2.1/97", "128.0.0.0/1"),
        ("::ffff:192.0.2.1/96", "::ffff:0.0.0.0/96"),
    ] {
        assert_eq!(text.parse::<Prefix>().unwrap().to_string(), form);
    }
    for text in
        ["", "192.0.2", "192.0.2.1/", "192.0.2.1/33", "::/129", "::/-1", "::/1/2", "010.0.0.1"]
    {
        assert!(text.parse::<Prefix>().is_err(), "{text}");
    }
}
