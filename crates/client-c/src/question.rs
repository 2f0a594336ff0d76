//! Questions, and their answers. Every answer is words in C, so a new kind needs no new function.

use std::ffi::c_void;
use std::ptr;

use shaderd_client::Supply;
use shaderd_guest::{
    Answer, BufferShape, Capture, Dimension, ImageShape, Question, Scalar, Source, Stage,
    TexelFormat,
};

use crate::enums::{Numbered, shaderd_dimension, shaderd_scalar, shaderd_setting, shaderd_stage};
use crate::error::{Fault, Result, contain};
use crate::input::{self, shaderd_bytes};
use crate::source::shaderd_source;

/// Each says which words answer it. Give no answer to one that you do not know.
#[repr(u32)]
pub enum shaderd_question_kind {
    /// The shader runs past the code that you gave. Call `shaderd_answer_code` with at least `count`
    /// bytes.
    SHADERD_QUESTION_CODE = 1,
    /// `count` words from byte `offset` of constant buffer `index`, such as a jump table.
    SHADERD_QUESTION_CONSTANT_WORDS = 2,
    /// The shape of the image at `source`: the four arguments of `shaderd_answer_image`.
    SHADERD_QUESTION_IMAGE = 3,
    /// The `shaderd_texel_format` of the storage image or texel buffer at `source`.
    SHADERD_QUESTION_FORMAT = 4,
    /// The stride of the RDNA2 buffer at `source`, and its mode: bits 29:28 and 23:21 of the
    /// descriptor's last word and bit 31 of its second, each in its place.
    SHADERD_QUESTION_BUFFER = 5,
    /// 1 if the texture at `source` is sampled with coordinates from 0 to 1, and 0 if in texels.
    SHADERD_QUESTION_NORMALIZED = 6,
    /// The `count` words of `setting`.
    SHADERD_QUESTION_SETTING = 7,
    /// The `shaderd_scalar` that the format of vertex attribute `index` gives.
    SHADERD_QUESTION_ATTRIBUTE_TYPE = 8,
    /// The `shaderd_scalar` that the format of render target `index` takes: a float if there is none.
    SHADERD_QUESTION_TARGET_TYPE = 9,
    /// Five words for each word that transform feedback records, and so none if it is off: the
    /// attribute, the stream, the buffer, the byte offset in the vertex, and the buffer's stride.
    SHADERD_QUESTION_CAPTURES = 10,
    /// The number of the format of the RDNA2 buffer at `source`.
    SHADERD_QUESTION_BUFFER_FORMAT = 11,
    /// The twelve `DST_SEL` bits of the RDNA2 buffer or storage image at `source`.
    SHADERD_QUESTION_SWIZZLE = 12,
    /// RDNA2's `SPI_PS_INPUT_CNTL` number `index`.
    SHADERD_QUESTION_INTERPOLATOR = 13,
    /// 1 if the Direct3D 9 texture at `source` has a depth format, so that sampling it compares.
    SHADERD_QUESTION_SHADOW = 14,
}

/// Something that a shader's code does not say. Fields that its kind does not name are zero.
#[repr(C)]
pub struct shaderd_question {
    pub kind: shaderd_question_kind,
    /// Whose state it concerns.
    pub stage: shaderd_stage,
    pub setting: shaderd_setting,
    pub index: u32,
    pub offset: u32,
    pub count: u32,
    pub source: *const shaderd_source,
}

