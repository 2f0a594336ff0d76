//! What an instruction does to the state that a wave's lanes share.

use std::ops::Range;
use std::sync::LazyLock;

use shaderd_guest::Failure;

use super::Wave;
use super::cells::{Cell, Cells, EXEC, Inputs, M0, SCC, TAKEN, TRAP_REGISTERS, VCC};
use super::logic::{Gate, Logic, Shape};
use crate::decode::{
    Control, Ds, Extension, Instruction, Opcode, Operand, Scalar, Type, Unused, Vector,
};

#[derive(Clone, Debug)]
pub struct Step {
    pub i: Instruction,
    pub action: Action,
    pub company: Company,
    /// What it reads and writes as numbers, besides the operands that its action names.
    pub reads: Cells,
    pub writes: Cells,
    /// Those operands included.
    pub all_reads: Cells,
    pub all_writes: Cells,
    /// The VGPRs that it may write.
    pub vectors: Range<u16>,
    /// The VGPRs that it reads, if lanes which agree on those agree on its result.
    pub inputs: Option<Inputs>,
    /// It is a vector instruction that changes no cell, and needs no other lane.
    pub stays_in_lane: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Nothing,
    /// Runs whatever EXEC holds.
    Scalar,
    Logic(Logic),
    /// Runs in the active lanes. It may read and write a lane mask: `Null` if not.
    Vector {
        mask_in: Operand,
        mask_out: Operand,
    },
    ReadFirstLane,
    /// A `v_writelane` or `v_readlane` that only moves a scalar to or from a slot.
    Spill(Cell),
    Reload(Cell),
    /// Leaves a return address in the destination.
    Call,
}

/// What an instruction needs of the wave's other lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Company {
    #[default]
    None,
    /// It must run in inactive lanes too, as a barrier must.
    Presence,
    /// It reads other lanes' VGPRs.
    Shuffle,
    /// It reads other lanes' bits of a mask.
    Ballot,
}

const IN_LANES: Action = Action::Vector { mask_in: Operand::Null, mask_out: Operand::Null };

