//! The ratios that a run ends with, each beside its target.

use std::fmt;

#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    /// The row only adds context.
    None,
}

pub struct Row {
    what: String,
    value: f64,
    target: Target,
}

impl Row {
    pub fn new(what: impl Into<String>, value: f64, target: Target) -> Self {
        Self { what: what.into(), value, target }
    }
}

pub fn print(rows: &[Row]) {
    println!();
    rows.iter().for_each(|row| println!("{row}"));
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { what, value, target } = self;
        write!(f, "{what:72}{value:9.2}")?;
        let (relation, bound, is_met) = match target {
            Target::AtMost(bound) => ("at most", bound, value <= bound),
            Target::AtLeast(bound) => ("at least", bound, value >= bound),
            Target::None => return Ok(()),
        };
        write!(f, "  {:6}  {relation} {bound}", if is_met { "met" } else { "MISSED" })
    }
}