impl shaderd_question {
    /// The caller finds a place for the source, and points to it.
    pub fn new(stage: Stage, question: &Question) -> (Self, Option<&Source>) {
        use shaderd_question_kind::*;
        let (stage, source) = (stage.number(), ptr::null());
        let of = |kind| Self { kind, stage, setting: 0, index: 0, offset: 0, count: 0, source };
        let numbered = |kind, index| (Self { index, ..of(kind) }, None);
        match *question {
            Question::Code { length } => {
                (Self { count: length, ..of(SHADERD_QUESTION_CODE) }, None)
            }
            Question::ConstantWords { slot, offset, count } => {
                (Self { index: slot, offset, count, ..of(SHADERD_QUESTION_CONSTANT_WORDS) }, None)
            }
            Question::Setting(setting) => {
                let (count, setting) = (setting.words() as u32, setting.number());
                (Self { setting, count, ..of(SHADERD_QUESTION_SETTING) }, None)
            }
            Question::Captures => (of(SHADERD_QUESTION_CAPTURES), None),
            Question::AttributeType(index) => numbered(SHADERD_QUESTION_ATTRIBUTE_TYPE, index),
            Question::TargetType(index) => numbered(SHADERD_QUESTION_TARGET_TYPE, index),
            Question::Interpolator(index) => numbered(SHADERD_QUESTION_INTERPOLATOR, index),
            Question::Image(ref source) => (of(SHADERD_QUESTION_IMAGE), Some(source)),
            Question::Format(ref source) => (of(SHADERD_QUESTION_FORMAT), Some(source)),
            Question::Buffer(ref source) => (of(SHADERD_QUESTION_BUFFER), Some(source)),
            Question::Normalized(ref source) => (of(SHADERD_QUESTION_NORMALIZED), Some(source)),
            Question::BufferFormat(ref source) => {
                (of(SHADERD_QUESTION_BUFFER_FORMAT), Some(source))
            }
            Question::Shadow(ref source) => (of(SHADERD_QUESTION_SHADOW), Some(source)),
            Question::Swizzle(ref source) => (of(SHADERD_QUESTION_SWIZZLE), Some(source)),
        }
    }
}

/// `None` if the words do not fit the question.
fn from_words(question: &Question, words: &[u32]) -> Option<Answer> {
    let word = || <[u32; 1]>::try_from(words).ok().map(|[word]| word);
    let answer = match question {
        Question::Code { .. } => return None,
        Question::ConstantWords { .. }
        | Question::Setting(_)
        | Question::BufferFormat(_)
        | Question::Swizzle(_)
        | Question::Interpolator(_) => Answer::Words(words.to_vec()),
        Question::Format(_) => Answer::Format(TexelFormat::from_number(word()?)?),
        Question::Normalized(_) | Question::Shadow(_) => Answer::Flag(word()? != 0),
        Question::AttributeType(_) | Question::TargetType(_) => {
            Answer::Scalar(Scalar::from_number(word()?)?)
        }
        Question::Buffer(_) => {
            let &[stride, mode] = words else { return None };
            Answer::Buffer(BufferShape { stride, mode })
        }
        Question::Image(_) => {
            let &[dimension, arrayed, multisampled, scalar] = words else { return None };
            Answer::Image(ImageShape {
                dimension: Dimension::from_number(dimension)?,
                arrayed: arrayed != 0,
                multisampled: multisampled != 0,
                scalar: Scalar::from_number(scalar)?,
            })
        }
        Question::Captures => {
            let (captures, []) = words.as_chunks() else { return None };
            let capture = |&[attribute, stream, buffer, offset, stride]: &[u32; 5]| Capture {
                attribute,
                stream,
                buffer,
                offset,
                stride,
            };
            Answer::Captures(captures.iter().map(capture).collect())
        }
    };
    question.accepts(&answer).then_some(answer)
}

pub fn to_words(answer: &Answer) -> Vec<u32> {
    match *answer {
        Answer::Words(ref words) => words.clone(),
        Answer::Image(ImageShape { dimension, arrayed, multisampled, scalar }) => {
            vec![dimension.number(), arrayed.into(), multisampled.into(), scalar.number()]
        }
        Answer::Format(format) => vec![format.number()],
        Answer::Buffer(BufferShape { stride, mode }) => vec![stride, mode],
        Answer::Flag(flag) => vec![flag.into()],
        Answer::Scalar(scalar) => vec![scalar.number()],
        Answer::Captures(ref captures) => {
            let words = |it: &Capture| [it.attribute, it.stream, it.buffer, it.offset, it.stride];
            captures.iter().flat_map(words).collect()
        }
    }
}

/// Takes the answer to one question. If you give several, the last counts. One that does not fit
/// the question makes the lookup return `SHADERD_INVALID_ARGUMENT`.
pub struct shaderd_answer {
    stage: Stage,
    question: *const Question,
    given: Result<Option<Supply>>,
    is_guess: bool,
}