impl Step {
    /// Appends an instruction's step. It is made in place, being large.
    #[inline]
    pub fn push(steps: &mut Vec<Self>, i: &Instruction, wave: &Wave) -> Result<(), Failure> {
        steps.push(Self {
            i: *i,
            action: IN_LANES,
            company: Company::None,
            reads: Cells(0),
            writes: Cells(0),
            all_reads: Cells(0),
            all_writes: Cells(0),
            vectors: 0..0,
            inputs: None,
            stays_in_lane: false,
        });
        let step = steps.last_mut().expect("it has been pushed");
        match i.opcode {
            opcode if does_nothing(opcode) => step.action = Action::Nothing,
            Opcode::Control(opcode) => step.control(opcode),
            Opcode::Scalar(opcode) => step.scalar(opcode, wave),
            Opcode::Vector(_) | Opcode::Compare(_) | Opcode::Interp(_) => step.vector(i, wave),
            _ => step.memory(wave),
        }
        if step.vectors.start < wave.shared_vectors.end
            && step.vectors.end > wave.shared_vectors.start
        {
            step.company = step.company.max(Company::Shuffle);
        }
        step.sum_up(wave);
        if (step.all_reads.0 | step.all_writes.0) & TRAP_REGISTERS.0 != 0 {
            return Err(i.blame(Failure::unsupported("a trap handler's register")));
        }
        if let Opcode::Scalar(Scalar::s_subvector_loop_begin | Scalar::s_subvector_loop_end) =
            i.opcode
        {
            step.writes.insert(TAKEN);
            step.all_writes.insert(TAKEN);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn sum_up(&mut self, wave: &Wave) {
        let (mut reads, mut writes, mask) = (self.reads, self.writes, wave.mask_words());
        match self.action {
            Action::Logic(logic) => {
                logic.sources.iter().for_each(|&source| reads.add(source, logic.words, mask));
                for result in logic.results.into_iter().chain([logic.saved]) {
                    writes.add(result, logic.words, 0);
                }
                writes.0 |= u128::from(logic.sets_scc.is_some()) << SCC;
            }
            Action::Vector { mask_in, mask_out } => {
                reads.0 |= Cells::mask(EXEC, mask).0;
                if !matches!((mask_in, mask_out), (Operand::Null, Operand::Null)) {
                    reads.add(mask_in, mask, mask);
                    writes.add(mask_out, mask, 0);
                }
            }
            Action::ReadFirstLane => reads.add(Operand::EXEC, mask, 0),
            Action::Spill(_) => reads.add(self.i.source(0), 1, mask),
            Action::Nothing | Action::Scalar | Action::Reload(_) | Action::Call => {}
        }
        (self.all_reads, self.all_writes) = (reads, writes);
        self.stays_in_lane = matches!(self.action, Action::Vector { .. })
            && writes.0 == 0
            && self.company == Company::None
            && !matches!(self.i.opcode, Opcode::Export);
    }

    fn read(&mut self, operand: Operand, words: usize, wave: &Wave) {
        self.reads.add(operand, words, wave.mask_words());
    }

    fn write_vectors(&mut self, first: u8, words: usize) {
        self.vectors = vector_range(first, words);
    }

    fn control(&mut self, opcode: Control) {
        use Control::*;
        self.action = if super::steers(self.i.opcode) { Action::Nothing } else { Action::Scalar };
        match opcode {
            s_barrier => self.company = Company::Presence,
            s_sendmsg | s_sendmsghalt => self.reads.insert(M0),
            _ => {}
        }
    }

    fn scalar(&mut self, opcode: Scalar, wave: &Wave) {
        use Scalar::*;
        let (i, row) = (self.i, self.i.row);
        let (shape, sets_scc) = SCALARS[opcode as usize];
        if let Some(logic) = Logic::of(opcode, shape, i, wave.mask_words()) {
            for source in logic.sources.into_iter().filter(|s| !matches!(s, Operand::Scalar(_))) {
                self.read(source, 1, wave);
            }
            self.reads.0 |= u128::from(logic.gate == Gate::Select) << SCC;
            self.action = Action::Logic(logic);
            return;
        }
        self.action = Action::Scalar;
        for (n, ty) in row.sources.iter().enumerate() {
            self.read(i.source(n), ty.words(), wave);
        }
        let words = row.destination.map_or(0, Type::words);
        self.writes.add(i.destination(), words, 0);
        self.writes.0 |= u128::from(sets_scc) << SCC;
        match opcode {
            s_addc_u32 | s_subb_u32 => self.reads.insert(SCC),
            s_call_b64 | s_swappc_b64 => self.action = Action::Call,
            s_setpc_b64 => self.action = Action::Nothing,
            s_subvector_loop_begin | s_subvector_loop_end => {
                self.writes.add(Operand::EXEC, 2, 0);
                self.reads = self.writes;
            }
            _ => {}
        }
        // An index may reach any later SGPR.
        let from = |operand| match operand {
            Operand::Scalar(first) => u128::MAX << first & ((1 << VCC) - 1),
            _ => 0,
        };
        if matches!(opcode, s_movrels_b32 | s_movrels_b64 | s_movrelsd_2_b32) {
            self.reads.0 |= from(i.source(0)) | 1 << M0;
        }
        if matches!(opcode, s_movreld_b32 | s_movreld_b64 | s_movrelsd_2_b32) {
            self.writes.0 |= from(i.destination());
            self.reads.0 |= self.writes.0 | 1 << M0;
        }
    }

    fn vector(&mut self, i: &Instruction, wave: &Wave) {
        use Vector::*;
        let row = i.row;
        let (mut mask_in, mut mask_out) = (Operand::Null, i.carry_out().unwrap_or(Operand::Null));
        let mut inputs = Inputs::default();
        for (n, &ty) in row.sources.iter().enumerate() {
            let source = i.source(n);
            if let Operand::Vector(first) = source {
                inputs.add(first, ty.words());
            } else if ty == Type::Mask && matches!(source, Operand::Scalar(_)) {
                mask_in = source;
            } else if !matches!(source, Operand::Integer(_) | Operand::Literal(_)) {
                self.read(source, ty.words(), wave);
            }
        }
        match (row.destination, i.destination()) {
            (Some(Type::Mask), destination) => mask_out = destination,
            (Some(ty), Operand::Vector(first)) => self.write_vectors(first, ty.words()),
            (Some(_), destination) => self.writes.add(destination, 1, 0),
            (None, _) => {}
        }
        self.action = Action::Vector { mask_in, mask_out };
        if matches!(i.extension, Extension::Dpp16 | Extension::Dpp8) {
            self.company = Company::Shuffle;
        }
        let may_preserve =
            i.extension == Extension::Sdwa || row.destination.is_some_and(Type::is_half);
        if may_preserve && i.result_modifiers().unused == Unused::Preserve {
            inputs.add(self.vectors.start as u8, self.vectors.len());
        }
        self.inputs = (!matches!(i.opcode, Opcode::Interp(_))).then_some(inputs);
        let Opcode::Vector(opcode) = i.opcode else { return };
        if matches!(opcode, v_mbcnt_lo_u32_b32 | v_mbcnt_hi_u32_b32 | v_swap_b32 | v_swaprel_b32)
            || matches!(opcode, v_movrels_b32 | v_movreld_b32 | v_movrelsd_b32 | v_movrelsd_2_b32)
        {
            self.inputs = None;
        }
        match opcode {
            v_readfirstlane_b32 => self.action = Action::ReadFirstLane,
            v_readlane_b32 => (self.action, self.company) = (Action::Scalar, Company::Shuffle),
            v_writelane_b32 => (self.action, self.company) = (Action::Scalar, Company::Presence),
            v_permlane16_b32 | v_permlanex16_b32 => self.company = Company::Shuffle,
            v_movrels_b32 => self.reads.insert(M0),
            v_movreld_b32 | v_movrelsd_b32 | v_movrelsd_2_b32 | v_swaprel_b32 => {
                self.reads.insert(M0);
                self.vectors.end = wave.shared_vectors.start.max(self.vectors.start);
            }
            _ => {}
        }
        if let (v_swap_b32 | v_swaprel_b32, Operand::Vector(other)) = (opcode, i.source(0)) {
            let other = u16::from(other);
            self.vectors = self.vectors.start.min(other)..self.vectors.end.max(other + 1);
        }
    }

    fn memory(&mut self, wave: &Wave) {
        let (i, row) = (self.i, self.i.row);
        let data = row.sources.first().map_or(0, |ty| ty.words());
        let loaded = row.destination.map_or(0, Type::words);
        match i.opcode {
            Opcode::Smem(_) => {
                let fields = i.smem();
                self.action = Action::Scalar;
                if row.mnemonic.contains("dword") || data > 0 {
                    let words = if row.mnemonic.starts_with("s_buffer") { 4 } else { 2 };
                    self.read(fields.base, words, wave);
                    self.read(fields.scalar_offset, 1, wave);
                }
                self.read(fields.data, data * row.sources.len(), wave);
                self.writes.add(fields.data, if data == 0 || fields.glc { loaded } else { 0 }, 0);
                if data > 0 {
                    self.company = Company::Ballot;
                }
            }
            Opcode::Ds(opcode) => {
                self.write_vectors(i.ds().destination, loaded);
                let name = row.mnemonic;
                if name.starts_with("ds_read") && !name.contains("d16") && !name.contains("addtid")
                {
                    self.inputs.insert(Inputs::default()).add(i.ds().address, 1);
                }
                match opcode {
                    Ds::ds_swizzle_b32 | Ds::ds_permute_b32 | Ds::ds_bpermute_b32 => {
                        self.company = Company::Shuffle
                    }
                    Ds::ds_append | Ds::ds_consume => {
                        self.company = Company::Ballot;
                        self.reads.insert(M0);
                    }
                    Ds::ds_read_addtid_b32 | Ds::ds_write_addtid_b32 => self.reads.insert(M0),
                    _ => self.reads.0 |= u128::from(i.ds().gds) << M0,
                }
            }
            Opcode::Buffer(_) if data + loaded > 0 => {
                let fields = i.buffer();
                self.read(fields.resource, 4, wave);
                self.read(fields.scalar_offset, 1, wave);
                self.reads.0 |= u128::from(fields.lds) << M0;
                self.write_vectors(fields.data, loaded + usize::from(fields.tfe));
            }
            // The others invalidate a cache.
            Opcode::Buffer(_) => self.action = Action::Scalar,
            Opcode::Image(_) => {
                let fields = i.image();
                self.read(fields.resource, if fields.r128 { 4 } else { 8 }, wave);
                let named = |part| row.mnemonic.contains(part);
                if named("sample") || named("gather") || named("lod") {
                    self.read(fields.sampler, 4, wave);
                }
                let words = if named("gather") { 4 } else { fields.dmask.count_ones() as usize };
                self.write_vectors(fields.data, words + usize::from(fields.tfe || fields.lwe));
            }
            Opcode::Flat(_) => {
                let fields = i.flat();
                let words = if row.mnemonic.starts_with("scratch") { 1 } else { 2 };
                self.read(fields.scalar_address.unwrap_or(Operand::Null), words, wave);
                self.reads.0 |= u128::from(fields.lds) << M0;
                self.write_vectors(fields.destination, loaded);
            }
            _ => {}
        }
    }
}

fn vector_range(first: u8, words: usize) -> Range<u16> {
    first.into()..(usize::from(first) + words).min(256) as u16
}

/// Waits and hints, which the host has no use for.
#[inline]
pub fn does_nothing(opcode: Opcode) -> bool {
    use {Control::*, Scalar::*, Vector::*};
    matches!(
        opcode,
        Opcode::Control(
            s_nop | s_waitcnt | s_clause | s_sleep | s_wakeup | s_setprio | s_icache_inv
        ) | Opcode::Control(s_inst_prefetch | s_wait_idle | s_waitcnt_depctr | s_incperflevel)
            | Opcode::Control(s_decperflevel | s_ttracedata | s_ttracedata_imm)
            | Opcode::Scalar(
                s_version
                    | s_waitcnt_vscnt
                    | s_waitcnt_vmcnt
                    | s_waitcnt_expcnt
                    | s_waitcnt_lgkmcnt
            )
            | Opcode::Vector(v_nop | v_pipeflush | v_clrexcp)
    )
}

/// What each scalar opcode's name says of it, since reading names is slow.
static SCALARS: LazyLock<Vec<(Option<Shape>, bool)>> = LazyLock::new(|| {
    let describe = |opcode| match opcode {
        Opcode::Scalar(opcode) => Some((Logic::shape(opcode), sets_scc(opcode))),
        _ => None,
    };
    Opcode::all().filter_map(describe).collect()
});

/// For the opcodes that are no [`Logic`].
fn sets_scc(opcode: Scalar) -> bool {
    const KEEP_IT: [&str; 16] = [
        "s_bfm",
        "s_mul",
        "s_pack",
        "s_get",
        "s_set",
        "s_call",
        "s_subvector",
        "s_brev",
        "s_ff",
        "s_flbit",
        "s_sext",
        "s_bitset",
        "s_swappc",
        "s_rfe",
        "s_movrel",
        "s_bitreplicate",
    ];
    let mnemonic = Opcode::Scalar(opcode).mnemonic();
    !KEEP_IT.iter().any(|prefix| mnemonic.starts_with(prefix))
}
