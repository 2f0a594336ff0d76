//! Compute shaders that ask what no sample does.

const SCHEDULE: u64 = 0x001f_8000_fc00_07e0;
const EXIT: u64 = 0xe300_0000_0007_000f;
/// `LDC.64 R2, c[0][0]`
const ADDRESS: u64 = 0xef95_0000_0007_ff02;
/// `STG.E [R2], R1`
const STORE: u64 = 0xeedc_2000_0007_0201;

/// What the jump table holds, at 0x10 of constant buffer 1.
pub const TARGETS: [u32; 2] = [0x48, 0x68];

fn bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[rustfmt::skip]
pub fn jump_table() -> Vec<u8> {
    bytes(&[
        SCHEDULE, ADDRESS,
        0x4c98_0780_0027_0000, // MOV R0, c[0][8]
        0x3820_0380_0017_0000, // IMNMX.U32 R0, R0, 1, PT
        SCHEDULE,
        0x3848_0000_0027_0000, // SHL R0, R0, 2
        0xef94_0010_0107_0000, // LDC R0, c[1][R0 + 0x10]
        0xe250_0fff_fc07_000f, // BRX R0 - 0x40
        SCHEDULE, 0x0100_0000_0017_f001, STORE, EXIT,
        SCHEDULE, 0x0100_0000_0027_f001, STORE, EXIT,
    ])
}

/// Samples a 3D texture whose handle is `c[3][8] | c[4][0x10]`.
#[rustfmt::skip]
pub fn separate_sampler() -> Vec<u8> {
    bytes(&[
        SCHEDULE, ADDRESS,
        0x4c98_078c_0027_0004, // MOV R4, c[3][8]
        0x4c47_0210_0047_0404, // LOP.OR R4, R4, c[4][0x10]
        SCHEDULE,
        0xdeb8_0020_c047_0801, // TEX.B.LZ R1, R8, R4, 3D, 1
        STORE, EXIT,
    ])
}

/// Fetches a sample of the 2D texture whose handle is at 0x20 of the driver's buffer.
#[rustfmt::skip]
pub fn multisampled_fetch() -> Vec<u8> {
    bytes(&[
        SCHEDULE, ADDRESS,
        0xdc3c_0080_a047_0801, // TLD.MS R1, R8, R4, 8, 2D, 1
        STORE, SCHEDULE, EXIT,
    ])
}
