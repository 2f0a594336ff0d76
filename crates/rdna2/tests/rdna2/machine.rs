//! A guest in miniature: one stage's registers and some memory, with the IR interpreter as its GPU.

use std::io::Write;
use std::process::{Command, Stdio};

use shaderd_guest::rdna2::{BUFFER_ALIGNMENT, Bound, Draw, Registers};
use shaderd_guest::{
    Answer, BindPoint, Binding, Count, Fact, Failure, Guest, Host, Module, Question, Recorder,
    Refusal, Request, Scalar, Shader, Stage,
};
use shaderd_ir::Resource;
use shaderd_ir::interpreter::{Interpreter, Invocation};
use shaderd_rdna2::disassemble;

use crate::llvm::assemble;

/// Where memory starts. It is not aligned for the host, and a sum soon carries out of 32 bits.
pub const BASE: u64 = 0x12_ffff_ff40;
pub const CODE_ADDRESS: u64 = 0x34_5678_9a00;
/// The last word of a V# whose range is in bytes.
pub const RAW: u32 = 0x3101_4fac;

pub struct Machine {
    pub registers: Registers,
    /// To begin with, 15 words: a V# of all memory in s[0:3], and a pointer to it in s[4:5].
    pub user_data: Vec<u32>,
    /// The words from [`BASE`] on.
    pub memory: Vec<u32>,
    pub global_share: Vec<u32>,
    pub target_type: Scalar,
    pub host: Host,
}

/// A V# that starts so many bytes into memory.
pub fn descriptor(start: u32, stride: u32, records: u32, flags: u32) -> [u32; 4] {
    let address = BASE + u64::from(start);
    [address as u32, (address >> 32) as u32 | stride << 16, records, flags]
}

impl Machine {
    pub fn new(stage: Stage, wave_size: u32) -> Self {
        let all = descriptor(0, 0, 1 << 24, RAW);
        let mut machine = Self {
            registers: Registers::new(stage, wave_size),
            user_data: [&all[..], &all[..2], &[0; 9]].concat(),
            memory: Vec::new(),
            global_share: Vec::new(),
            target_type: Scalar::Float,
            host: Host::default(),
        };
        machine.set_mode(0x1c0);
        machine
    }

    /// The group's number follows the user registers. It has 4 KiB of LDS, and each thread 256
    /// bytes of scratch.
    pub fn compute(threads: u32, wave_size: u32) -> Self {
        let mut machine = Self::new(Stage::Compute, wave_size);
        machine.registers.workgroup_size = [threads, 1, 1];
        machine.registers.pgm_rsrc2 = 1 << 7 | 8 << 15;
        machine.registers.scratch_bytes_per_lane = 256;
        machine
    }

    pub fn set_mode(&mut self, mode: u32) {
        self.registers.pgm_rsrc1 =
            (mode & 0xff) << 12 | (mode >> 8 & 1) << 21 | (mode >> 9 & 1) << 23 | 7;
    }

    pub fn set_user_data(&mut self, first: usize, words: &[u32]) {
        self.user_data.resize(self.user_data.len().max(first + words.len()), 0);
        self.user_data[first..][..words.len()].copy_from_slice(words);
    }

    fn with_draw<T>(&self, work: impl FnOnce(Draw<&dyn Fn(u64) -> Option<u32>>) -> T) -> T {
        let mut registers = self.registers.clone();
        registers.pgm_rsrc2 |= (self.user_data.len() as u32) << 1;
        let memory =
            |address: u64| self.memory.get(address.checked_sub(BASE)? as usize / 4).copied();
        work(Draw {
            registers: &registers,
            user_data: &self.user_data,
            code_address: CODE_ADDRESS,
            memory: &memory,
        })
    }

    /// Tries again with the answers, until nothing is asked.
    fn answering<T>(
        &self,
        code: &[u8],
        attempt: impl Fn(&Request, &Shader) -> Result<T, Refusal>,
    ) -> Result<T, Failure> {
        let request = Request { host: self.host, ..Request::new(Vec::new()) };
        let mut shader = Shader::new(Guest::Rdna2, self.registers.stage, code.to_vec());
        loop {
            let questions = match attempt(&request, &shader) {
                Ok(result) => return Ok(result),
                Err(Refusal::Failed(failure)) => return Err(failure),
                Err(Refusal::Needs(questions)) => questions,
            };
            for question in questions {
                let answer = match question {
                    Question::TargetType(_) => Some(Answer::Scalar(self.target_type)),
                    _ => self.with_draw(|draw| draw.answer(&question)),
                };
                let answer = answer.unwrap_or_else(|| panic!("nothing answers {question:?}"));
                shader.facts.push(Fact::new(question, answer));
            }
        }
    }

    pub fn lower(&self, code: &[u8]) -> Result<shaderd_ir::Module, Failure> {
        self.answering(code, |request, shader| {
            shaderd_translate::lower(shader, &mut Recorder::new(request.context(shader)))
        })
    }