/// Answers a question by calling one `shaderd_answer_` function, or none if it does not know. Both
/// pointers are valid only until it returns. It may call any function of the library.
pub type shaderd_answer_fn = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        question: *const shaderd_question,
        answer: *mut shaderd_answer,
    ),
>;

/// Puts one lookup's questions to the callback.
pub struct Asker {
    callback: shaderd_answer_fn,
    user: *mut c_void,
    first_fault: Option<Fault>,
}

impl Asker {
    pub unsafe fn new(callback: shaderd_answer_fn, user: *mut c_void) -> Self {
        Self { callback, user, first_fault: None }
    }

    pub fn ask(&mut self, stage: Stage, question: &Question) -> Option<Supply> {
        let (mut view, source) = shaderd_question::new(stage, question);
        let source = source.map(shaderd_source::from);
        view.source = source.as_ref().map_or(ptr::null(), ptr::from_ref);
        let mut answer = shaderd_answer { stage, question, given: Ok(None), is_guess: false };
        // SAFETY: as promised to `new`.
        unsafe { self.callback?(self.user, &view, &mut answer) };
        match answer.given {
            Ok(Some(Supply::Answer(guess))) if answer.is_guess => Some(Supply::Guess(guess)),
            Ok(supply) => supply,
            Err(fault) => {
                self.first_fault.get_or_insert(fault);
                None
            }
        }
    }

    pub fn finish(self) -> Result {
        self.first_fault.map_or(Ok(()), Err)
    }
}

/// Runs the body of a function that answers. If that has no answer, an earlier one stands.
pub fn give(
    answer: Option<&mut shaderd_answer>,
    body: impl FnOnce(Stage, &Question) -> Result<Option<Supply>>,
) {
    let Some(answer) = answer else { return };
    // SAFETY: the question outlives the callback that was given `answer`.
    let question = unsafe { &*answer.question };
    match contain(Err(shaderd_client::Error::Panic.into()), || body(answer.stage, question)) {
        Ok(None) => {}
        given => answer.given = given,
    }
}

#[cold]
fn misfit(stage: Stage, question: &Question, answer: impl std::fmt::Debug) -> Fault {
    Fault::Argument(format!("the {stage} stage asks for {question}, and {answer:?} does not fit"))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_answer_words(
    answer: Option<&mut shaderd_answer>,
    words: *const u32,
    count: usize,
) {
    give(answer, |stage, question| {
        // SAFETY: the array is the caller's.
        let words = unsafe { input::array("words", words, count) }?;
        let answer = from_words(question, words).ok_or_else(|| misfit(stage, question, words))?;
        Ok(Some(Supply::Answer(answer)))
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn shaderd_answer_word(answer: Option<&mut shaderd_answer>, word: u32) {
    // SAFETY: there is one word.
    unsafe { shaderd_answer_words(answer, &word, 1) }
}

#[unsafe(no_mangle)]
pub extern "C" fn shaderd_answer_image(
    answer: Option<&mut shaderd_answer>,
    dimension: shaderd_dimension,
    arrayed: bool,
    multisampled: bool,
    scalar: shaderd_scalar,
) {
    let words = [dimension, arrayed.into(), multisampled.into(), scalar];
    // SAFETY: there are that many words.
    unsafe { shaderd_answer_words(answer, words.as_ptr(), words.len()) }
}

/// The shader's code, from its first byte. Give well more than was asked for, to save rounds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_answer_code(
    answer: Option<&mut shaderd_answer>,
    data: *const c_void,
    size: usize,
) {
    give(answer, |stage, question| match question {
        // SAFETY: the bytes are the caller's.
        Question::Code { .. } => unsafe { shaderd_bytes { data, size }.copy("code") }
            .map(|code| Some(Supply::Code(code))),
        _ => Err(misfit(stage, question, format_args!("code"))),
    });
}

/// Marks the answer as assumed, not seen in a running game. It is matched like any other, so a
/// wrong guess misses and never renders wrongly.
#[unsafe(no_mangle)]
pub extern "C" fn shaderd_answer_mark_guessed(answer: Option<&mut shaderd_answer>) {
    if let Some(answer) = answer {
        answer.is_guess = true;
    }
}
