//! The fields of memory, image, export and interpolation instructions.
//!
//! A field of type `u8` that names a register is the number of a VGPR.

use super::{Format, Instruction, Operand};

#[derive(Clone, Copy, Debug)]
pub struct SmemFields {
    pub data: Operand,
    /// A pointer or a V#.
    pub base: Operand,
    pub offset: i32,
    pub scalar_offset: Operand,
    pub glc: bool,
    pub dlc: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct DsFields {
    pub destination: u8,
    pub address: u8,
    pub data: [u8; 2],
    /// In bytes. Instructions with two addresses have `offsets` instead.
    pub offset: u16,
    pub offsets: [u8; 2],
    pub gds: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct BufferFields {
    pub data: u8,
    /// The index if there is one, and then the offset.
    pub address: u8,
    pub resource: Operand,
    pub scalar_offset: Operand,
    pub offset: u32,
    pub offen: bool,
    pub idxen: bool,
    /// MTBUF's, which overrides the V#'s.
    pub format: Option<u8>,
    /// The load goes to LDS.
    pub lds: bool,
    pub tfe: bool,
    pub glc: bool,
    pub slc: bool,
    pub dlc: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct ImageFields {
    pub data: u8,
    pub resource: Operand,
    pub sampler: Operand,
    pub dmask: u8,
    /// 1D, 2D, 3D, cube, 1D array, 2D array, 2D multisampled and its array, from 0.
    pub dim: u8,
    pub unnormalized: bool,
    /// The T# has four words.
    pub r128: bool,
    pub a16: bool,
    pub d16: bool,
    pub tfe: bool,
    pub lwe: bool,
    pub glc: bool,
    pub slc: bool,
    pub dlc: bool,
    /// How many addresses NSA has room for; 0 if they are in consecutive registers.
    pub listed_addresses: usize,
    addresses: [u8; 13],
}

impl ImageFields {
    /// The register of an address word: `None` past the end of the list, or of the registers.
    pub fn address(&self, index: usize) -> Option<u8> {
        match self.listed_addresses {
            0 => u8::try_from(usize::from(self.addresses[0]) + index).ok(),
            listed => self.addresses[..listed].get(index).copied(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct FlatFields {
    pub destination: u8,
    pub data: u8,
    /// With a scalar address, global has a 32-bit offset here and scratch nothing.
    pub address: Option<u8>,
    pub scalar_address: Option<Operand>,
    pub offset: i32,
    pub lds: bool,
    pub glc: bool,
    pub slc: bool,
    pub dlc: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct ExportFields {
    /// 0 to 7 `mrt`, 8 `mrtz`, 9 `null`, 12 to 16 `pos`, 20 `prim`, 32 to 63 `param`.
    pub target: u8,
    pub enabled: u8,
    pub sources: [u8; 4],
    /// The first two sources hold two 16-bit values each.
    pub compressed: bool,
    pub done: bool,
    pub valid_mask: bool,
}

/// The registers are the instruction's `destination` and `source`s.
#[derive(Clone, Copy, Debug)]
pub struct InterpFields {
    pub attribute: u8,
    pub channel: u8,
    /// What `v_interp_mov_f32` reads: P10, P20 or P0, from 0.
    pub parameter: u8,
    /// A 16-bit attribute is the high half.
    pub high: bool,
}

impl Instruction {
    /// Scalar registers that the field numbers in steps of `step`.
    fn scalar(self, first: u32, count: u32, step: u32) -> Operand {
        Operand::decode(self.bits(first, count) * step, 0)
    }

    pub fn smem(self) -> SmemFields {
        SmemFields {
            data: self.scalar(6, 7, 1),
            base: self.scalar(0, 6, 2),
            offset: self.signed(32, 21),
            scalar_offset: self.scalar(57, 7, 1),
            glc: self.flag(16),
            dlc: self.flag(14),
        }
    }

    pub fn ds(self) -> DsFields {
        DsFields {
            destination: self.byte(56),
            address: self.byte(32),
            data: [self.byte(40), self.byte(48)],
            offset: self.simm16(),
            offsets: [self.byte(0), self.byte(8)],
            gds: self.flag(17),
        }
    }

    pub fn buffer(self) -> BufferFields {
        let typed = self.format == Format::Mtbuf;
        BufferFields {
            data: self.byte(40),
            address: self.byte(32),
            resource: self.scalar(48, 5, 4),
            scalar_offset: self.scalar(56, 8, 1),
            offset: self.bits(0, 12),
            offen: self.flag(12),
            idxen: self.flag(13),
            format: typed.then(|| self.bits(19, 7) as u8),
            lds: !typed && self.flag(16),
            tfe: self.flag(55),
            glc: self.flag(14),
            slc: self.flag(54),
            dlc: self.flag(15),
        }
    }

    pub fn image(self) -> ImageFields {
        let listed = self.words().get(2..).unwrap_or_default();
        let mut addresses = [self.byte(32); 13];
        let bytes = listed.iter().flat_map(|word| word.to_le_bytes());
        addresses[1..].iter_mut().zip(bytes).for_each(|(address, byte)| *address = byte);
        ImageFields {
            data: self.byte(40),
            resource: self.scalar(48, 5, 4),
            sampler: self.scalar(53, 5, 4),
            dmask: self.bits(8, 4) as u8,
            dim: self.bits(3, 3) as u8,
            unnormalized: self.flag(12),
            r128: self.flag(15),
            a16: self.flag(62),
            d16: self.flag(63),
            tfe: self.flag(16),
            lwe: self.flag(17),
            glc: self.flag(13),
            slc: self.flag(25),
            dlc: self.flag(7),
            listed_addresses: if listed.is_empty() { 0 } else { 1 + 4 * listed.len() },
            addresses,
        }
    }

    pub fn flat(self) -> FlatFields {
        let scalar = self.scalar(48, 7, 1);
        let has_scalar =
            self.format != Format::Flat && !matches!(scalar, Operand::Null | Operand::EXEC_HI);
        // For scratch, EXEC_HI in the scalar field turns both addresses off.
        let has_vector = self.format != Format::Scratch || scalar == Operand::Null;
        FlatFields {
            destination: self.byte(56),
            data: self.byte(40),
            address: has_vector.then(|| self.byte(32)),
            scalar_address: has_scalar.then_some(scalar),
            offset: match self.format {
                Format::Flat => self.bits(0, 11) as i32,
                _ => self.signed(0, 12),
            },
            lds: self.flag(13),
            glc: self.flag(16),
            slc: self.flag(17),
            dlc: self.flag(12),
        }
    }

    pub fn export(self) -> ExportFields {
        ExportFields {
            target: self.bits(4, 6) as u8,
            enabled: self.bits(0, 4) as u8,
            sources: self.bits(32, 32).to_le_bytes(),
            compressed: self.flag(10),
            done: self.flag(11),
            valid_mask: self.flag(12),
        }
    }

    pub fn interp(self) -> InterpFields {
        let long = self.format == Format::Vop3;
        let (attribute, channel, parameter) = if long { (32, 38, 41) } else { (10, 8, 0) };
        InterpFields {
            attribute: self.bits(attribute, 6) as u8,
            channel: self.bits(channel, 2) as u8,
            parameter: self.byte(parameter),
            high: long && self.flag(40),
        }
    }
}
