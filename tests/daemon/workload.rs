//! Real shaders in any number, each with a module of its own, and how hard to drive them.

use std::env;

use fastrand::Rng;
use futures_util::{StreamExt, stream};
use shaderd_client::{Client, Lookup, StageOutput};
use shaderd_guest::{Guest, Request, Shader, Stage};

use crate::fake::only_output;
use crate::sandbox::Sandbox;

/// `long` under `scripts/soak`, and otherwise `quick`.
pub fn scale<T>(quick: T, long: T) -> T {
    if env::var_os("SHADERD_SOAK").is_some() { long } else { quick }
}

/// The instructions of a Direct3D compute shader that has the raw buffer `u0`.
pub fn compute_shader(instructions: &[u32]) -> Lookup {
    const CS_5_0: u32 = 0x0005_0050;
    const DECLARATIONS: [u32; 7] = [0x0300_009d, 0x0011_e000, 0, 0x0400_009b, 1, 1, 1];
    const RET: u32 = 0x0100_003e;
    let length = (DECLARATIONS.len() + instructions.len() + 3) as u32;
    let [dxbc, shex] = [b"DXBC", b"SHEX"].map(|tag| u32::from_le_bytes(*tag));
    let header = [dxbc, 0, 0, 0, 0, 1, 44 + 4 * length, 1, 36, shex, 4 * length, CS_5_0, length];
    let words = [&header[..], &DECLARATIONS, instructions, &[RET]].concat();
    let code = Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes));
    Lookup::new(Request::new(vec![Shader::new(Guest::D3d, Stage::Compute, code)]))
}

/// `store_raw u0.x, l(offset), l(value)`
pub fn store(offset: u32, value: u32) -> [u32; 7] {
    [0x0700_00a6, 0x0011_e012, 0, 0x4001, offset, 0x4001, value]
}

/// It stores `words` values that its number decides.
pub fn of_size(number: u32, words: u32) -> Lookup {
    let mut random = Rng::with_seed(number.into());
    compute_shader(&Vec::from_iter((0..words).flat_map(|at| store(4 * at, random.u32(..)))))
}

pub fn numbered(number: u32) -> Lookup {
    of_size(number, 4)
}

/// Asks, and holds the reply to what the translator gives in this process.
pub async fn checked(client: &Client, lookup: &Lookup) -> StageOutput {
    let served = only_output(client.lookup(lookup).await.unwrap());
    assert_fresh(lookup, &served);
    served
}

#[track_caller]
pub fn assert_fresh(lookup: &Lookup, served: &StageOutput) {
    let shader = &lookup.request.shaders[0];
    let fresh = shaderd_translate::translate(&lookup.request, shader);
    assert_eq!(Ok(served.identity), shaderd_translate::identify(shader));
    assert_eq!(served.dependencies, fresh.dependencies);
    assert!(served.modules == fresh.result.unwrap(), "the modules are not a fresh translation's");
}

/// Checks each of these shaders, and counts the hits.
pub async fn hits(client: &Client, numbers: impl IntoIterator<Item = u32>) -> usize {
    let ask = async |number| checked(client, &numbered(number)).await.hit;
    let answers = stream::iter(numbers).map(ask).buffer_unordered(32);
    answers.filter(|&hit| async move { hit }).count().await
}

/// A folder with a file for each shader.
pub fn write_dump(sandbox: &Sandbox, folder: &str, shaders: impl IntoIterator<Item = Lookup>) {
    for (at, lookup) in shaders.into_iter().enumerate() {
        sandbox.write(format!("{folder}/{}/{at}.dxbc", at / 1000), &lookup.request.shaders[0].code);
    }
}
