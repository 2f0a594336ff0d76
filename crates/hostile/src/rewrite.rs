//! DXIL in a form that suits mutation.
//!
//! A compiler's fields have variable widths, so nearly any change derails all that follows it. Here
//! a record's fields are bytes if they can be, and a changed bit is a changed operand.

use shaderd_direct3d::Container;
use shaderd_dxil::decode::Program;
use shaderd_dxil::decode::stream::{BLOCK_INFO, Block, Item, Stream};

use crate::large::bitstream::Bitstream;

const MODULE: u32 = 8;
const METADATA: u32 = 15;
const TYPES: u32 = 17;

/// The same shader, without most of the text that a translation does not read.
pub fn with_byte_fields(code: &[u8]) -> Option<Vec<u8>> {
    let container = Container::parse(code).ok()?;
    let (mut stream, outermost) = Stream::open(Program::of(&container).ok()?.bitcode, 0).ok()?;
    let Ok(Item::Block(module)) = stream.next(outermost) else { return None };
    Some(Bitstream::module(container.dxil?.tokens().peek(0)?, |out| copy(&mut stream, module, out)))
}

fn copy(stream: &mut Stream, block: Block, out: &mut Bitstream) {
    out.abbreviate_bytes();
    loop {
        match (stream.next(block).unwrap(), block.kind) {
            (Item::End, _) => return,
            (Item::Block(inner), _) if inner.kind == BLOCK_INFO => {
                stream.read_block_info(inner).unwrap()
            }
            (Item::Block(inner), _) => out.block(inner.kind, |out| copy(stream, inner, out)),
            // The target, and the names of structs and of kinds of metadata.
            (Item::Record(2 | 3), MODULE)
            | (Item::Record(19), TYPES)
            | (Item::Record(6), METADATA) => {}
            (Item::Record(code), _) => {
                match stream
                    .fields
                    .iter()
                    .map(|&field| field.try_into())
                    .collect::<Result<Vec<_>, _>>()
                {
                    Ok(bytes) => out.byte_record(code as u8, &bytes),
                    Err(_) => out.record(&(code, stream.fields.clone())),
                }
            }
        }
    }
}
