//! A guest's state and a host, made up from one number.

use fastrand::Rng;
use shaderd_guest::{
    Answer, BufferShape, Capture, Dimension, Features, Host, ImageShape, Question, Scalar, Setting,
    SubgroupSizes, TexelFormat,
};
use strum::VariantArray;

/// Answers any question, mostly as a game would.
pub struct State {
    /// `None` gives only the usual answers.
    rng: Option<Rng>,
    wave_size: u32,
}

impl State {
    /// The lowest bit is RDNA2's wave size. If no other is set, all is as usual.
    pub fn new(seed: u32) -> Self {
        Self { rng: (seed > 1).then(|| Rng::with_seed(seed.into())), wave_size: 32 << (seed & 1) }
    }

    /// A generator, one time in `odds`.
    fn unusual(&mut self, odds: u32) -> Option<&mut Rng> {
        self.rng.as_mut().and_then(|rng| (rng.u32(..odds) == 0).then_some(rng))
    }

    pub fn host(&mut self) -> Host {
        let mut host = Host::default();
        if let Some(rng) = self.unusual(2) {
            host.features = Features::all().iter().filter(|_| rng.u32(..8) != 0).collect();
        }
        if let Some(rng) = self.unusual(2) {
            let [a, b] = [(); 2].map(|()| 1 << rng.u32(..8));
            host.subgroup_sizes = SubgroupSizes { min: u32::min(a, b), max: u32::max(a, b) };
        }
        host
    }

    /// `None` for more code, which no fact gives.
    pub fn answer(&mut self, question: &Question) -> Option<Answer> {
        let usual = self.usual(question)?;
        let other = self.unusual(4).map(|rng| vary(rng, &usual));
        Some(other.filter(|answer| question.accepts(answer)).unwrap_or(usual))
    }

    fn usual(&self, question: &Question) -> Option<Answer> {
        const FOUR_FLOATS: u32 = 77;
        const XYZW: u32 = 0xfac;
        let word = |word| Answer::Words(vec![word]);
        Some(match *question {
            Question::Code { .. } => return None,
            Question::ConstantWords { count, .. } => {
                Answer::Words((0..count).map(|index| 8 + 32 * (index % 16)).collect())
            }
            Question::Image(_) => Answer::Image(ImageShape {
                dimension: Dimension::D2,
                arrayed: false,
                multisampled: false,
                scalar: Scalar::Float,
            }),
            Question::Format(_) => Answer::Format(TexelFormat::R32ui),
            Question::Buffer(_) => Answer::Buffer(BufferShape { stride: 0, mode: 3 << 28 }),
            Question::BufferFormat(_) => word(FOUR_FLOATS),
            Question::Swizzle(_) => word(XYZW),
            Question::Normalized(_) => Answer::Flag(true),
            Question::Shadow(_) => Answer::Flag(false),
            Question::AttributeType(_) | Question::TargetType(_) => Answer::Scalar(Scalar::Float),
            Question::Captures => Answer::Captures(Vec::new()),
            Question::Interpolator(number) => word(number),
            Question::Setting(setting) => Answer::Words(self.usual_setting(setting)),
        })
    }

    fn usual_setting(&self, setting: Setting) -> Vec<u32> {
        let word = match setting {
            Setting::WorkgroupSize => return vec![64, 1, 1],
            Setting::Tessellation => return vec![1, 0, 3],
            Setting::SharedMemorySize | Setting::LocalMemorySize => 4096,
            Setting::InputTopology => 3,
            Setting::AlphaTest | Setting::ComputeInputs => 7,
            Setting::ClipDistances => 0xff,
            Setting::WaveSize => self.wave_size,
            Setting::FloatMode => 0x1c0,
            Setting::UserRegisterCount => 16,
            Setting::PixelInputs => 0x2,
            Setting::PixelOutputs => 0x141,
            Setting::ColorExportFormats => 0x9999_9999,
            Setting::DepthExportFormat => 9,
            _ => 0,
        };
        vec![word; setting.words()]
    }
}

fn vary(rng: &mut Rng, usual: &Answer) -> Answer {
    match usual {
        Answer::Words(words) => {
            let change = |&word: &u32| match rng.u32(..4) {
                0 => word,
                1 => word ^ 1 << rng.u32(..32),
                2 => rng.u32(..8),
                _ => rng.u32(..) >> rng.u32(..32),
            };
            Answer::Words(words.iter().map(change).collect())
        }
        Answer::Image(_) => Answer::Image(ImageShape {
            dimension: pick(rng),
            arrayed: rng.bool(),
            multisampled: rng.u32(..4) == 0,
            scalar: pick(rng),
        }),
        Answer::Format(_) => Answer::Format(pick(rng)),
        Answer::Buffer(_) => {
            Answer::Buffer(BufferShape { stride: rng.u32(..) >> rng.u32(..32), mode: rng.u32(..) })
        }
        Answer::Flag(flag) => Answer::Flag(!flag),
        Answer::Scalar(_) => Answer::Scalar(pick(rng)),
        Answer::Captures(_) => {
            let (count, streams) = (rng.u32(1..8), rng.u32(1..=Capture::STREAMS));
            let capture = |index: u32| {
                let (attribute, buffer) = (rng.u32(..512) >> rng.u32(..8), rng.u32(..4));
                Capture {
                    attribute,
                    stream: buffer % streams,
                    buffer,
                    offset: 4 * index,
                    stride: 32,
                }
            };
            Answer::Captures((0..count).map(capture).collect())
        }
    }
}

fn pick<T: VariantArray + Copy>(rng: &mut Rng) -> T {
    T::VARIANTS[rng.usize(..T::VARIANTS.len())]
}
