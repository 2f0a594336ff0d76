//! The enumerations that the header takes from the `.proto` files, whose numbers never change.
//! A value that is added there needs nothing here.

use ::shaderd_guest::{
    Class, Dimension, FailureKind, Feature, Guest, RuntimeValue, Scalar, Setting, Stage,
    TexelFormat,
};
use shaderd_proto::v1;

use crate::error::{Fault, Result};

pub trait Numbered: Sized {
    const C_NAME: &str;

    fn number(self) -> u32;
    fn from_number(number: u32) -> Option<Self>;

    fn parse(number: u32) -> Result<Self> {
        let invalid = || Fault::Argument(format!("{number} is not a {}", Self::C_NAME));
        Self::from_number(number).ok_or_else(invalid)
    }
}

macro_rules! numbered {
    ($($c_name:ident: $native:ident = $wire:ident,)*) => {$(
        pub type $c_name = u32;

        impl Numbered for $native {
            const C_NAME: &str = stringify!($c_name);

            fn number(self) -> u32 {
                v1::$wire::from(self) as u32
            }

            fn from_number(number: u32) -> Option<Self> {
                v1::$wire::try_from(number as i32).ok()?.try_into().ok()
            }
        }
    )*};
}

numbered! {
    shaderd_guest: Guest = Guest,
    shaderd_stage: Stage = Stage,
    shaderd_feature: Feature = Feature,
    shaderd_slot_class: Class = SlotClass,
    shaderd_dimension: Dimension = Dimension,
    shaderd_scalar: Scalar = Scalar,
    shaderd_texel_format: TexelFormat = TexelFormat,
    shaderd_setting: Setting = Setting,
    shaderd_runtime_value: RuntimeValue = RuntimeValue,
    shaderd_failure_kind: FailureKind = FailureKind,
}
