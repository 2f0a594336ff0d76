//! Which constant buffer holds the bound handles. Ryujinx does not record it, but each driver on
//! the Switch has its own, and its own offsets within it.

use shaderd_guest::{Question, Request, Setting, Shader, Stage};

use super::images::words_read;
use super::{Known, State, add, setting, survey};

pub const DEKO3D_SLOT: u32 = 0;
const NVIDIA_SLOT: u32 = 2;
/// Of deko3d's textures and images for one stage.
const DEKO3D_HANDLE_BYTES: u32 = 160;

fn deko3d_has_handle_at(stage: Stage, offset: u32) -> bool {
    let first = match stage {
        Stage::VertexA | Stage::Vertex => 0x20,
        Stage::TessControl => 0x1c0,
        Stage::TessEval => 0x360,
        Stage::Geometry => 0x500,
        Stage::Fragment => 0x6a0,
        Stage::Compute => 0xb0,
    };
    (first..first + DEKO3D_HANDLE_BYTES).contains(&offset)
}

/// From the stage and byte offset of some bound handles. Retail games use NVIDIA's driver, so it
/// wins a tie: both start a vertex stage's handles at the same offset.
pub fn guess_texture_slot(handles: impl IntoIterator<Item = (Stage, u32)>) -> Known<u32> {
    let mut slot = NVIDIA_SLOT;
    for (stage, offset) in handles {
        if !deko3d_has_handle_at(stage, offset) {
            return Known::guessed(NVIDIA_SLOT);
        } else if stage != Stage::Vertex {
            slot = DEKO3D_SLOT;
        }
    }
    Known::guessed(slot)
}

/// For a shader of which nothing else is known.
pub(super) fn slot_by_code(shader: &Shader) -> Known<u32> {
    /// No real buffer, so that only bound handles are read from it.
    const MARKER: u32 = 31;
    let mut request = Request::new(vec![shader.clone()]);
    add(&mut request.shaders[0], [setting(Setting::TextureBufferSlot, Known::guessed([MARKER]))]);
    let words = survey(&request, 0).questions.into_iter().flat_map(|question| match question {
        Question::Image(source) => words_read(&source),
        _ => Vec::new(),
    });
    let bound = words.filter(|&(slot, _)| slot == MARKER);
    guess_texture_slot(bound.map(|(_, offset)| (shader.stage, offset)))
}

impl State {
    /// The stage and byte offset of each.
    pub fn bound_handles(&self) -> Vec<(Stage, u32)> {
        let handles = self.stages.iter().flat_map(|own| {
            let words = own.textures.iter().flat_map(|texture| &texture.words);
            words.filter(|word| word.slot.is_none()).map(|word| (own.stage, word.offset))
        });
        handles.collect()
    }
}
