//! Small changes to sound input, the same on every run.

use fastrand::Rng;

const EXTREMES: [u32; 8] = [0, 1, 6, 0xff, 0xffff, 1 << 24, 1 << 31, u32::MAX];

/// It does not end.
pub fn mutants(seeds: &[Vec<u8>], seed: u64) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = Rng::with_seed(seed);
    std::iter::repeat_with(move || {
        let [own, other] = [(); 2].map(|()| &seeds[rng.usize(..seeds.len())]);
        let mut bytes = own.clone();
        for _ in 0..rng.u32(1..5) {
            change(&mut rng, &mut bytes, other);
        }
        bytes
    })
}

fn change(rng: &mut Rng, bytes: &mut Vec<u8>, other: &[u8]) {
    let reach = if rng.u32(..8) == 0 { bytes.len().min(128) } else { bytes.len() };
    let place = rng.usize(..reach);
    let mut overwrite = |alignment: usize, new: &[u8]| {
        let old = bytes[place - place % alignment..].iter_mut();
        old.zip(new).for_each(|(old, new)| *old = *new);
    };
    match rng.u32(..32) {
        0 => bytes.truncate(place + 1),
        1 => drop(bytes.drain(place + 1..bytes.len().min(place + 1 + rng.usize(..200)))),
        2..5 => overwrite(4, &EXTREMES[rng.usize(..EXTREMES.len())].to_le_bytes()),
        5..7 => overwrite(4, &rng.u32(..).to_le_bytes()),
        // Most likely an instruction, or a part of one.
        7..12 => {
            let width = 4 << rng.u32(..2);
            overwrite(width, other.chunks(width).nth(rng.usize(..other.len()) / width).unwrap());
        }
        _ => bytes[place] ^= 1 << rng.u32(..8),
    }
}
