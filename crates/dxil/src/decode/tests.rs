//! Bitcode that no compiler writes.

use shaderd_guest::FailureKind;

use super::Bitcode;

/// A module whose ids have three bits, from fields and their widths. Zeros pad it to `length`.
fn module(fields: &[(u32, u32)], length: usize) -> Vec<u8> {
    let head = [(0xdec0_4342, 32), (1, 2), (8, 8), (3, 4), (0, 18), (0, 32)];
    let spread = |&(value, width): &(u32, u32)| (0..width).map(move |bit| (value >> bit & 1) as u8);
    let bits = Vec::from_iter(head.iter().chain(fields).flat_map(spread));
    let mut bytes = Vec::from_iter(
        bits.chunks(8).map(|bits| bits.iter().rfold(0, |byte, bit| byte << 1 | bit)),
    );
    bytes.resize(bytes.len().max(length), 0);
    bytes
}

/// Defines records of code 20 whose array is made of literals, and so takes no bits.
const FREE_ARRAY: [(u32, u32); 8] =
    [(2, 3), (3, 5), (1, 1), (20, 8), (0, 1), (3, 3), (1, 1), (7, 8)];
/// Such a record, of 2^19 fields.
const LONG_RECORD: [(u32, u32); 5] = [(4, 3), (32, 6), (32, 6), (32, 6), (16, 6)];

#[test]
fn a_few_bits_cannot_stand_for_any_amount_of_work() {
    let read = |records| {
        Bitcode::read(
            &module(&[FREE_ARRAY.to_vec(), LONG_RECORD.repeat(records)].concat(), 1 << 17),
            0,
        )
    };
    assert!(read(31).is_ok());
    let failure = read(32).unwrap_err();
    assert_eq!(
        (failure.kind, &*failure.message),
        (FailureKind::Limit, "the bitcode has more than 16777216 fields")
    );
}

#[test]
fn damage_is_named() {
    let cases: [(&[(u32, u32)], &str); 6] = [
        (&[FREE_ARRAY.as_slice(), &LONG_RECORD].concat(), "the bitcode ends too soon"),
        (&[(5, 3)], "abbreviation 1 is not defined"),
        (&[(2, 3), (1, 5), (0, 1), (3, 3)], "an abbreviation's array is out of place"),
        (&[(2, 3), (1, 5), (0, 1), (2, 3), (1, 5)], "a field has 1 bits"),
        (&[(3, 3), (1, 6), (1, 6), (2, 6)], "the bitcode is not LLVM 3.7's"),
        (&[(3, 3), (7, 6), (2, 6), (5, 6), (2, 6)], "type 5 is not defined"),
    ];
    for (fields, message) in cases {
        let failure = Bitcode::read(&module(fields, 64), 100).unwrap_err();
        assert_eq!((failure.kind, &*failure.message), (FailureKind::Malformed, message));
        assert!(failure.offset >= Some(112));
    }
}
