//! What Ryujinx calls a program's specialisation state.

use shaderd_guest::{Comparison, Failure, Scalar, Stage};

use super::block::Block;
use crate::blob::{Fields, bits};
use crate::maxwell::{
    Compute, FeedbackBuffer, Image, Known, Pipeline, State, Texture, Word, captures, tessellation,
};

const HAS_FEEDBACK: u32 = 8;
const HAS_ARRAY_LENGTHS: [u32; 2] = [16, 32];

pub fn read(block: &mut Block, stages: &[Stage], has_host_state: bool) -> Result<State, Failure> {
    let mut state = State::default();
    let flags = block.u32()?;
    let is_compute = block.u8()? != 0;
    if is_compute != (stages == [Stage::Compute]) {
        return Err(Failure::malformed("the record's state is for another kind of program"));
    } else if is_compute {
        let fields = block.tagged("COMS")?;
        let [local_bytes, shared_bytes] = fields.words_at(12);
        let local_bytes = Known::recorded(local_bytes);
        state.compute = Some(Compute { size: fields.words_at(0), shared_bytes, local_bytes });
    } else {
        state.pipeline = pipeline(block.tagged("GFXS")?);
    }

    let stages_with_bound_buffers = block.u8()?.count_ones() as usize;
    block.bytes(4 * stages_with_bound_buffers)?;
    if has_host_state && block.u8()? != 0 {
        block.tagged("PGPS")?;
    }
    let mut buffers = Vec::new();
    for _ in 0..count_if(block, flags & HAS_FEEDBACK != 0)? {
        let fields = block.tagged("TFBD")?;
        let [stream, stride, count] = fields.words_at(0);
        buffers.push(FeedbackBuffer::new(stream, stride, count, fields.get(12..).unwrap_or(&[])));
    }
    state.pipeline.captures = Some(captures(&buffers));

    for _ in 0..block.u16()? {
        let [stage, handle, slots] = block.tagged("TEXK")?.words_at(0);
        let image = image(block.tagged("TEXS")?);
        let stage = if is_compute { Some(Stage::Compute) } else { stage_of_index(stage) };
        if let Some(stage) = stage {
            state.stage_mut(stage).textures.push(Texture { words: words(handle, slots), image });
        }
    }
    for flag in HAS_ARRAY_LENGTHS {
        for _ in 0..count_if(block, flags & flag != 0)? {
            block.tagged("TEXK")?;
            block.u32()?;
        }
    }
    Ok(state)
}

fn count_if(block: &mut Block, is_present: bool) -> Result<u16, Failure> {
    if is_present { block.u16() } else { Ok(0) }
}

fn stage_of_index(index: u32) -> Option<Stage> {
    super::STAGES[1..].get(index as usize).copied()
}

/// An older build wrote fewer fields.
fn pipeline(fields: &[u8]) -> Pipeline {
    let flag = |offset: usize| fields.get(offset).map(|&byte| byte != 0);
    let function = match fields.u32_at(28) {
        direct3d @ 1..=8 => direct3d - 1,
        opengl => opengl.wrapping_sub(0x200),
    };
    let alpha_test = |is_on: bool| Comparison::from_repr(function).filter(|_| is_on);
    Pipeline {
        early_fragment_tests: flag(0),
        topology: Some(fields.u32_at(4)),
        tessellation: Some(tessellation(fields.u32_at(8))),
        depth_minus_one_to_one: flag(15),
        program_point_size: flag(16),
        alpha_test: flag(24).map(|is_on| alpha_test(is_on).unwrap_or(Comparison::Always)),
        attribute_types: scalars(fields, 36),
        target_types: scalars(fields, 70),
        dual_source_blend: flag(78),
        lower_left_origin: flag(79),
        ..Pipeline::default()
    }
}

/// The top two bits of each mark packed formats.
fn scalars<const N: usize>(fields: &[u8], offset: usize) -> Option<[Scalar; N]> {
    let types: &[u8; N] = fields.get(offset..)?.first_chunk()?;
    Some(types.map(|byte| match byte & 0x3f {
        1 => Scalar::Sint,
        2 => Scalar::Uint,
        _ => Scalar::Float,
    }))
}

/// The words of constant buffers that make up a handle: one, or a texture's and a sampler's.
fn words(handle: u32, slots: u32) -> Vec<Word> {
    const SEPARATE_HANDLE: u32 = 1;
    const SEPARATE_INDEX: u32 = 2;
    let slot = ((slots as i32) >= 0).then_some(slots & 0xffff);
    let mut words = vec![Word { slot, offset: 4 * bits(handle, 0, 14) }];
    if matches!(handle >> 28, SEPARATE_HANDLE | SEPARATE_INDEX) {
        let slot = slot.map(|own| (slots >> 16).checked_sub(1).unwrap_or(own));
        words.push(Word { slot, offset: 4 * bits(handle, 14, 14) });
    }
    words
}

fn image(fields: &[u8]) -> Image {
    Image::from_descriptor(fields.u32_at(4), fields.u8_at(9), fields.u8_at(10) != 0)
}
