//! Runs compute shaders in the IR interpreter.
//!
//! `Snippet::new(&words).build().run(&[r0, r1])` gives the first [`REGISTERS`] registers after the
//! words have run. Building runs `spirv-val`, so build once and run many times.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

use shaderd_guest::{
    Answer, Class, Descriptor, Fact, Guest, GuestState, Host, Question, Recorder, Refusal, Request,
    Setting, Shader, Source, Stage,
};
use shaderd_ir::interpreter::Interpreter;
use shaderd_ir::{Module, Resource, passes, structure, waves};

/// How many registers, from `R0`, a snippet is given and gives back.
pub const REGISTERS: usize = 16;
pub const RZ: u64 = 255;
/// The guard `@PT`, which most words need.
pub const ALWAYS: u64 = 7 << 16;
pub const NOP: u64 = 0x50b0_0000_0007_0f00;
pub const EXIT: u64 = 0xe300_0000_0007_000f;

/// The constant buffer that points to the registers' memory.
const HARNESS_SLOT: u32 = 17;
const REGISTER_FILE: u64 = 0x7f_0000_0000;

/// Puts a scheduling word before every three instructions.
pub fn assemble(words: &[u64]) -> Vec<u8> {
    let bundles = words.chunks(3).flat_map(|three| [&[0x001f_8000_fc00_07e0][..], three].concat());
    bundles.flat_map(u64::to_le_bytes).collect()
}

pub fn setting(setting: Setting, words: &[u32]) -> Fact {
    Fact::new(Question::Setting(setting), Answer::Words(words.to_vec()))
}

/// Lifts a shader, lowers it for the host, and checks its SPIR-V.
pub fn translate(shader: &Shader, host: &Host) -> Result<(Module, shaderd_guest::Module), Refusal> {
    let ir = lower(shader, host)?;
    let request = Request { host: *host, ..Request::new(Vec::new()) };
    let module = shaderd_spirv::write(&ir, &mut Recorder::new(request.context(shader)))?;
    validate(&module.spirv);
    Ok((ir, module))
}

/// The structured IR alone, which is much quicker to get.
pub fn lower(shader: &Shader, host: &Host) -> Result<Module, Refusal> {
    let request = Request { host: *host, ..Request::new(Vec::new()) };
    let recorder = &mut Recorder::new(request.context(shader));
    let mut ir = shaderd_maxwell::lift(&shader.code, shader.stage, recorder)?;
    shaderd_ir::verify(&ir).unwrap();
    passes::optimise(&mut ir.function)?;
    passes::simplify_addresses(&mut ir)?;
    passes::choose_formats(&mut ir, recorder)?;
    if !recorder.open_questions().is_empty() {
        return Err(Refusal::Needs(recorder.open_questions().to_vec()));
    }
    waves::lower(&mut ir, recorder)?;
    if passes::check_bounds(&mut ir, recorder)? | passes::defer_discard(&mut ir, recorder)? {
        passes::optimise(&mut ir.function)?;
    }
    structure::structurise(&mut ir.function)?;
    shaderd_ir::verify(&ir).unwrap();
    Ok(ir)
}

