//! Numbers of each width, calls and pointers, against Rust's own arithmetic.

use shaderd_guest::{Feature, Features};
use shaderd_replay::corpus::Format;
use shaderd_replay::guests::Resource;

use super::super::texels;
use super::{Scene, words};

#[rustfmt::skip]
const EDGES: [u64; 12] = [
    0, 1, 31, 32, 0xffff_ffff, 1 << 32, 0x1234_5678_9abc_def1, i64::MAX as u64, (1 << 63) + 1, !2,
    // Just past halfway between two singles, and exactly there.
    0x0100_0001_0000_0001, 0x0100_0001_0000_0000,
];

#[test]
fn integers_of_64_bits_compute_and_convert_exactly() {
    let mut scene = Scene::new();
    scene.bind("t0", Resource::Words(words(EDGES)));
    scene.buffer("u0", 144 * 26 * 8);
    scene.dispatch_dxil("longs");
    let found = |bit: Option<u32>| u64::from(bit.unwrap_or(u32::MAX));
    let expected = (0..144).flat_map(|i| {
        let (x, y) = (EDGES[i / 12], EDGES[i % 12]);
        let (sx, sy, count) = (x as i64, y as i64, y as u32);
        [
            x.wrapping_add(y),
            x.wrapping_sub(y),
            x.wrapping_mul(y),
            x.checked_div(y).unwrap_or(u64::MAX),
            x.checked_rem(y).unwrap_or(u64::MAX),
            sx.checked_div(sy).unwrap_or(0) as u64,
            sx.checked_rem(sy).unwrap_or(0) as u64,
            x.wrapping_shl(count),
            x.wrapping_shr(count),
            sx.wrapping_shr(count) as u64,
            x.min(y),
            sx.max(sy) as u64,
            u64::from(x <= y) + 2 * u64::from(sx > sy) + 4 * u64::from(x != y),
            found(x.checked_ilog2()),
            found((sx ^ sx >> 63).checked_ilog2()),
            found((x & x.wrapping_neg()).checked_ilog2()),
            x.count_ones().into(),
            x.reverse_bits(),
            (x as f32).to_bits().into(),
            (sx as f32).to_bits().into(),
            (x as f64).to_bits(),
            (sx as f64).to_bits(),
            ((sx >> 1) as f32 * 0.75) as i64 as u64,
            ((x >> 1) as f64 * 1.5) as u64,
            x.wrapping_mul(y).wrapping_add(x),
            match x {
                1 => 10,
                0x1_0000_0000 => 20,
                _ => i as u64,
            },
        ]
    });
    scene.expect(&[("u0", &words(expected))]);
}

#[test]
fn numbers_of_16_bits_share_words_with_their_neighbours_on_any_host() {
    let signed = [-32768_i16, -7, 0, 12345];
    // 1 + 0.5, 2 - 2, 0.25 + 1024 and 1 + 0.0001: the last two round to an operand.
    let sums = [0x3e00, 0, 0x6400, 0x3c00];
    let pairs = |shorts: &[u16]| {
        Vec::from_iter(
            shorts.as_chunks().0.iter().map(|&[low, high]| u32::from(high) << 16 | u32::from(low)),
        )
    };
    let results = (0..4).zip(signed).zip(sums).flat_map(|((i, s), sum)| {
        let top = (s ^ s >> 15).checked_ilog2().unwrap_or(u32::MAX);
        [
            0xfffc + i,
            0xab03 - i,
            4,
            sum,
            (s / -3) as u32,
            (s % 5) as u32,
            top,
            (s as u16).reverse_bits().into(),
        ]
    });
    let results = Vec::from_iter(results);
    let odds = pairs(&Vec::from_iter((0..4).flat_map(|n| [n + 1, n + 0x8000, 0xffff - n])));
    let evens = pairs(&Vec::from_iter((0..4).flat_map(|n| [n, 1, 2, 0xfff0])));
    for hidden in [Features::empty(), Feature::Float16.into()] {
        let mut scene = Scene::without(hidden);
        scene.bind(
            "b0",
            Resource::Words(pairs(
                &[[0x3c00, 0x4000, 0x3400, 0x3c00], signed.map(|s| s as u16)].concat(),
            )),
        );
        scene.buffer("u1", 24);
        scene.buffer("u2", 32);
        scene.dispatch_dxil("shorts");
        scene.expect(&[("dst", &results), ("u1", &odds), ("u2", &evens)]);
    }
}

#[test]
fn functions_return_from_loops_and_shared_memory_keeps_to_its_arrays() {
    let floats = [7.0, -6.0, 1.0, 1e3];
    let mut scene = Scene::new();
    scene.inputs.buffers.insert("table".into(), texels([[0.0; 4], floats].concat()));
    let format = Format::try_from("R32G32B32A32_UINT".to_owned()).ok();
    scene.bind("t0", Resource::Buffer { name: "table".into(), range: 0..32, format });
    scene.dispatch_dxil("calls");
    let rest = |i: usize| (floats[i] % 2.5).to_bits();
    #[rustfmt::skip]
    scene.expect(&[("dst", &[
        0, 2, 17, 6, rest(0), 0, !1, 8,
        801, 11, 118, 8, rest(1), 1, !0, 8,
        9902, 13, 19, 5, rest(2), 0, 0, 9,
        9902, 13, 20, 5, rest(3), 1, 1, 9,
    ])]);
}

#[test]
fn operations_that_no_hlsl_gives_follow_the_specification() {
    let (x, y) = (0xf000_0f80_u32, 4);
    let mut scene = Scene::new();
    scene
        .bind("b0", Resource::Words([vec![x, y, 1, 0, 0, 0], words([3e9_f64.to_bits()])].concat()));
    scene.dispatch_dxil("operations");
    #[rustfmt::skip]
    scene.expect(&[("dst", &[
        !0, x << 2, 3, x / 4,
        0, !0, !7, x >> 4,
        1 << 31, 0, 3e9_f32.to_bits(), 1,
        1, 0, 1, (x << 2) + 1,
        59, 4_f32.to_bits(), !1, 0b0101,
    ])]);
}