    /// The module must pass `spirv-val`.
    pub fn translate(&self, code: &[u8]) -> Result<Module, Failure> {
        let module = self.answering(code, |request, shader| {
            Ok(shaderd_translate::translate(request, shader).result?.remove(0))
        })?;
        let mut command = Command::new("spirv-val");
        command.args(["--target-env", "vulkan1.3", "-"]).stdin(Stdio::piped());
        let mut child = command.spawn().expect("spirv-val must be on the path");
        child.stdin.take().unwrap().write_all(&module.spirv).unwrap();
        assert!(child.wait().unwrap().success(), "invalid:\n{}", disassemble(code).unwrap());
        Ok(module)
    }

    pub fn assemble(&self, source: &str) -> Vec<u8> {
        assemble(&format!("{source}\ns_endpgm"), self.registers.wave_size)
    }

    #[track_caller]
    pub fn ir(&self, source: &str) -> shaderd_ir::Module {
        self.lower(&self.assemble(source)).unwrap()
    }

    #[track_caller]
    pub fn failure(&self, source: &str) -> Failure {
        self.translate(&self.assemble(source)).map(drop).expect_err(source)
    }

    pub fn bound(&self, binding: &Binding) -> Bound {
        self.with_draw(|draw| draw.bound(binding)).unwrap()
    }

    /// Runs one work group.
    #[track_caller]
    pub fn run(&mut self, source: &str) {
        self.dispatch(&self.ir(source), 1);
    }

    pub fn dispatch(&mut self, ir: &shaderd_ir::Module, groups: u32) {
        self.execute(ir, |interpreter| interpreter.dispatch(ir, [groups, 1, 1]).unwrap());
    }

    #[track_caller]
    pub fn shade(&mut self, source: &str, invocations: &mut [Invocation]) {
        let ir = self.ir(source);
        self.execute(&ir, |interpreter| interpreter.shade(&ir, invocations).unwrap());
    }

    /// Each binding gets a copy of its memory, and the words that change in it are copied back.
    fn execute(&mut self, ir: &shaderd_ir::Module, run: impl FnOnce(&mut Interpreter)) {
        let mut interpreter = Interpreter::new(self.host.subgroup_sizes.max as usize);
        // A binding may start before memory does.
        let margin = (BASE % u64::from(BUFFER_ALIGNMENT)) as usize / 4;
        let before = [vec![0xdead_beef; margin], self.memory.clone()].concat();
        let (mut after, mut copies) = (before.clone(), Vec::new());
        for resource in &ir.resources {
            let Resource::Bound { slot, source, descriptor, .. } = resource.clone() else {
                continue;
            };
            let at = BindPoint { set: 0, binding: 0 };
            let words = match self.bound(&Binding {
                at,
                source,
                descriptor,
                count: Count::ONE,
                read: true,
                written: true,
            }) {
                Bound::Words(words) => words,
                Bound::GlobalDataShare => {
                    copies.push((slot, None));
                    self.global_share.clone()
                }
                Bound::Memory { length, .. } if *length.end() == 0 => vec![0; 64],
                Bound::Memory { address, length } => {
                    let first = (address + 4 * margin as u64).wrapping_sub(BASE) as usize / 4;
                    copies.push((slot, Some(first)));
                    before.iter().skip(first).take(*length.end() as usize / 4).copied().collect()
                }
                _ => continue,
            };
            interpreter.buffers.insert(slot, words);
        }
        run(&mut interpreter);
        for (slot, first) in copies {
            let words = &interpreter.buffers[&slot];
            let Some(first) = first else {
                self.global_share.clone_from(words);
                continue;
            };
            for (index, &word) in
                (first..).zip(words).filter(|&(index, &word)| word != before[index])
            {
                after[index] = word;
            }
        }
        assert_eq!(after[..margin], before[..margin], "a store before the start of memory");
        self.memory = after.split_off(margin);
    }

    /// Runs a work group whose threads start with these values from v1 on, and gives what they
    /// leave there. The values pass through memory, after whatever else is there.
    #[track_caller]
    pub fn run_threads<const N: usize>(
        &mut self,
        source: &str,
        threads: &[[u32; N]],
    ) -> Vec<[u32; N]> {
        self.run_and_keep(source, threads).0
    }

    /// Also gives the IR that ran.
    #[track_caller]
    pub fn run_and_keep<const N: usize>(
        &mut self,
        source: &str,
        threads: &[[u32; N]],
    ) -> (Vec<[u32; N]>, shaderd_ir::Module) {
        let start = self.memory.len();
        self.memory.extend(threads.as_flattened());
        let each = |verb| {
            let line = |n| {
                format!("buffer_{verb}_dword v{}, v31, s[0:3], 0 offen offset:{}\n", n + 1, 4 * n)
            };
            (0..N).map(line).collect::<String>()
        };
        let place = format!("v_mad_u32_u24 v31, v0, {}, {}", 4 * N, 4 * start);
        let ir = self.ir(&format!("{place}\n{}{source}\n{}", each("load"), each("store")));
        self.dispatch(&ir, 1);
        (self.memory.split_off(start).as_chunks().0.to_vec(), ir)
    }
}