pub fn validate(spirv: &[u8]) {
    let mut command = Command::new("spirv-val");
    command.args(["--target-env", "vulkan1.3", "-"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("spirv-val must be on the path");
    child.stdin.take().unwrap().write_all(spirv).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Whether some pointer could not be traced to a descriptor.
pub fn uses_arena(ir: &Module) -> bool {
    ir.resources.iter().any(|resource| {
        matches!(
            resource,
            Resource::Bound { source: Source::Slot(_), descriptor: Descriptor::StorageBuffer, .. }
        )
    })
}

/// The guest's constant buffers and memory.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub constants: BTreeMap<u32, Vec<u32>>,
    /// Words, by the address of the first: a multiple of 256.
    pub memory: BTreeMap<u64, Vec<u32>>,
}

impl Machine {
    pub fn set_constants(&mut self, slot: u32, offset: u32, words: &[u32]) {
        let (buffer, first) = (self.constants.entry(slot).or_default(), offset as usize / 4);
        buffer.resize(buffer.len().max((first + words.len()).next_multiple_of(4)), 0);
        buffer[first..][..words.len()].copy_from_slice(words);
    }

    /// Binds what the module names, runs it, and takes back what it stored.
    pub fn dispatch(&mut self, ir: &Module, subgroup_size: usize, groups: [u32; 3]) {
        let mut interpreter = Interpreter::new(subgroup_size);
        // Each is a slot, a word of its buffer, and the range and word of memory that lie there.
        let mut copies = Vec::new();
        for resource in &ir.resources {
            let Resource::Bound { slot, source, .. } = resource else { continue };
            let mut words = Vec::new();
            match source {
                _ if slot.class == Class::ConstantBuffer => {
                    words.extend(self.constants.get(&slot.index).into_iter().flatten());
                }
                Source::Slot(_) => {
                    words.resize(4 * self.memory.len() + 4, 0);
                    for (index, (&base, range)) in self.memory.iter().enumerate() {
                        let [size, start] = [range.len(), words.len()].map(|n| 4 * n as u32);
                        let entry = [base as u32, (base >> 32) as u32, size, start];
                        words[4 * index..][..4].copy_from_slice(&entry);
                        copies.push((*slot, words.len(), base, 0));
                        words.extend(range);
                    }
                }
                Source::Expression(pointer) => {
                    let [low, high] = pointer.evaluate(self).unwrap()[..] else { continue };
                    if let Some((base, first)) =
                        self.find(u64::from(high) << 32 | u64::from(low & !255))
                    {
                        copies.push((*slot, 0, base, first));
                        words.extend(&self.memory[&base][first..]);
                    }
                }
                _ => panic!("Maxwell has no source like {source}"),
            }
            interpreter.buffers.insert(*slot, words);
        }
        let before = interpreter.buffers.clone();
        interpreter.dispatch(ir, groups).unwrap();
        for (slot, start, base, first) in copies {
            let changes = before[&slot].iter().zip(&interpreter.buffers[&slot]).skip(start);
            let range = &mut self.memory.get_mut(&base).unwrap()[first..];
            for (word, (old, new)) in range.iter_mut().zip(changes) {
                *word = if old == new { *word } else { *new };
            }
        }
    }

    fn find(&self, address: u64) -> Option<(u64, usize)> {
        let (&base, words) = self.memory.range(..=address).next_back()?;
        let index = (address - base) as usize / 4;
        (index < words.len()).then_some((base, index))
    }
}

impl GuestState for Machine {
    fn user_register(&self, _: u32) -> Option<u32> {
        None
    }

    fn code_address(&self) -> Option<u64> {
        None
    }

    fn constant_word(&self, slot: u32, offset: u64) -> Option<u32> {
        Some(self.constants.get(&slot)?.get(offset as usize / 4).copied().unwrap_or(0))
    }

    fn load(&self, address: u64) -> Option<u32> {
        self.find(address).map(|(base, index)| self.memory[&base][index])
    }
}

/// Instructions between a prologue that loads registers and an epilogue that stores them. The first
/// starts a bundle. They must run on past the last, and leave `R252` and `R253` alone.
#[derive(Clone)]
pub struct Snippet {
    words: Vec<u64>,
    threads: u32,
    facts: Vec<Fact>,
    machine: Machine,
    pub host: Host,
    /// The interpreter's.
    pub subgroup_size: usize,
}

impl Snippet {
    pub fn new(words: &[u64]) -> Self {
        Self {
            words: words.to_vec(),
            threads: 1,
            facts: Vec::new(),
            machine: Machine::default(),
            host: Host::default(),
            subgroup_size: 32,
        }
    }

    /// The size of the one work group.
    pub fn threads(self, threads: u32) -> Self {
        Self { threads, ..self }
    }

    pub fn fact(mut self, fact: Fact) -> Self {
        self.facts.push(fact);
        self
    }

    pub fn constants(mut self, slot: u32, offset: u32, words: &[u32]) -> Self {
        self.machine.set_constants(slot, offset, words);
        self
    }

    pub fn memory(mut self, address: u64, words: &[u32]) -> Self {
        self.machine.memory.insert(address, words.to_vec());
        self
    }

    pub fn shader(&self) -> Shader {
        const POINTER: u64 = 252;
        let slot = u64::from(HARNESS_SLOT);
        // LDC.64 R252, c[17][0]
        let mut words = vec![0xef95_0000_0000_0000 | ALWAYS | slot << 36 | RZ << 8 | POINTER];
        if self.threads > 1 {
            // S2R R0, SR_TID.X; ISCADD R252, R0, R252, 6
            words.push(0xf0c8_0000_0217_0000);
            words.push(0x5c18_0000_0000_0000 | ALWAYS | 6 << 39 | POINTER << 20 | POINTER);
        }
        let transfers = |opcode: u64| {
            let firsts = (0..REGISTERS as u64).step_by(4);
            firsts.map(move |first| opcode | ALWAYS | (4 * first) << 20 | POINTER << 8 | first)
        };
        words.extend(transfers(0xeed6_2000_0000_0000)); // LDG.E.128
        words.resize(words.len().next_multiple_of(3), NOP);
        words.extend(&self.words);
        words.extend(transfers(0xeede_2000_0000_0000)); // STG.E.128
        words.push(EXIT);

        let mut shader = Shader::new(Guest::Maxwell, Stage::Compute, assemble(&words));
        shader.facts.push(setting(Setting::WorkgroupSize, &[self.threads, 1, 1]));
        shader.facts.extend(self.facts.iter().cloned());
        shader
    }

    /// Translates it, and validates its SPIR-V.
    pub fn build(&self) -> Program {
        self.program(translate(&self.shader(), &self.host).unwrap().0)
    }

    /// Leaves out the SPIR-V, for tests of very many snippets.
    pub fn try_lower(&self) -> Result<Program, Refusal> {
        Ok(self.program(lower(&self.shader(), &self.host)?))
    }

    fn program(&self, ir: Module) -> Program {
        let mut machine = self.machine.clone();
        machine.set_constants(HARNESS_SLOT, 0, &[0, (REGISTER_FILE >> 32) as u32]);
        Program { ir, machine, threads: self.threads as usize, subgroup_size: self.subgroup_size }
    }
}

pub struct Program {
    pub ir: Module,
    pub machine: Machine,
    threads: usize,
    subgroup_size: usize,
}

impl Program {
    /// The first thread's registers, where every thread starts with `registers` and then zeros.
    pub fn run(&self, registers: &[u32]) -> [u32; REGISTERS] {
        self.run_threads(|_| registers.to_vec()).0[0]
    }

    /// Every thread's registers, and the machine afterwards.
    pub fn run_threads(
        &self,
        registers: impl Fn(u32) -> Vec<u32>,
    ) -> (Vec<[u32; REGISTERS]>, Machine) {
        let mut file = Vec::new();
        for thread in 0..self.threads {
            file.extend(registers(thread as u32));
            file.resize((thread + 1) * REGISTERS, 0);
        }
        let mut machine = self.machine.clone();
        machine.memory.insert(REGISTER_FILE, file);
        machine.dispatch(&self.ir, self.subgroup_size, [1; 3]);
        (machine.memory[&REGISTER_FILE].as_chunks().0.to_vec(), machine)
    }
}
