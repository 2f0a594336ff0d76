//! Operands: a register, its indices, a swizzle or mask, and modifiers.

use shaderd_guest::Failure;
use strum::FromRepr;

use super::{Tokens, bits, components};

/// How deep an index may hold another. FXC stops at two.
const MAX_INDEX_DEPTH: u32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromRepr)]
#[repr(u8)]
pub enum Register {
    Temp,
    Input,
    Output,
    IndexableTemp,
    Immediate32,
    Immediate64,
    Sampler,
    Resource,
    ConstantBuffer,
    ImmediateConstantBuffer,
    Label,
    PrimitiveId,
    Depth,
    #[default]
    Null,
    Rasterizer,
    OutputCoverage,
    Stream,
    FunctionBody,
    FunctionTable,
    Interface,
    FunctionInput,
    FunctionOutput,
    OutputControlPointId,
    ForkInstanceId,
    JoinInstanceId,
    InputControlPoint,
    OutputControlPoint,
    PatchConstant,
    DomainPoint,
    This,
    Uav,
    SharedMemory,
    ThreadId,
    ThreadGroupId,
    ThreadIdInGroup,
    InputCoverage,
    ThreadIdInGroupFlattened,
    GsInstanceId,
    DepthGreaterEqual,
    DepthLessEqual,
    CycleCounter,
    StencilRef,
    InnerCoverage,
}

/// `offset`, plus the value of another operand if there is one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Index {
    pub offset: u32,
    /// Which token of the operand the other one starts at; 0 for none.
    relative: u8,
}

impl Index {
    pub fn constant(offset: u32) -> Self {
        Self { offset, relative: 0 }
    }

    pub fn is_relative(self) -> bool {
        self.relative != 0
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Operand<'a> {
    pub register: Register,
    /// The components written, as a destination.
    pub mask: u8,
    swizzle: u8,
    pub negate: bool,
    pub absolute: bool,
    /// The index of its range may differ between invocations.
    pub non_uniform: bool,
    /// Absent indices are 0.
    pub indices: [Index; 3],
    pub immediate: [u32; 4],
    tokens: Tokens<'a>,
}

const IDENTITY: u8 = 0b11_10_01_00;
/// Bits 12 and up of most operands: an `r` register with one plain index, and no modifier.
const PLAIN_TEMP: u32 = 1 << 8;

impl<'a> Operand<'a> {
    /// The component of the register that a source gives for `component` of the result.
    pub fn swizzled(&self, component: usize) -> usize {
        usize::from(self.swizzle >> (2 * component)) & 3
    }

    /// The components written, lowest first.
    pub fn components(&self) -> impl Iterator<Item = usize> + use<> {
        components(self.mask)
    }

    /// Its first token and the one after, for what only a listing needs.
    pub fn head(&self) -> [u32; 2] {
        [0, 1].map(|ahead| self.tokens.peek(ahead).unwrap_or(0))
    }

    /// The first index, which must be a plain number.
    #[inline]
    pub fn number(&self) -> Result<u32, Failure> {
        if self.indices[0].is_relative() {
            Err(self.not_indexable())
        } else {
            Ok(self.indices[0].offset)
        }
    }

    #[cold]
    fn not_indexable(&self) -> Failure {
        Failure::malformed(format!("a {:?} register cannot be indexed", self.register))
    }

    /// The operand that is added to one of this one's indices.
    pub fn relative(&self, index: Index) -> Result<Option<Self>, Failure> {
        if !index.is_relative() {
            return Ok(None);
        }
        let mut tokens = self.tokens;
        tokens.split_off(index.relative.into())?;
        let mut operand = Self::default();
        operand.decode(&mut tokens, 0)?;
        Ok(Some(operand))
    }

    /// Fills in a default operand. Returning one would copy it twice.
    #[inline]
    pub(super) fn decode(&mut self, tokens: &mut Tokens<'a>, depth: u32) -> Result<(), Failure> {
        self.tokens = *tokens;
        let token = tokens.read()?;
        if token >> 12 != PLAIN_TEMP {
            return self.decode_any(token, tokens, depth);
        }
        self.register = Register::Temp;
        (self.mask, self.swizzle) = selection(token)?;
        self.indices[0].offset = tokens.read()?;
        Ok(())
    }

    fn decode_any(
        &mut self,
        token: u32,
        tokens: &mut Tokens<'a>,
        depth: u32,
    ) -> Result<(), Failure> {
        let register = Register::from_repr(bits(token, 12, 8) as u8).ok_or_else(|| {
            Failure::malformed(format!("unknown register type {}", bits(token, 12, 8)))
        })?;
        self.register = register;
        if register != Register::Null {
            (self.mask, self.swizzle) = selection(token)?;
        }

        let mut last = token;
        while bits(last, 31, 1) != 0 {
            last = tokens.read()?;
            // A modifier token also has the minimum precision, which 32 bits always meet.
            if bits(last, 0, 6) == 1 {
                self.negate = bits(last, 6, 1) != 0;
                self.absolute = bits(last, 7, 1) != 0;
                self.non_uniform = bits(last, 17, 1) != 0;
            }
        }

        if matches!(register, Register::Immediate32 | Register::Immediate64) {
            let scalar_words = if register == Register::Immediate64 { 2 } else { 1 };
            let count = if bits(token, 0, 2) == 2 { 4 } else { scalar_words };
            let words = tokens.split_off(count)?;
            self.immediate =
                std::array::from_fn(|word| words.peek(word & (count - 1)).unwrap_or(0));
            self.swizzle = IDENTITY;
        }

        for dimension in 0..bits(token, 20, 2) {
            let index = &mut self.indices[dimension as usize];
            let form = bits(token, 22 + 3 * dimension, 3);
            if !matches!(form, 0 | 2 | 3) {
                return Err(Failure::malformed(format!("unknown or 64-bit index form {form}")));
            }
            if form != 2 {
                index.offset = tokens.read()?;
            }
            if form != 0 {
                // An instruction has at most 127 tokens.
                index.relative = (self.tokens.len() - tokens.len()) as u8;
                if depth == MAX_INDEX_DEPTH {
                    return Err(Failure::limit(format!(
                        "indices nest more than {MAX_INDEX_DEPTH} deep"
                    )));
                }
                Self::default().decode(tokens, depth + 1)?;
            }
        }
        Ok(())
    }
}

/// The mask and the swizzle that an operand token stands for.
#[inline]
fn selection(token: u32) -> Result<(u8, u8), Failure> {
    let field = bits(token, 4, 8) as u8;
    match (bits(token, 0, 2), bits(token, 2, 2)) {
        (0 | 1, _) => Ok((1, 0)),
        (2, 0) => Ok((field & 0xf, IDENTITY)),
        (2, 1) => Ok((0xf, field)),
        (2, 2) => Ok((1 << (field & 3), (field & 3) * 0b01_01_01_01)),
        _ => Err(Failure::malformed("an operand has an unknown component selection")),
    }
}
